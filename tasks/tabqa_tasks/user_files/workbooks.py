"""XLSX workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from tabqa_bench import UsageError
from tabqa_tasks.user_files.grids import MOST_BYTES, MOST_ROWS, Contents, Grid, RawRow, over_limit
from tabqa_tasks.user_files.numbers import shown
from tabqa_tasks.wording import quoted

_MERGED_RANGE = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')

Merges = dict[int, list[tuple[int, int, int]]]
"""By first row: the slice of columns that a merged cell covers, and its last row."""


def read_workbook(path: Path, data: bytes, as_shown: bool) -> Contents:
    """Read every visible sheet that has cells. A merged cell's value fills its whole range."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise over_limit(path, f"{MOST_BYTES // 10**6} MB unpacked")
        for name in archive.namelist():  # openpyxl would be slow to count this far
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            if min(xml.count(b"</row>"), xml.count(b"</c>")) > MOST_ROWS + 1:
                raise over_limit(path, f"{MOST_ROWS:,} rows")
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            book = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True, keep_links=False
            )
            hidden = tuple(tab.title for tab in book.worksheets if tab.sheet_state != "visible")
            grids = [
                _grid(path, tab, as_shown) for tab in book.worksheets if tab.title not in hidden
            ]
    except UsageError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise UsageError(f"{path} is damaged, or is not a workbook. Save it as XLSX.") from error
    name = "XLSX (numbers as shown, dates as year-month-day)" if as_shown else "XLSX"
    return Contents(name, [grid for grid in grids if grid.rows], hidden)


def _grid(path: Path, sheet: Any, as_shown: bool) -> Grid:
    grid = Grid(f"{path}, sheet {sheet.title!r}", sheet.title)
    # The read-only mode hides merges and unsaved formulas, and the other needs far more memory.
    with sheet._get_source() as source:
        xml = source.read()
    if formula := _UNCALCULATED.search(xml):
        raise UsageError(
            f"{grid.source}: the formula in {formula[1].decode()} has no saved value. "
            "Open the workbook in a spreadsheet program and save it."
        )
    merges: Merges = {}
    for cells in _MERGED_RANGE.findall(xml):
        left, top, right, bottom = range_boundaries(cells.decode())
        merges.setdefault(top, []).append((left - 1, right, bottom))
    grid.extend(_rows(grid, sheet, merges, as_shown))
    return grid


def _rows(grid: Grid, sheet: Any, merges: Merges, as_shown: bool) -> Iterator[tuple[int, RawRow]]:
    spreading: list[tuple[int, int, int, str]] = []
    sheet.reset_dimensions()  # some programs record a wrong size, and cells past it would be lost
    for number, cells in enumerate(sheet.iter_rows(values_only=not as_shown), 1):
        if as_shown:
            row = [_shown_text(grid, cell) for cell in cells]
        else:
            row = ["" if value is None else _text(value) for value in cells]
        for left, right, bottom in merges.get(number, ()):
            if left < len(row) and row[left]:
                spreading.append((left, right, bottom, row[left]))
        spreading = [merge for merge in spreading if merge[2] >= number]
        for left, right, _, text in spreading:
            row += [""] * (right - len(row))
            row[left:right] = [text] * (right - left)
            if right - left > 1:
                grid.merges.setdefault(number, []).append(range(left, right))
        yield number, row


def _shown_text(grid: Grid, cell: Any) -> str:
    if type(cell.value) not in (int, float) or cell.number_format == "General":
        return "" if cell.value is None else _text(cell.value)
    if (text := shown(cell.value, cell.number_format)) is None:
        raise UsageError(
            f"{grid.source}: the number format of {cell.coordinate}, {quoted(cell.number_format)}, "
            "is not supported. Save the sheet as CSV, which keeps its cells as they are shown."
        )
    return text


def _text(value: object) -> str:
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, float):
        return f"{value:.15g}"  # the precision that Excel shows
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
