"""The table that ends `run` and `score`."""

from collections.abc import Sequence

from tabqa_bench import CONTROL
from tabqa_leaderboards.analysis import captions, replies, robustness
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.sheets import (
    Report,
    Sheet,
    SheetCell,
    column,
    extra,
    plain,
)

WORTH_SHOWING = 0.02
"""Another metric gets columns if it is this far from the main one. JSON and CSV always have it."""


def summary(boards: Sequence[Board]) -> Report:
    """Each model's control, and under it each perturbation with its paired change."""
    return captions.report([_sheet(board) for board in boards], boards)


def _sheet(board: Board) -> Sheet:
    perturbed = any(row.perturbations for row in board.rows)
    names = [(row, name) for row in board.rows for name in [CONTROL, *row.perturbations]]
    metrics = sorted(
        board.metrics - {board.info.metric},
        key=lambda name: (name not in board.contrast_figures, name),
    )
    lines = [_line(board, row, name, metrics) for row, name in names]
    columns = [column("model", names=True)]
    if perturbed:
        columns.append(column("perturbation", names=True))
    for group in board.groups:
        columns.append(column(group))
        if perturbed:
            columns.append(column(f"{group}_change", "change"))
    columns += [column("errors"), *replies.columns(lines)]
    columns += [extra(figure, figure, "") for figure in robustness.shown(lines)]
    for metric in metrics:
        pairs = [(f"{group}_{metric}", group) for group in board.groups]
        differs = any(_differs(line[key], line[group]) for line in lines for key, group in pairs)
        if differs or metric in board.contrast_figures:
            columns += [extra(key, metric, group) for key, group in pairs]
    sheet = Sheet(captions.title(board), columns, lines, captions.context(board))
    if perturbed:
        sheet.breaks = {place for place, (_, name) in enumerate(names) if name == CONTROL} - {0}
    return sheet


def _line(board: Board, row: ModelRow, name: str, metrics: Sequence[str]) -> dict[str, SheetCell]:
    seeds = row.under(name)
    line = captions.identity(row)
    line["seeds"] = SheetCell(value=row.seeds_under(name))
    line["perturbation"] = SheetCell("none (control)" if name == CONTROL else name, name)
    if name != CONTROL:
        line["model"] = SheetCell(value=row.label)
        line |= robustness.cells(row, name)
    for group in board.groups:
        scope = board.scopes[group]
        line[group] = captions.score_of(row, scope, name)
        if name != CONTROL:
            line[f"{group}_change"] = captions.change_of(row, scope, name)
        for metric in metrics:
            line[f"{group}_{metric}"] = plain(board.metric(row, metric, group, name), ".3f")
    line["errors"] = plain(sum(scores.errors for scores in seeds), ",")
    line |= replies.unanswered_cells(seeds)
    if name == CONTROL:
        line |= replies.cost_cells(seeds)
    line["runs"] = SheetCell(value=[str(scores.run.path) for scores in seeds])
    return line


def _differs(other: SheetCell, main: SheetCell) -> bool:
    return (
        bool(other.text and main.text)
        and abs(float(other.text) - float(main.text)) >= WORTH_SHOWING
    )
