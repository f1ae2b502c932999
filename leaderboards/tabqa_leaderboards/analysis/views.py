"""The shapes of a leaderboard: by model, by suite, by task and by perturbation."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from tabqa_bench import ALL, CONSISTENCY, CONTROL, OBEDIENCE, TabqaError, UsageError, unknown_name
from tabqa_leaderboards.analysis import by_suite, captions, replies, robustness
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.columns import with_columns
from tabqa_leaderboards.analysis.naming import in_usual_order, metric_name
from tabqa_leaderboards.analysis.overall import overall
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import (
    Column,
    Report,
    Sheet,
    SheetCell,
    column,
    embolden_best,
    extra,
    plain,
    rank_cells,
    score_cell,
)
from tabqa_leaderboards.analysis.standings import Standing, best_first, standings

SHAPES = ("model", "suite", "task", "perturbation")
MOST_IN_FULL = 3
"""With more perturbations, a table by model leaves some figures to `--by perturbation`."""


class Additions(Protocol):
    """Figures from elsewhere, which are shown beside the results and never ranked with them."""

    def by_model(self, sheet: Sheet, board: Board) -> None: ...
    def by_task(self, sheet: Sheet, board: Board) -> None: ...
    def by_perturbation(self, sheet: Sheet, board: Board, row: ModelRow) -> None: ...
    def notes(self, boards: Sequence[Board]) -> list[str]: ...


def leaderboard(
    boards: Sequence[Board],
    by: str,
    metrics: Sequence[str],
    beside: Additions | None,
    columns: Sequence[str] = (),
) -> Report:
    """The sheets of all boards in one shape, with all their columns or only those named."""
    if by not in SHAPES:
        raise unknown_name("shape of table", by, SHAPES)
    if not boards:
        raise TabqaError(
            "There are no runs to rank. Make one with: tabqa-bench run --model overlap"
        )
    known = sorted({name for board in boards for name in board.metrics})
    for name in set(metrics).difference(known):
        raise unknown_name("metric", name, known)
    if metrics and by != "model":
        raise UsageError("--metric adds columns to the table by model; leave out --by.")
    if by == "suite":
        if beside:
            raise UsageError("--paper adds to the table of each suite; leave out --by suite.")
        ranking = overall(boards)
        sheets, boards = [by_suite.sheet(ranking)], [each.board for each in ranking.columns]
    elif by == "model":
        sheets = [by_model(board, metrics, beside) for board in boards]
    elif by == "task":
        sheets = [by_task(board, beside) for board in boards]
    else:
        rows = [(board, row) for board in boards for row in best_first(board) if row.perturbations]
        sheets = [by_perturbation(board, row, beside) for board, row in rows]
    if not sheets:
        raise UsageError("None of these runs has a perturbation. Add one with: run --perturb NAME")
    if columns:
        sheets = with_columns(sheets, columns)
    return captions.report(sheets, boards, beside.notes(boards) if beside else ())


def by_model(board: Board, metrics: Sequence[str], beside: Additions | None) -> Sheet:
    ranked = standings(board)
    rows = [standing.row for standing in ranked]
    if CONSISTENCY in board.contrast_figures:
        metrics = list(dict.fromkeys([CONSISTENCY, *metrics]))
    lines = [_model_line(board, standing, metrics) for standing in ranked]
    names = in_usual_order({name for row in rows for name in row.perturbations})
    figures = robustness.FIGURES if len(names) <= MOST_IN_FULL else ["paired"]
    columns = [
        *captions.ranking_columns(),
        *map(column, board.scopes if len(board.groups) > 1 else board.groups),
        *replies.columns(lines),
        column("train_seconds", "train"),
        column("questions_per_second", "q/s"),
    ]
    for name in metrics:
        note = captions.contrast_note(board, name)
        columns += [extra(f"{group}_{name}", name, group, note) for group in board.groups]
    for name in names:
        columns.append(extra(f"change_{name}", name, "change"))
        columns += [extra(f"{each}_{name}", name, each, robustness.note(each)) for each in figures]
    note = captions.contrast_note(board, OBEDIENCE)
    columns += [extra(f"{OBEDIENCE}_{name}", name, OBEDIENCE, note) for name in names]
    sheet = Sheet(captions.title(board), columns, lines, captions.context(board))
    sheet.drop_empty_columns()
    captions.set_off_own(sheet, [row.reference for row in rows])
    if beside:
        beside.by_model(sheet, board)
    return sheet


def _model_line(board: Board, standing: Standing, metrics: Sequence[str]) -> dict[str, SheetCell]:
    row = standing.row
    line = rank_cells(standing.rank) | captions.identity(row)
    line[ALL] = score_cell(standing.score, row.seen(board.tasks))
    line[ALL].mark = ""  # the groups say which tasks it was trained on
    for group in board.groups:
        line[group] = captions.score_of(row, board.scopes[group])
        line |= {
            f"{group}_{name}": plain(board.metric(row, name, group), ".3f") for name in metrics
        }
    for name, change in captions.changes_of(row, board.scopes[ALL]).items():
        line[f"change_{name}"] = change
        line |= {f"{figure}_{name}": cell for figure, cell in robustness.cells(row, name).items()}
        obeyed = board.metric(row, OBEDIENCE, ALL, name)
        if obeyed is not None and OBEDIENCE in board.contrast_figures:
            line[f"{OBEDIENCE}_{name}"] = plain(obeyed, ".3f")
    infos = [scores.run.info for scores in row.under()]
    seconds = _mean(info.train_seconds for info in infos)
    speed = _mean(info.questions_per_second for info in infos)
    line |= replies.failure_cells(row.all_scores)
    line |= replies.cost_cells(row.under())
    return line | {
        "train_seconds": SheetCell(_duration(seconds), seconds),
        "questions_per_second": SheetCell(_rate(speed), speed),
        "hardware": SheetCell(
            value=sorted({f"{info.device} ({info.processor})" for info in infos})
        ),
        "runs": SheetCell(
            value=[run.path.name if row.reference else str(run.path) for run in row.runs]
        ),
    }


def task_scores(board: Board, rows: Sequence[ModelRow]) -> list[list[SheetCell]]:
    """For each task, then for each group, a cell for each of the rows."""
    parts = [(board.task_scopes[task], False) for task in board.tasks]
    parts += [(board.scopes[group], True) for group in board.groups]
    return [
        [captions.score_of(row, scope, interval=interval) for row in rows]
        for scope, interval in parts
    ]


def by_task(board: Board, beside: Additions | None) -> Sheet:
    """The shape of the paper's Table 3."""
    rows = best_first(board)
    columns = captions.naming_columns(board.has_groups)
    columns += [Column(str(at), captions.model_cell(row)) for at, row in enumerate(rows)]
    names = [(task, tally.group) for task, tally in board.tasks.items()]
    lines, records = [], []
    for (task, group), cells in zip(
        [*names, *((None, group) for group in board.groups)], task_scores(board, rows), strict=True
    ):
        embolden_best(cells)
        start = {"task": SheetCell("mean" if task is None else task, task), "group": plain(group)}
        line = start | {str(at): cell for at, cell in enumerate(cells)}
        for row, cell in zip(rows, cells, strict=True):
            records.append(start | captions.identity(row) | {"score": cell})
        lines.append(line)
    title = captions.title(board)
    sheet = Sheet(title, columns, lines, captions.context(board), [], {len(names)}, records)
    if beside:
        beside.by_task(sheet, board)
    return sheet


def by_perturbation(board: Board, row: ModelRow, beside: Additions | None) -> Sheet:
    """The shape of the paper's Table 5, for one model: cross tasks first."""
    names = [CONTROL, *row.perturbations]
    columns = [column("task", names=True)]
    columns.append(column(f"under_{CONTROL}", "control"))
    columns += [column(f"under_{n}", n, captions.fewer_seeds(row, n)) for n in row.perturbations]
    model = captions.model_cell(row)
    title = captions.title(board, f"{model.text}{model.aside}, {metric_name(board.info)}")
    sheet = Sheet(title, columns, [], captions.context(board) | captions.model_context(row))

    def add(task: SheetCell, group: str, figure: str, cells: dict[str, SheetCell]) -> None:
        if figure == "score":
            for name, cell in cells.items():
                if cell.value:
                    cell.value["seeds"] = row.seeds_under(name)
        start = {"task": task, "group": plain(group), "figure": plain(figure)}
        sheet.rows.append(start | {f"under_{name}": cell for name, cell in cells.items()})

    for group, tasks in reversed(board.groups.items()):
        sheet.breaks.add(len(sheet.rows))
        for task in tasks:
            scope = board.task_scopes[task]
            scores = {name: captions.score_of(row, scope, name, False) for name in names}
            add(plain(task), group, "score", scores)
        scope = board.scopes[group]
        means = {name: captions.score_of(row, scope, name) for name in names}
        changes = captions.changes_of(row, scope)
        add(SheetCell(f"{group} mean" if board.has_groups else "mean"), group, "score", means)
        add(SheetCell("change"), group, "change", changes)
    held = {name: robustness.cells(row, name) for name in names[1:]}
    sheet.breaks.add(len(sheet.rows))
    for figure in robustness.shown(held.values()):
        cells = {name: each[figure] for name, each in held.items() if figure in each}
        add(plain(figure), ALL, figure, cells)
        sheet.shared_notes.append(robustness.note(figure))
    if beside:
        beside.by_perturbation(sheet, board, row)
    return sheet


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 600:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def _rate(speed: float | None) -> str:
    if speed is None:
        return ""
    if speed >= 10_000:
        return f"{speed / 1000:.0f}k"
    return f"{speed:,.0f}" if speed >= 10 else f"{speed:.2g}"
