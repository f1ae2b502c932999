"""Finding the header of a grid of diagnoses, below any titles."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tabqa_bench import Cell, cell_text
from tabqa_tasks.user_files.cells import clean, folded, mark
from tabqa_tasks.user_files.grids import TOP_ROWS, Grid
from tabqa_tasks.user_files.headings import (
    FINDING_ROLES,
    VAGUE_DIAGNOSIS_HEADINGS,
    columns_called,
    role_of,
)


class Header(NamedTuple):
    """A grid's headings, and the rows under them."""

    line: int
    headings: list[str]
    above: list[Cell]
    """The row over the headings, which in a matrix may say "Symptoms" and "Signs"."""
    rows: list[tuple[int, list[Cell]]]

    def group_of(self, position: int) -> Cell:
        """The text above a column, or else the nearest one to its left."""
        texts = [cell for cell in self.above[: position + 1] if clean(cell)]
        return texts[-1] if texts else ""


class Named(NamedTuple):
    """What a row would name if it were the header. The greatest is the likeliest header."""

    anything: bool
    diagnosis: bool
    findings: bool


def find_header(grid: Grid, chosen: Mapping[str, str]) -> Header:
    """The first of the top rows that name the most. `chosen` is `--column`, by role."""
    top = [row for _, row in grid.rows[:TOP_ROWS]]
    cells = max(top, key=lambda row: named_in(row, chosen))
    at = top.index(cells)
    line = grid.rows[at][0]
    above = top[at - 1] if at else []
    if all(named_in(cells, chosen)) and _is_header_of_two_rows(top[at : at + 3]):
        above, at = cells, at + 1
        cells = [lower or upper for upper, lower in zip(above, top[at], strict=True)]
    headings = [cell_text(cell).strip() if clean(cell) else "" for cell in cells]
    # The header may come again, as on each printed page.
    rows = [(number, row) for number, row in grid.rows[at + 1 :] if row != cells]
    return Header(line, headings, above, rows)


def named_in(row: Sequence[Cell], chosen: Mapping[str, str]) -> Named:
    """By the usual headings, or by those that `--column` gives."""
    is_title = len(set(map(clean, row)) - {""}) < 2
    if is_title:
        return Named(False, False, False)
    roles = set(map(role_of, row))
    if any(folded(cell) in VAGUE_DIAGNOSIS_HEADINGS for cell in row):
        roles.add("diagnosis")
    for role, given in chosen.items():
        names = [name for name in (given, *given.split(",")) if not name.isdigit()]
        if any(columns_called(name, row) for name in names):
            roles.add(role)
    return Named(any(roles), "diagnosis" in roles, not roles.isdisjoint(FINDING_ROLES))


def _is_header_of_two_rows(rows: list[list[Cell]]) -> bool:
    """Whether these are "Disease, Symptoms, Signs", the findings' names, and a row of marks."""
    if len(rows) < 3:
        return False
    upper, lower, first = rows
    if any(map(mark, lower)) or not any(map(mark, first)):
        return False
    for heading, under in zip(upper, lower, strict=True):
        if role_of(heading) == "diagnosis":
            return under == "" or under in upper  # a merged cell repeats its heading
    return False
