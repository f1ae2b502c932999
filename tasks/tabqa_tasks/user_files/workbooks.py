"""Workbooks: XLSX, XLS and ODS."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from tabqa_bench import UsageError
from tabqa_tasks.user_files.grids import MOST_BYTES, Grid, Source
from tabqa_tasks.user_files.number_formats import general, shown


def workbook_grids(path: Path, data: bytes, as_shown: bool) -> list[Grid]:
    """Every visible sheet that has cells. A merged cell's value fills its whole range."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            return [grid for grid in _grids(path, data, as_shown) if grid.rows]
    except UsageError:
        raise
    except Exception as error:  # the libraries have no common type for a damaged file
        raise UsageError(f"{path} is damaged, has a password, or is not a workbook.") from error


def _grids(path: Path, data: bytes, as_shown: bool) -> Iterator[Grid]:
    format = "XLS"
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise UsageError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB unpacked.")
        format = "ODS" if "content.xml" in archive.namelist() else "XLSX"
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # Calamine tells neither formulas nor number formats.
    styled = format == "XLSX" and openpyxl.load_workbook(io.BytesIO(data), read_only=True)
    for tab in book.sheets_metadata:
        if tab.visible != SheetVisibleEnum.Visible or tab.typ != SheetTypeEnum.WorkSheet:
            continue
        source = Source(f"{path}, sheet {tab.name!r}", format, "row", tab.name)
        sheet = book.get_sheet_by_name(tab.name, load_merged_cells=format != "ODS")
        rows: list[Any] = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
        if styled:
            _apply_styles(source, rows, styled[tab.name], as_shown)
        bands = _fill_merged(rows, sheet.merged_cell_ranges) if format != "ODS" else set()
        margin = sheet.start[1] if sheet.start else 0
        yield Grid(source, enumerate((list(map(_text, row[margin:])) for row in rows), 1), bands)


def _fill_merged(rows: list[Any], ranges: Any) -> set[int]:
    """Returns the numbers of the rows that hold one text, merged across columns."""
    bands = set()
    for (top, left), (bottom, right) in ranges:
        for number, row in enumerate(rows[top : bottom + 1], top + 1):
            row[left : right + 1] = [rows[top][left] for _ in row[left : right + 1]]
            if right > left and len(set(map(_text, row)) - {""}) == 1:
                bands.add(number)
    return bands


def _apply_styles(source: Source, rows: list[Any], styled: Any, as_shown: bool) -> None:
    styled.reset_dimensions()  # some programs record a wrong size
    for cell in (cell for row in styled.iter_rows() for cell in row if cell.value is not None):
        row = rows[cell.row - 1] if cell.row <= len(rows) else []
        value = row[cell.column - 1] if cell.column <= len(row) else None
        if cell.data_type == "f" and value is None:
            cause = f"the formula in {cell.coordinate} has no saved value."
            raise source.error(cell.row, f"{cause} Open the workbook in a spreadsheet and save it.")
        if as_shown and isinstance(value, float) and cell.number_format not in ("General", "@"):
            if (text := shown(value, cell.number_format)) is None:
                cause = f"the number format of {cell.coordinate} is not supported."
                raise source.error(cell.row, f"{cause} Save the sheet as CSV.")
            row[cell.column - 1] = text


def _text(value: object) -> str:
    if isinstance(value, float):
        return general(value)
    if isinstance(value, CellError):
        return value.value
    return "" if value is None else str(value)
