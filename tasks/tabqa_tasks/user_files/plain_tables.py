"""A grid as one table that keeps its headings, rows and spelling."""

from pathlib import Path

from tabqa_bench import Table, UsageError, cell_text
from tabqa_tasks.user_files.grids import Grid
from tabqa_tasks.user_files.json_tables import text_of
from tabqa_tasks.wording import named, quoted


def only_sheet(path: Path, grids: list[Grid]) -> Grid:
    """Beside a table, a sheet of one column holds notes."""
    tables = [grid for grid in grids if grid.width > 1] or grids
    if len(tables) != 1:
        sheets = named([grid.source.sheet for grid in tables]) or "none"
        raise UsageError(f"{path} must have one sheet with a table, and has {sheets}.")
    return tables[0]


def plain_table(grid: Grid) -> tuple[Table, list[int]]:
    """The table under any titles, and the numbers of its rows."""
    numbers = [number for number, _ in grid.rows]
    rows = [[text_of(cell_text(cell).strip()) for cell in row] for _, row in grid.rows]
    start = next((at for at, row in enumerate(rows) if len(set(row[: _width(row)])) > 1), 0)
    if start and _width(rows[start]) == 2:
        # "City" over "Rome, Italy" may be one column, unless the title is marked as one.
        above = numbers[start - 1]
        is_marked = above in grid.bands or rows[start - 1][0].startswith("#")
        if not is_marked and numbers[start] == above + 1:
            start = 0
    if len(rows) < start + 2:
        raise UsageError(f"{grid.source.name} needs a header and at least one row.")
    width = _width(rows[start])
    for number, row in zip(numbers[start:], rows[start:], strict=True):
        if stray := next(filter(None, row[width:]), None):
            raise grid.source.error(number, unheaded(stray))
    header, *body = (tuple(row[:width]) for row in rows[start:])
    return Table(header, tuple(body)), numbers[start + 1 :]


def unheaded(text: str) -> str:
    """The cause of an error."""
    return (
        f"{quoted(text)} is under no heading. Give its column one, put quotes around a cell that "
        "holds the delimiter, or leave a blank line under a title."
    )


def _width(row: list[str]) -> int:
    """Without the blank cells that end it."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)
