"""Tables and values that are written as JSON, or come from Parquet."""

import ast
import json
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tabqa_bench import Cell, Table, UsageError, heading_path
from tabqa_tasks.user_files.grids import MOST_CELLS, Grid, Source
from tabqa_tasks.user_files.lists import printed_list
from tabqa_tasks.wording import quoted

_HEADER_KEYS = ("columns", "header", "headers")
_ROWS_KEYS = ("rows", "data", "diagnoses")
FORMS = '{"columns": [...], "rows": [[...]]}, a list of objects, or the path of a CSV file'


def table_of(form: Any) -> Table:
    """A table from a header and rows, a list of objects or of lists, or an object of columns."""
    header, rows, caption = None, form, None
    if isinstance(form, dict):
        header, rows = _first(form, _HEADER_KEYS), _first(form, _ROWS_KEYS)
        caption = form.get("caption") if rows else None
        if header is None and rows is None and _all(list, list(form.values())):
            if len(set(map(len, form.values()))) > 1:
                raise UsageError("the table's columns differ in length.")
            header, rows = list(form), [list(row) for row in zip(*form.values(), strict=True)]
    if rows == []:
        raise UsageError("the table has no rows.")
    if _all(dict, rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        if isinstance(header, list) and (extra := [key for key in keys if key not in header]):
            raise UsageError(f"a row has {quoted(extra[0])}, which is not one of the columns.")
        header = header if _all(str, header) else keys
        rows = [[row.get(key) for key in header or ()] for row in rows]
    elif rows is form and _all(list, rows) and len(rows) > 1:
        header, *rows = rows
    if not (header and isinstance(header, list) and _all(list, rows)):
        raise UsageError(f"a table must be {FORMS}.")
    if isinstance(form, dict) and _all(str, form.get("index")) and len(form["index"]) == len(rows):
        # pandas keeps the names of the rows apart from their cells.
        header = ["", *header]
        rows = [[name, *row] for name, row in zip(form["index"], rows, strict=True)]
    cells = tuple(tuple(map(cell_of, row)) for row in rows)
    return Table(tuple(heading_path(cell_of(each)) for each in header), cells, text_of(caption))


def grid_of_records(source: Source, records: Iterable[tuple[int, dict[str, Any]]]) -> Grid:
    """Each record is a row, or a whole table. The keys become the header."""
    rows = []
    for number, record in records:
        try:
            rows += [(number, row) for row in _rows_in(record, f"{source.unit} {number}")]
        except UsageError as error:
            raise source.error(number, error) from error
    header = dict.fromkeys(key for _, row in rows for key in row)
    if len(rows) * len(header) > MOST_CELLS:
        raise UsageError(f"{source.name} is over the limit of {MOST_CELLS:,} cells.")
    cells = ((number, [row.get(key, "") for key in header]) for number, row in rows)
    return Grid(source, [(1, list(header)), *cells])


def text_of(value: Any) -> str:
    """A single value as text, with composed accents. Null and NaN are blank."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, list | dict | bytes):
        raise UsageError(f"expected text or a number, not {quoted(str(value))}.")
    if value is None or value != value:
        return ""
    return json.dumps(value) if isinstance(value, int | float) else str(value)


def cell_of(value: Any) -> Cell:
    """A value, or a list of them, as a cell."""
    return tuple(map(text_of, value)) if isinstance(value, list) else text_of(value)


def texts_of(value: Any) -> tuple[str, ...]:
    """A value, or a list of them, without the blank ones."""
    return tuple(text for text in map(text_of, as_list(value)) if text.strip())


def as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def value_in(cell: Any) -> Any:
    """The list or the object that a cell spells in JSON or in Python, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        # Before Python's own reader, which would join numpy's ['a' 'b'] into one text.
        if cell.count("[") == 1 and (items := printed_list(cell)) is not None:
            return items
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(cell)
    return None if cell == "" else cell


def _rows_in(record: dict[str, Any], place: str) -> list[dict[str, Any]]:
    form = record["table"] if isinstance(record.get("table"), dict | list) else record
    rows = _first(record, _ROWS_KEYS)
    if form is record and not (_all(list, rows) or _all(dict, rows)):
        # An object does no harm in a column that is not read, so it is kept as text.
        objects = {key for key, v in record.items() if isinstance(v, dict | bytes) or _all(dict, v)}
        return [{key: str(v) if key in objects else cell_of(v) for key, v in record.items()}]
    labels = (record.get(key) for key in ("table_id", "table", "id", "name", "title"))
    label = next((str(each) for each in labels if isinstance(each, str | int)), place)
    table = table_of(form)
    return [{"table": label, **dict(zip(table.columns, row, strict=True))} for row in table.rows]


def _first(form: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((form[key] for key in keys if form.get(key) is not None), None)


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)
