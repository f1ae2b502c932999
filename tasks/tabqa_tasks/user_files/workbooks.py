"""Workbooks: XLSX, XLS and ODS."""

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from tabqa_bench import UsageError
from tabqa_tasks.user_files.grids import MOST_BYTES, MOST_ROWS, Grid, Source
from tabqa_tasks.user_files.numbers import shown
from tabqa_tasks.wording import quoted


def workbook_grids(path: Path, data: bytes, as_shown: bool) -> list[Grid]:
    """Every visible sheet that has cells. A merged cell's value fills its whole range."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            return [grid for grid in _grids(path, data, as_shown) if grid.rows]
    except UsageError:
        raise
    except Exception as error:  # the libraries have no common type for a damaged file
        raise UsageError(f"{path} is damaged, has a password, or is not a workbook.") from error


def _grids(path: Path, data: bytes, as_shown: bool) -> list[Grid]:
    format, styled = "XLS", None
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise Source(str(path), "").too_big(f"{MOST_BYTES // 10**6} MB unpacked")
        format = "ODS" if "content.xml" in archive.namelist() else "XLSX"
    if format == "XLSX":  # calamine tells neither formulas nor number formats
        import openpyxl

        styled = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    book, grids = CalamineWorkbook.from_filelike(io.BytesIO(data)), []
    for tab in book.sheets_metadata:
        if tab.visible == SheetVisibleEnum.Visible and tab.typ == SheetTypeEnum.WorkSheet:
            source = Source(f"{path}, sheet {quoted(tab.name)}", format, "row", tab.name)
            sheet = book.get_sheet_by_name(tab.name, load_merged_cells=format != "ODS")
            if sheet.height > MOST_ROWS + 1:
                raise source.too_big(f"{MOST_ROWS:,} rows")
            values = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
            if styled:
                _apply_styles(source, values, styled[tab.name], as_shown)
            merges = sheet.merged_cell_ranges if format != "ODS" else []
            grids.append(_grid(source, values, merges, sheet.start[1] if sheet.start else 0))
    return grids


def _apply_styles(source: Source, values: list[list[Any]], styled: Any, as_shown: bool) -> None:
    styled.reset_dimensions()  # some programs record a wrong size
    for cell in (cell for row in styled.iter_rows() for cell in row if cell.value is not None):
        row = values[cell.row - 1] if cell.row <= len(values) else []
        value = row[cell.column - 1] if cell.column <= len(row) else None
        if cell.data_type == "f" and value is None:
            cause = f"the formula in {cell.coordinate} has no saved value."
            raise source.error(cell.row, f"{cause} Open the workbook in a spreadsheet and save it.")
        if as_shown and type(value) in (int, float) and cell.number_format != "General":
            row[cell.column - 1] = text = shown(value, cell.number_format)
            if text is None:
                cause = f"the number format of {cell.coordinate} is not supported."
                raise source.error(cell.row, f"{cause} Save the sheet as CSV.")


def _grid(source: Source, values: list[list[Any]], merges: Any, margin: int) -> Grid:
    bands = set()
    for (top, left), (bottom, right) in merges:
        for number, row in enumerate(values[top : bottom + 1], top + 1):
            if covered := len(row[left : right + 1]):
                row[left : right + 1] = [values[top][left]] * covered
            if covered > 1 and len(set(map(_text, row)) - {""}) == 1:
                bands.add(number)
    grid = Grid(source, enumerate((list(map(_text, row[margin:])) for row in values), 1))
    grid.bands = bands
    return grid


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the precision that Excel shows
    if isinstance(value, CellError):
        return value.value
    return "" if value is None else str(value)
