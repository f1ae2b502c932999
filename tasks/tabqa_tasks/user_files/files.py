"""Opening a file: as grids of cells, as records with named fields, or as one table."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabqa_bench import Table, UsageError, cell_text, read_jsonl
from tabqa_tasks.user_files.grids import MOST_BYTES, Grid, Options, Source
from tabqa_tasks.user_files.json_tables import grid_of_records, text_of, value_in
from tabqa_tasks.user_files.text_files import delimited_grid, encoding_of

Records = Iterator[tuple[int, dict[str, Any]]]
_SAMPLE_BYTES = 1_000_000  # of JSONL, which may be of any size, to find its encoding from


class UserFile:
    """A file of any format. A pipe, which can be read only once, is taken to be `usual`."""

    def __init__(self, path: Path, options: Options, usual: str = "CSV") -> None:
        self._path = path
        self._options = options
        start = self._read(1000) if path.is_file() else b""
        self._format = _format_of(path, start) if start else usual

    def grids(self, as_shown: bool = False) -> list[Grid]:
        """One for each visible sheet. `as_shown` applies a workbook's number formats."""
        if self._format == "workbook":
            from tabqa_tasks.user_files.workbooks import workbook_grids

            return workbook_grids(self._path, self._read(), as_shown)
        if self._format == "CSV":
            grid = delimited_grid(self._path, *self._text())
        else:
            grid = grid_of_records(*self.records())
        return [grid] if grid.rows else []

    def records(self, unparsed: str = "") -> tuple[Source, Records]:
        """Each with its number. JSONL leaves the field `unparsed` as bytes."""
        name = str(self._path)
        if self._format == "Parquet":
            return Source(name, "Parquet", "row"), self._parquet()
        if self._format == "JSON":
            return Source(name, "JSON", "item"), self._json()
        if self._format == "JSONL":
            encoding = self._jsonl_encoding()
            return Source(name, "JSONL"), read_jsonl(name, encoding, unparsed=unparsed)
        source, table, numbers = self.table()
        if twice := [each for each in table.columns if each and table.columns.count(each) > 1]:
            raise UsageError(f"{source.name} has two columns headed {twice[0]!r}.")
        records = (dict(zip(table.columns, map(value_in, row), strict=True)) for row in table.rows)
        return source, zip(numbers, records, strict=True)

    def table(self) -> tuple[Source, Table, list[int]]:
        """The one table, as it is written under any titles, and the numbers of its rows."""
        grids = self.grids(as_shown=True)
        grids = [grid for grid in grids if grid.width > 1] or grids  # one column holds notes
        if len(grids) != 1:
            raise UsageError(f"{self._path} must have one sheet with a table, not {len(grids)}.")
        return grids[0].source, *_table_in(grids[0])

    def _read(self, size: int = MOST_BYTES + 1) -> bytes:
        try:
            with self._path.open("rb") as file:
                data = file.read(size)
        except OSError as error:
            raise UsageError(f"Cannot read {self._path}: {error.strerror}.") from error
        if len(data) > MOST_BYTES:
            raise UsageError(f"{self._path} is over the limit of {MOST_BYTES // 10**6} MB.")
        return data

    def _chosen_encoding(self) -> str:
        encoding = self._options.use("encoding")
        try:
            "".encode(encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise UsageError(f"Unknown encoding {encoding!r}. Try cp1252 or mac-roman.") from error
        return encoding

    def _jsonl_encoding(self) -> str:
        chosen = self._chosen_encoding()
        if not self._path.is_file():
            return chosen or "utf-8-sig"
        sample = self._read(MOST_BYTES if chosen else _SAMPLE_BYTES)
        return encoding_of(self._path, sample, chosen)

    def _text(self) -> tuple[str, str]:
        """With the name of its encoding."""
        data = self._read()
        encoding = encoding_of(self._path, data, self._chosen_encoding())
        name = encoding.upper().removesuffix("-SIG")
        try:
            return data.decode(encoding), name
        except UnicodeError as error:
            raise UsageError(f"{self._path} is not {name} text. Give its --encoding.") from error

    def _json(self) -> Records:
        try:
            document = json.loads(self._text()[0])
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self._path} is not valid JSON ({error}).") from error
        records = document if isinstance(document, list) else [document]
        if not all(isinstance(record, dict) for record in records):
            raise UsageError(f"{self._path} must be a list of objects.")
        return enumerate(records, 1)

    def _parquet(self) -> Records:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps 35 MB more
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(self._path, pre_buffer=False) as file:
                maps: Any = "strict" if "map<" in str(file.schema_arrow) else None  # it is slow
                batches = file.iter_batches(1000, use_threads=False)
                rows = (row for each in batches for row in each.to_pylist(maps_as_pydicts=maps))
                yield from enumerate(rows, 1)
        except (pyarrow.ArrowException, OSError, KeyError) as error:
            raise UsageError(f"{self._path} is damaged, or is not a Parquet file.") from error


def _format_of(path: Path, start: bytes) -> str:
    """By its first bytes, since a file named .json often holds JSONL."""
    if start.startswith(b"PAR1"):
        return "Parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    text = start.decode(json.detect_encoding(start), "ignore").lstrip()
    if "json" in path.suffix.lower() or re.match(r'\[?\s*\{\s*"', text):
        return "JSON" if re.match(r"\[|\{ *[\r\n]", text) else "JSONL"
    return "CSV"


def _table_in(grid: Grid) -> tuple[Table, list[int]]:
    """With the numbers of its rows."""
    rows = [(n, [text_of(cell_text(cell).strip()) for cell in row]) for n, row in grid.rows]
    (_, header), *body = rows[_count_titles(grid, rows) :]
    if not body:
        raise UsageError(f"{grid.source.name} needs a header and at least one row.")
    width = _filled_width(header)
    for number, row in body:
        if _filled_width(row) > width:
            raise grid.unheaded(number, row[_filled_width(row) - 1])
    table = Table(tuple(header[:width]), tuple(tuple(row[:width]) for _, row in body))
    return table, [number for number, _ in body]


def _count_titles(grid: Grid, rows: list[tuple[int, list[str]]]) -> int:
    """A title is a row above the header with one cell, merged or not."""
    for at, (number, row) in enumerate(rows):
        if _filled_width(row) > 1 and number not in grid.bands:
            # In CSV, "City" right above "Rome, Italy" is no title, but the heading of one column.
            follows_blank_line = number > rows[at - 1][0] + 1
            follows_comment = rows[0][1][0].startswith("#")
            return at if grid.source.sheet or follows_blank_line or follows_comment else 0
    return 0


def _filled_width(row: list[str]) -> int:
    return max(at for at, cell in enumerate(row, 1) if cell)
