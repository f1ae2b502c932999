"""The table that ends `run` and `score`."""

from collections.abc import Sequence
from dataclasses import replace

from tabqa_bench import ALL, CONTROL
from tabqa_leaderboards.analysis import by_suite, captions, replies, robustness
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.naming import capitalised, in_usual_order, metric_name, source
from tabqa_leaderboards.analysis.overall import OverallRow, SuiteColumn, overall
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import Report, Sheet, SheetCell, column, extra, plain

WORTH_SHOWING = 0.02
"""Another metric gets columns if it is this far from the main one. JSON and CSV always have it."""


def summary(boards: Sequence[Board]) -> Report:
    """One table: each model's control, and under it each perturbation with its paired change."""
    kinds = {(source(b.info), b.info.metric, b.info.part, b.info.profile) for b in boards}
    splits = {board.info.split for board in boards}
    if len(boards) == 1:
        sheet = _of_board(boards[0])
    elif len(kinds) == 1 and len(splits) == len(boards):
        sheet = _of_splits(boards)
    else:
        sheet = _of_suites(boards)
    return captions.report([sheet], boards)


def summary_by_board(boards: Sequence[Board]) -> Report:
    """For JSON and CSV, which have room for every figure of every question set."""
    return captions.report([_of_board(board) for board in boards], boards)


def _of_board(board: Board) -> Sheet:
    perturbed = any(row.perturbations for row in board.rows)
    names = [(row, name) for row in board.rows for name in [CONTROL, *row.perturbations]]
    metrics = sorted(board.metrics - {board.info.metric})
    lines = [line for row in board.rows for line in _lines(board, row, metrics)]
    columns = [column("model", names=True)]
    if perturbed:
        columns.append(column("perturbation", names=True))
    for group in board.groups:
        columns += [column(group), column(f"{group}_change", "change")]
    # Where room is short, the first of these have first claim.
    counts = replies.columns(lines)
    columns += [each for each in counts if not each.optional]
    for metric in (each for each in metrics if each in board.contrast_figures):
        note = captions.contrast_note(board, metric)
        columns += [extra(f"{group}_{metric}", metric, group, note) for group in board.groups]
    for figure in robustness.shown(lines):
        # Without the number of paired questions, a score on fewer of them would mislead.
        each = extra(figure, figure, "", robustness.note(figure))
        columns.append(replace(each, optional=figure != "paired"))
    columns += [each for each in counts if each.optional]
    for metric in (each for each in metrics if each not in board.contrast_figures):
        pairs = [(f"{group}_{metric}", group) for group in board.groups]
        if any(_differs(line[key], line[group]) for line in lines for key, group in pairs):
            columns += [extra(key, metric, group) for key, group in pairs]
    sheet = Sheet(captions.title(board), columns, lines, captions.context(board), whole=True)
    if perturbed:
        sheet.breaks = {place for place, (_, name) in enumerate(names) if name == CONTROL}
    return sheet


def _lines(board: Board, row: ModelRow, metrics: Sequence[str]) -> list[dict[str, SheetCell]]:
    changes = {group: captions.changes_of(row, board.scopes[group]) for group in board.groups}
    lines = []
    for name in [CONTROL, *row.perturbations]:
        seeds = row.under(name)
        line = captions.identity(row)
        line["seeds"] = SheetCell(value=row.seeds_under(name))
        line["perturbation"] = _perturbation_cell(name)
        if name != CONTROL:
            line["model"] = SheetCell(value=row.label)
            line |= robustness.cells(row, name)
        for group in board.groups:
            line[group] = captions.score_of(row, board.scopes[group], name)
            if name != CONTROL:
                line[f"{group}_change"] = changes[group][name]
            for metric in metrics:
                line[f"{group}_{metric}"] = plain(board.metric(row, metric, group, name), ".3f")
        line |= replies.failure_cells(seeds)
        if name == CONTROL:
            line |= replies.cost_cells(seeds)
        line["runs"] = SheetCell(value=[str(scores.run.path) for scores in seeds])
        lines.append(line)
    return lines


def _of_splits(boards: Sequence[Board]) -> Sheet:
    """The tables of one suite's splits, one under the other."""
    info = boards[0].info
    name = boards[0].name.replace(f", split {info.split}", "")
    sheet = Sheet(f"{capitalised(metric_name(info))}: {name}", [], [], whole=True)
    columns = {"split": column("split", names=True)}
    for board in boards:
        part = _of_board(board)
        part.rows[0]["split"] = plain(board.info.split)
        sheet.breaks |= {len(sheet.rows) + place for place in {0, *part.breaks}}
        sheet.rows += part.rows
        columns |= {each.key: each for each in part.columns}
        sheet.shared_notes.append(f"Split {board.info.split}: {captions.size(board)}.")
    sheet.columns = sorted(columns.values(), key=lambda each: (not each.names, each.optional))
    return sheet


def _of_suites(boards: Sequence[Board]) -> Sheet:
    ranking = overall(boards)
    suites = [*ranking.columns, *(SuiteColumn(b.name, b, 0) for b in ranking.left_out)]
    rows = ranking.rows
    if ranking.left_out:  # every run is shown, but a mean over some of them would mislead
        by_label = [{row.label: row for row in suite.board.rows} for suite in suites]
        labels = dict.fromkeys(label for each in by_label for label in each)
        rows = [OverallRow(name, False, [each.get(name) for each in by_label]) for name in labels]
    sheet = Sheet(by_suite.title(ranking.columns), [column("model", names=True)], [], whole=True)
    ranked = [row for row in rows if row.rank]
    if len(ranked) > 1:
        sheet.columns = captions.ranking_columns()
    if ranked and len(ranked) < len(rows):
        sheet.shared_notes.append(by_suite.UNRANKED)
    for row in rows:
        sheet.breaks.add(len(sheet.rows))
        sheet.rows += _lines_across(row, suites)
    if any(row.perturbations for board in boards for row in board.rows):
        note = (
            "A perturbation's line holds changes; `leaderboard --by perturbation` has the scores."
        )
        sheet.columns.append(column("perturbation", names=True, note=note))
    else:
        sheet.breaks.clear()
    sheet.columns += [by_suite.overall_column(ranking.columns), *map(by_suite.suite_column, suites)]
    sheet.columns += replies.columns(sheet.rows)
    return sheet


def _lines_across(row: OverallRow, suites: Sequence[SuiteColumn]) -> list[dict[str, SheetCell]]:
    """A model's scores, and under them its changes."""
    lines = []
    for name in [CONTROL, *in_usual_order({n for own in row.present for n in own.perturbations})]:
        line = by_suite.line(row, suites) if name == CONTROL else {}
        for suite, own in zip(suites, row.rows, strict=True):
            if own and name in own.perturbations:
                change = captions.change_of(own, suite.board.scopes[ALL], name)
                # With its sign, no change at all does not read as a score of zero.
                text = f"{change.number:+.3f}" if change.text else ""
                line[by_suite.key(suite)] = replace(change, text=text, detail="")
        line["perturbation"] = _perturbation_cell(name)
        seeds = [scores for own in row.present for scores in own.under(name)]
        lines.append(line | replies.failure_cells(seeds))
    return lines


def _perturbation_cell(name: str) -> SheetCell:
    return SheetCell("none (control)" if name == CONTROL else name, name)


def _differs(other: SheetCell, main: SheetCell) -> bool:
    return (
        bool(other.text and main.text)
        and abs(float(other.text) - float(main.text)) >= WORTH_SHOWING
    )
