"""What every table of a board says about itself: its title, its context and its cautions."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabqa_bench import CONSISTENCY, CONTROL, OBEDIENCE, Run, RunInfo, UsageError
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.matching import SCORE_AGAIN
from tabqa_leaderboards.analysis.naming import (
    capitalised,
    metric_name,
    public_options,
    questions_profile,
)
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import (
    Column,
    Report,
    Sheet,
    SheetCell,
    add_holm,
    change_cell,
    column,
    legend,
    score_cell,
)
from tabqa_leaderboards.analysis.statistics import Questions, Scope

INTERVALS = "Ranges and ± are 95% intervals, clustered by table."
ONE_TABLE = (
    "With one table, the intervals treat its questions as independent and say nothing about "
    "other tables."
)
CHANGES = "A change is the score under a perturbation less the same run's control."
RANKS = (
    "A model's rank is 1 plus the number that are significantly better (paired test, p < 0.05). "
    "A range, such as 2–4, goes from that rank to the lowest place that the tests allow."
)
CONTRAST_FIGURES = {
    CONSISTENCY: "the share of contrast sets in which every answer is right.",
    OBEDIENCE: "the share of answers that are right for the prompt that was swapped in.",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def title(board: Board, subject: str = "") -> str:
    return f"{subject or capitalised(metric_name(board.info))}: {board.name}, {size(board)}"


def size(board: Board) -> str:
    questions = board.questions
    return (
        f"{count(int(questions.asked.sum()), 'question')} on "
        f"{count(questions.table_count, 'table')}{averaged(questions, board.info)}"
    )


def averaged(questions: Questions, info: RunInfo) -> str:
    """The end of a title: how the tasks make one score, if the other way would give another."""
    sizes = {int(questions.asked[cells].sum()) for cells in questions.cells.values()}
    if len(sizes) > 1 or (len(questions.cells) > 1 and info.scoring == "whole_run"):
        return f", averaged over {info.average}"
    return ""


def context(board: Board) -> dict[str, Any]:
    names = ("suite", "test_file", "split", "profile", "part", "metric", "average")
    return {name: getattr(board.info, name) for name in names} | {
        "questions_fingerprint": board.info.questions_fingerprint,
        "profile": questions_profile(board.info),
        "questions": int(board.questions.asked.sum()),
        "tables": board.questions.table_count,
    }


def naming_columns(has_groups: bool) -> list[Column]:
    """Those that say which task a line is about."""
    keys = ("task", "group") if has_groups else ("task",)
    return [column(key, names=True) for key in keys]


def ranking_columns() -> list[Column]:
    return [column("rank", names=True, note=RANKS), column("model", names=True)]


def model_cell(row: ModelRow) -> SheetCell:
    remarks = ["ref"] if row.reference else []
    if len(row.seeds) > 1:
        remarks.append(f"{len(row.seeds)} seeds")
    return SheetCell(row.label, row.label, ", ".join(remarks))


def set_off_own(sheet: Sheet, are_reference: Sequence[bool]) -> None:
    """Make the user's rows easy to find among reference rows; if there are none, say so once."""
    if all(are_reference):
        sheet.title += " (ref)"
        for line in sheet.rows:
            line["model"].detail = line["model"].detail.removeprefix("ref").removeprefix(", ")
    elif any(are_reference):
        for place, is_reference in enumerate(are_reference):
            sheet.rows[place]["model"].bold = not is_reference
            if place and is_reference != are_reference[place - 1]:
                sheet.breaks.add(place)


def fewer_seeds(row: ModelRow, perturbation: str) -> str:
    """The number of the perturbation's seeds, if it is not the row's."""
    number = len(row.seeds_under(perturbation))
    return count(number, "seed") if number < len(row.seeds) else ""


def score_of(
    row: ModelRow, scope: Scope, perturbation: str = CONTROL, interval: bool = True
) -> SheetCell:
    """Blank if the perturbation left out all of these questions."""
    if not row.was_asked(scope, perturbation):
        return SheetCell()
    return score_cell(row.score(scope, perturbation), row.seen(scope.task_weights), interval)


def change_of(row: ModelRow, scope: Scope, perturbation: str) -> SheetCell:
    """The change under a perturbation, with the seeds that it rests on."""
    if not row.was_asked(scope, perturbation):
        return SheetCell()
    cell = change_cell(row.change(scope, perturbation))
    cell.value["seeds"] = row.seeds_under(perturbation)
    if fewer := fewer_seeds(row, perturbation):
        cell.detail += f" ({fewer})"
    return cell


def changes_of(row: ModelRow, scope: Scope) -> dict[str, SheetCell]:
    """By perturbation."""
    cells = {name: change_of(row, scope, name) for name in row.perturbations}
    add_holm(cells.values())
    return cells


def identity(row: ModelRow) -> dict[str, SheetCell]:
    """The cells that say which model a row is about."""
    return {
        "model": model_cell(row),
        "reference": SheetCell(value=row.reference),
        "options": SheetCell(value=public_options(row.info)),
        "training_file": SheetCell(value=row.info.training_file),
        "training_suite": SheetCell(value=row.info.training_suite),
        "profile": SheetCell(value=row.info.profile),
        "seeds": SheetCell(value=list(row.seeds)),
    }


def model_context(row: ModelRow) -> dict[str, Any]:
    """`identity`, for a table that is about one model."""
    return {key: cell.value for key, cell in identity(row).items()}


def contrast_note(board: Board, metric: str) -> str:
    return f"{metric}: {CONTRAST_FIGURES[metric]}" if metric in board.contrast_figures else ""


def report(sheets: list[Sheet], boards: Sequence[Board], notes: Iterable[str] = ()) -> Report:
    """The sheets, with the notes that apply to what they show."""
    for sheet in sheets:
        sheet.drop_empty_columns()
    rows = [row for board in boards for row in board.rows]
    single = [board.questions.table_count == 1 for board in boards]
    cells = [cell for sheet in sheets for cell in sheet.cells()]
    figures = [cell for cell in cells if isinstance(cell.value, dict)]
    has_changes = any("p_value" in cell.value for cell in figures)
    applies = {
        INTERVALS: not all(single) and any(cell.detail for cell in figures),
        ONE_TABLE: any(single),
        "A row of several seeds is their mean, and its interval includes their spread.": any(
            len(row.seeds) > 1 for row in rows
        ),
        CHANGES: has_changes,
        "A perturbation with fewer seeds is compared with the controls of those seeds alone.": (
            has_changes and any(fewer_seeds(r, name) for r in rows for name in r.perturbations)
        ),
        "ref: a reference run that ships with tabqa-bench.": any(row.reference for row in rows),
    }
    shared = [note for note, holds in applies.items() if holds]
    shared += [column.note for sheet in sheets for column in sheet.columns if column.note]
    shared += [note for sheet in sheets for note in sheet.shared_notes]
    every = [*shared, *notes, *legend(sheets), *cautions([row.info for row in rows])]
    return Report(sheets, list(dict.fromkeys(every)))


def check_perturbation(run: Run, name: str) -> None:
    names = dict.fromkeys(tally.perturbation for tally in run.tallies)
    if name not in names:
        raise UsageError(f"{run.path} has no perturbation {name!r}. It has: {', '.join(names)}.")


def cautions(infos: Sequence[RunInfo]) -> list[str]:
    """The lines that end a result which is not one to publish."""
    lines = []
    if any(info.part == "dev" for info in infos):
        lines.append("dev: scored on the development tables (--dev), not on the test tables.")
    if any(info.scoring == "estimated" for info in infos):
        lines.append(
            "Format 1 kept this metric's means alone, so the intervals are rough. For exact ones, "
            f"score the runs again: {SCORE_AGAIN}."
        )
    if any(info.profile == "quick" for info in infos):
        lines.append("This is the quick profile; --profile paper runs the paper's recipe.")
    return lines
