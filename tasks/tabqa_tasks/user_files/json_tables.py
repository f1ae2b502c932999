"""Tables and values that are written as JSON, or come from Parquet."""

import ast
import json
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from tabqa_bench import Cell, Table, UsageError, heading_path
from tabqa_tasks.user_files.grids import MOST_ROWS, Grid, Source
from tabqa_tasks.user_files.lists import printed_list
from tabqa_tasks.wording import quoted

_HEADER_KEYS = ("columns", "header", "headers")
_ROWS_KEYS = ("rows", "data", "diagnoses")
_FORMS = '{"columns": [...], "rows": [[...]]}, a list of objects, or the path of a CSV file'


def table_of(form: Any) -> Table:
    """A table from a header and rows, a list of objects or of lists, or an object of columns."""
    header, rows, caption = None, form, None
    if isinstance(form, dict):
        header, rows = _first(form, _HEADER_KEYS), _first(form, _ROWS_KEYS)
        if header is None and rows is None and _all(list, list(form.values())):
            if len(set(map(len, form.values()))) > 1:
                raise UsageError("the table's columns differ in length.")
            header, rows = list(form), [list(row) for row in zip(*form.values(), strict=True)]
        else:
            caption = form.get("caption")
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
        raise UsageError(f"a table must be {_FORMS}.")
    cells = tuple(tuple(map(cell_of, row)) for row in rows)
    return Table(tuple(heading_path(cell_of(each)) for each in header), cells, text_of(caption))


def table_of_records(records: list[dict[str, Any]]) -> Table:
    """They are its rows, or one of them is the whole table."""
    return table_of(records[0] if len(records) == 1 and _has_rows(records[0]) else records)


def grid_of_records(source: Source, records: Iterable[tuple[int, dict[str, Any]]]) -> Grid:
    """Each record is a row, or a whole table. The keys become the header."""
    numbers, rows = [], []
    for number, record in records:
        try:
            own = list(_rows_in(record, f"{source.unit} {number}"))
        except UsageError as error:
            raise source.error(number, error) from error
        numbers += [number] * len(own)
        rows += own
        if len(rows) > MOST_ROWS:
            raise source.too_big(f"{MOST_ROWS:,} rows")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = ([row.get(key, "") for key in keys] for row in [{key: key for key in keys}, *rows])
    return Grid(source, zip([0, *numbers], cells, strict=True))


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


def value_in(cell: Cell) -> Any:
    """The list or the object that a cell spells in JSON or in Python, or else its text."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        # Before Python's own reader, which would join numpy's ['a' 'b'] into one text.
        if cell.count("[") == 1 and (items := printed_list(cell)) is not None:
            return list(items)
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(cell)
    return cell or None


def _rows_in(record: dict[str, Any], place: str) -> Iterator[dict[str, Cell]]:
    form = record["table"] if isinstance(record.get("table"), dict | list) else record
    if form is record and not _has_rows(record):
        yield dict(_flattened(record))
        return
    labels = (record.get(key) for key in ("table_id", "table", "id", "name", "title"))
    label = next((str(each) for each in labels if isinstance(each, str | int)), place)
    table = table_of(form)
    for row in table.rows:
        yield {"table": label, **dict(zip(table.columns, row, strict=True))}


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
            continue
        try:
            yield f"{prefix}{key}", cell_of(value)
        except UsageError:  # a list of objects does no harm in a column that is not read
            yield f"{prefix}{key}", str(value)


def _has_rows(record: dict[str, Any]) -> bool:
    rows = _first(record, _ROWS_KEYS)
    return _all(list, rows) or _all(dict, rows)


def _first(form: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((form[key] for key in keys if form.get(key) is not None), None)


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)
