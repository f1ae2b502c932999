"""Tables written as JSON."""

import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabqa_bench import Cell, Table, UsageError, read_jsonl
from tabqa_tasks.user_files.grids import MOST_CELLS, MOST_ROWS, Grid, over_limit
from tabqa_tasks.wording import quoted

_HEADER_KEYS = ("columns", "header", "headers")
_ROWS_KEYS = ("rows", "data", "diagnoses")
_FORMS = '{"columns": [...], "rows": [[...]]}, a list of objects, or the path of a CSV file'


def table_of(form: Any) -> Table:
    """A table from a header and rows, a list of objects or of lists, or an object of columns."""
    header, rows = None, form
    if isinstance(form, dict):
        header, rows = _first(form, _HEADER_KEYS), _first(form, _ROWS_KEYS)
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
        raise UsageError(f"a table must be {_FORMS}.")
    caption = form.get("caption") if isinstance(form, dict) else None
    cells = tuple(tuple(map(cell_of, row)) for row in rows)
    return Table(tuple(map(text_of, header)), cells, caption if isinstance(caption, str) else "")


def text_of(value: Any) -> str:
    """A single JSON value as text, with composed accents. Null and NaN are blank."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, list | dict):
        raise UsageError(f"expected text or a number, not {quoted(json.dumps(value))}.")
    return "" if value is None or value != value else json.dumps(value)


def cell_of(value: Any) -> Cell:
    """A JSON value, or a list of them, as a cell."""
    return tuple(map(text_of, value)) if isinstance(value, list) else text_of(value)


def jsonl_grid(path: Path, codec: str) -> Grid:
    """Read a file with a row, or a whole table, on each line. The keys become the header."""
    grid = Grid(str(path))
    records: list[tuple[int, dict[str, Any]]] = []
    keys: dict[str, Any] = {}
    for number, line in read_jsonl(path, codec):
        try:
            for record in _records(number, line):
                records.append((number, record))
                keys.update(record)
        except UsageError as error:
            raise grid.error(number, str(error)) from error
        if len(records) > MOST_ROWS:
            raise over_limit(path, f"{MOST_ROWS:,} rows")
    if len(records) * len(keys) > MOST_CELLS:
        raise over_limit(path, f"{MOST_CELLS:,} cells")
    grid.extend([(1, list(keys))])
    grid.extend(
        (number, [_lenient_cell(record.get(key)) for key in keys]) for number, record in records
    )
    return grid


def _records(number: int, line: dict[str, Any]) -> Iterator[dict[str, Any]]:
    form = line["table"] if isinstance(line.get("table"), dict | list) else line
    rows = _first(form, _ROWS_KEYS) if isinstance(form, dict) else form
    if not (_all(list, rows) or _all(dict, rows)):
        yield line
        return
    labels = (line.get(key) for key in ("table_id", "table", "id", "name", "title"))
    label = next((each for each in labels if isinstance(each, str | int)), f"line {number}")
    table = table_of(form)
    for row in table.rows:
        yield {"table": label, **dict(zip(table.columns, row, strict=True))}


def _lenient_cell(value: Any) -> Cell:
    """Nested objects are fine in a column that is not read, so they are left as their JSON."""
    try:
        return value if isinstance(value, tuple) else cell_of(value)
    except UsageError:
        return json.dumps(value)


def _first(form: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((form[key] for key in keys if key in form), None)


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)
