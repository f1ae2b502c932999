"""Fitting a sheet to a page of fixed width, for the terminal and for LaTeX."""

import sys
from dataclasses import dataclass

from rich.cells import cell_len

from tabqa_bench import printable
from tabqa_leaderboards.analysis.sheets import Column, Sheet, SheetCell

GAP = 2
NARROWEST_NAME = 14
"""Longer names may be folded to this width."""


@dataclass(frozen=True)
class Part:
    """Some of a sheet's columns, with the rows that have anything in them."""

    columns: list[Column]
    widths: list[int]
    rows: dict[int, list[SheetCell]]
    """By their place in the sheet."""
    stacked: bool
    """Whether each detail goes under its text."""


def parts(sheet: Sheet, width: int) -> list[Part]:
    """The whole sheet if it fits; else with details stacked; else cut into several tables."""
    whole = _part(sheet, sheet.columns, width)
    if span(whole.widths) <= width:
        return [whole]
    sized = list(zip(sheet.columns, whole.widths, strict=True))
    names = [(column, size) for column, size in sized if column.names]
    cuts = [list(names)]
    for entry in (entry for entry in sized if not entry[0].names):
        full = span([size for _, size in [*cuts[-1], entry]]) > width
        if len(cuts[-1]) > len(names) and (full or entry[0].extra != cuts[-1][-1][0].extra):
            cuts.append(list(names))
        cuts[-1].append(entry)
    return [_part(sheet, [column for column, _ in cut], width) for cut in cuts]


def unfolded_parts(sheet: Sheet, width: int) -> list[Part]:
    """For a page that folds text itself: the extra columns go apart if the whole is too wide."""
    cuts = [sheet.columns]
    too_wide = span(_part(sheet, sheet.columns, sys.maxsize).widths) > width
    if too_wide and any(column.extra for column in sheet.columns):
        cuts = [
            [column for column in sheet.columns if column.names or column.extra == extra]
            for extra in (False, True)
        ]
    return [_part(sheet, cut, sys.maxsize) for cut in cuts]


def _part(sheet: Sheet, columns: list[Column], width: int) -> Part:
    figures = [column.key for column in columns if not column.names]
    rows = {
        place: [row.get(column.key) or SheetCell() for column in columns]
        for place, row in enumerate(sheet.rows)
        if not figures or any(key in row and row[key].text for key in figures)
    }
    for stacked in (False, True):
        widths = [
            max(_width(column.heading, True), *(_width(r[at], stacked) for r in rows.values()), 1)
            for at, column in enumerate(columns)
        ]
        if span(widths) <= width:
            return Part(columns, widths, rows, stacked)
    folding = [at for at, column in enumerate(columns) if column.names]
    limits = [NARROWEST_NAME if at in folding else 2 * NARROWEST_NAME for at in range(len(widths))]
    narrow = list(map(min, widths, limits))
    for _ in range(width - span(narrow)):
        folded = (at for at, size in enumerate(narrow) if size < widths[at])
        narrow[min(folded, key=narrow.__getitem__)] += 1
    return Part(columns, narrow, rows, True)


def _width(cell: SheetCell, stacked: bool) -> int:
    lines = (
        [cell.text + cell.mark, cell.detail] if stacked else [cell.text + cell.mark + cell.aside]
    )
    return max(cell_len(printable(line)) for line in lines)


def span(widths: list[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
