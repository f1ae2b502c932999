"""Fitting a sheet to a page of fixed width, for the terminal and for LaTeX."""

import sys
from dataclasses import dataclass, replace

from rich.cells import cell_len

from tabqa_bench import printable
from tabqa_leaderboards.analysis.naming import grouped
from tabqa_leaderboards.analysis.sheets import Column, Report, Sheet, SheetCell

GAP = 2
NARROWEST_NAME = 14
"""Longer names may be folded to this width, though only between words."""


@dataclass(frozen=True)
class Part:
    """Some of a sheet's columns, with the rows that have anything in them."""

    columns: list[Column]
    widths: list[int]
    rows: dict[int, list[SheetCell]]
    """By their place in the sheet."""
    stacked: bool
    """Whether each detail goes under its text."""


def fitted(report: Report, width: int, narrowest: int = NARROWEST_NAME) -> Report:
    """Without the optional columns that keep a `whole` sheet from fitting, or their notes."""
    sheets, dropped = [], []
    for sheet in report.sheets:
        columns = [column for column in sheet.columns if not (column.optional and sheet.whole)]
        optional = [column for column in sheet.columns if column not in columns]
        # The first have first claim, and a figure is shown for all groups or for none.
        for same in grouped(optional, lambda column: column.heading.text).values():
            more = [column for column in sheet.columns if column in columns or column in same]
            if span(one_part(sheet, more, width, narrowest).widths) <= width:
                columns = more
            else:
                dropped += same
        sheets.append(replace(sheet, columns=columns))
    if not dropped:
        return report
    unused = {column.note for column in dropped} - {c.note for s in sheets for c in s.columns}
    names = ", ".join(dict.fromkeys(column.heading.text for column in dropped))
    notes = [note for note in report.notes if note not in unused]
    return Report(sheets, [f"No room for: {names}. --format json has every figure.", *notes])


def parts(sheet: Sheet, width: int, narrowest: int = NARROWEST_NAME) -> list[Part]:
    """The whole sheet if it fits; else with details stacked; else cut into several tables.

    A sheet that should stay `whole` may fold its names down to `narrowest`.
    """
    whole = one_part(sheet, sheet.columns, width, narrowest if sheet.whole else NARROWEST_NAME)
    if span(whole.widths) <= width:
        return [whole]
    sized = list(zip(sheet.columns, one_part(sheet, sheet.columns, width).widths, strict=True))
    names = [(column, size) for column, size in sized if column.names]
    cuts = [list(names)]
    for entry in (entry for entry in sized if not entry[0].names):
        full = span([size for _, size in [*cuts[-1], entry]]) > width
        if len(cuts[-1]) > len(names) and (full or entry[0].extra != cuts[-1][-1][0].extra):
            cuts.append(list(names))
        cuts[-1].append(entry)
    return [_squeezed(one_part(sheet, [each for each, _ in cut], width), width) for cut in cuts]


def unfolded_parts(sheet: Sheet, width: int) -> list[Part]:
    """For a page that folds text itself: the extra columns go apart if the whole is too wide."""
    cuts = [sheet.columns]
    too_wide = span(one_part(sheet, sheet.columns, sys.maxsize).widths) > width
    if too_wide and not sheet.whole and any(column.extra for column in sheet.columns):
        cuts = [
            [column for column in sheet.columns if column.names or column.extra == extra]
            for extra in (False, True)
        ]
    return [one_part(sheet, cut, sys.maxsize) for cut in cuts]


def one_part(
    sheet: Sheet, columns: list[Column], width: int, narrowest: int = NARROWEST_NAME
) -> Part:
    """These columns in one table, which is wider than `width` only if it has to be."""
    figures = [column.key for column in columns if not column.names]
    rows = {
        place: [row.get(column.key) or SheetCell() for column in columns]
        for place, row in enumerate(sheet.rows)
        if not figures or any(key in row and row[key].text for key in figures)
    }
    cells = [[row[at] for row in rows.values()] for at in range(len(columns))]
    for stacked in (False, True):
        widths = [
            max(width_of(column.heading, True), *(width_of(cell, stacked) for cell in own), 1)
            for column, own in zip(columns, cells, strict=True)
        ]
        if span(widths) <= width:
            return Part(columns, widths, rows, stacked)
    narrow = [
        min(widest, _narrowest(column, own, narrowest))
        for column, own, widest in zip(columns, cells, widths, strict=True)
    ]
    for _ in range(width - span(narrow)):
        folded = (at for at, size in enumerate(narrow) if size < widths[at])
        narrow[min(folded, key=narrow.__getitem__)] += 1
    return Part(columns, narrow, rows, True)


def names_models(column: Column) -> bool:
    """Such a name may have a line to itself, so its column need not be as wide as it is."""
    return column.names and column.key == "model"


def _narrowest(column: Column, cells: list[SheetCell], of_names: int) -> int:
    """The least width at which no word breaks, and the column still reads well."""
    texts = [column.heading.text, column.heading.detail, *(cell.detail for cell in cells)]
    if names_models(column):
        least = of_names
    else:
        texts += [cell.text + cell.mark for cell in cells]
        widest = max((width_of(cell, True) for cell in cells), default=0)
        least = of_names if column.names else widest
    return max(least, *(cell_len(word) for text in texts for word in printable(text).split(" ")))


def _squeezed(part: Part, width: int) -> Part:
    """A word that is too long for the page has to break after all."""
    widths = list(part.widths)
    while span(widths) > width and max(widths) > NARROWEST_NAME // 2:
        widths[widths.index(max(widths))] -= 1
    return replace(part, widths=widths)


def width_of(cell: SheetCell, stacked: bool) -> int:
    lines = (
        [cell.text + cell.mark, cell.detail] if stacked else [cell.text + cell.mark + cell.aside]
    )
    return max(cell_len(printable(line)) for line in lines)


def span(widths: list[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
