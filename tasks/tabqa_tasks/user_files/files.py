"""Opening a file: as grids of cells, as records with named fields, or as one table."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from tabqa_bench import Table, UsageError, cell_text, read_jsonl
from tabqa_tasks.user_files.grids import MOST_BYTES, TOP_ROWS, Grid, Options, Source
from tabqa_tasks.user_files.json_tables import grid_of_records, text_of, value_in

Records = Iterator[tuple[int, dict[str, Any]]]
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
# The rarer a mark is in text, the earlier it comes, and the first wins a tie.
_DELIMITERS = {"\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars", ",": "CSV"}


class UserFile:
    """A file of any format. A pipe, which can be read only once, is taken to be `usual`."""

    def __init__(self, path: Path, options: Options, usual: str = "CSV") -> None:
        self._path, self._options = path, options
        self._head = self._read(1000) if path.is_file() else b""
        start = self._head.decode(json.detect_encoding(self._head), "ignore").lstrip()
        self._format = "CSV" if self._head else usual
        if self._head.startswith(b"PAR1"):
            self._format = "Parquet"
        elif self._head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            self._format = "workbook"
        elif "json" in path.suffix.lower() or re.match(r'\[?\s*\{\s*"', start):
            self._format = "JSON" if re.match(r"\[|\{ *[\r\n]", start) else "JSONL"

    def grids(self, as_shown: bool = False) -> list[Grid]:
        """One for each visible sheet. `as_shown` applies a workbook's number formats."""
        if self._format == "workbook":
            from tabqa_tasks.user_files.workbooks import workbook_grids

            return workbook_grids(self._path, self._read(), as_shown)
        grid = self._delimited() if self._format == "CSV" else grid_of_records(*self.records())
        return [grid] if grid.rows else []

    def records(self, unparsed: str = "") -> tuple[Source, Records]:
        """Each with its number. JSONL leaves the field `unparsed` as bytes."""
        name = str(self._path)
        if self._format == "Parquet":
            return Source(name, "Parquet", "row"), self._parquet()
        if self._format == "JSON":
            return Source(name, "JSON", "item"), self._json()
        if self._format == "JSONL":
            encoding = self._chosen_encoding() or json.detect_encoding(self._head)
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
        grid, numbers = grids[0], [number for number, _ in grids[0].rows]
        rows = [[text_of(cell_text(cell).strip()) for cell in row] for _, row in grid.rows]
        widths = [max(at for at, cell in enumerate(row, 1) if cell) for row in rows]
        top = next((at for at, row in enumerate(rows) if len(set(row[: widths[at]])) > 1), 0)
        # "City" right above "Rome, Italy" is no title, but the heading of one column.
        is_set_off = top and (numbers[top] > numbers[top - 1] + 1 or rows[0][0].startswith("#"))
        if not (is_set_off or grid.source.sheet):
            top = 0
        if len(rows) < top + 2:
            raise UsageError(f"{grid.source.name} needs a header and at least one row.")
        for number, row, width in zip(numbers, rows, widths, strict=True):
            if number > numbers[top] and width > widths[top]:
                raise grid.unheaded(number, row[width - 1])
        header, *body = (tuple(row[: widths[top]]) for row in rows[top:])
        return grid.source, Table(header, tuple(body)), numbers[top + 1 :]

    def _read(self, size: int = MOST_BYTES + 1) -> bytes:
        try:
            with self._path.open("rb") as file:
                data = file.read(size)
        except OSError as error:
            raise UsageError(f"Cannot read {self._path}: {error.strerror}.") from error
        if len(data) > MOST_BYTES:
            raise UsageError(f"{self._path} is over the limit of {MOST_BYTES // 10**6} MB.")
        return data

    def _chosen_encoding(self) -> str | None:
        encoding = self._options.use("encoding")
        try:
            is_utf_8 = encoding and "é".encode(encoding, "ignore") == "é".encode()
        except (LookupError, ValueError) as error:
            raise UsageError(f"Unknown encoding {encoding!r}. Try cp1252 or mac-roman.") from error
        return "utf-8-sig" if is_utf_8 else encoding

    def _text(self) -> tuple[str, str]:
        """With the name of its encoding."""
        import chardet

        data, encoding = self._read(), self._chosen_encoding()
        if not encoding:
            found = chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)
            encoding = found["encoding"] or "utf-8"
        name = encoding.upper().removesuffix("-SIG")
        try:
            return data.decode(encoding), name
        except UnicodeError as error:
            raise UsageError(f"{self._path} is not {name} text. Give its --encoding.") from error

    def _delimited(self) -> Grid:
        """Its delimiter is the one that leaves the fewest of the first rows undivided."""
        text, encoding = self._text()
        lines = io.StringIO(re.sub(r'\A"?sep=.?"?(?=[\r\n])', "", text), newline=None)

        def reader(delimiter: str, strict: bool = False) -> Any:
            lines.seek(0)
            return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

        rows, number = [], 1
        try:
            best = min(_DELIMITERS, key=lambda d: [*map(len, islice(reader(d), TOP_ROWS))].count(1))
            # Without `strict`, a quote that is never closed swallows the rows after it.
            for row in (whole := reader(best, strict=True)):
                rows.append((number, row))
                number = whole.line_num + 1
        except csv.Error as error:
            cause = f"a cell starts with a quote and is never closed, or is too long ({error})."
            raise Source(str(self._path), "CSV").error(number, cause) from error
        return Grid(Source(str(self._path), f"{_DELIMITERS[best]}, {encoding}"), rows)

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
