"""Opening a file: as grids of cells, or as records with named fields."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabqa_bench import Table, UsageError, read_jsonl
from tabqa_tasks.user_files.delimited import delimited_grid
from tabqa_tasks.user_files.grids import MOST_BYTES, Grid, Options, Source
from tabqa_tasks.user_files.json_tables import grid_of_records, table_of_records, value_in
from tabqa_tasks.user_files.plain_tables import only_sheet, plain_table

Records = Iterator[tuple[int, dict[str, Any]]]
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PARQUET_BATCH = 1000


def read_grids(path: Path, options: Options, as_shown: bool = False) -> list[Grid]:
    """A grid for each visible sheet. `as_shown` applies a workbook's number formats."""
    format = _format_of(path, "CSV")
    if format == "workbook":
        from tabqa_tasks.user_files.workbooks import workbook_grids

        return workbook_grids(path, _bytes_of(path), as_shown)
    if format == "CSV":
        return [delimited_grid(path, *_text_of(path, options))]
    return [grid_of_records(*read_records(path, options))]


def read_records(path: Path, options: Options, unparsed: str = "") -> tuple[Source, Records]:
    """Each record with its number. JSONL leaves the field `unparsed` as bytes."""
    format = _format_of(path, "JSONL")
    if format == "Parquet":
        return Source(str(path), format, "row"), _parquet_records(path)
    if format == "JSONL":
        encoding = _chosen_encoding(options) or json.detect_encoding(_head_of(path))
        return Source(str(path), format), read_jsonl(path, encoding, unparsed=unparsed)
    if format == "JSON":
        source = Source(str(path), format, "item")
        return source, _json_records(source, _text_of(path, options)[0])
    grid = only_sheet(path, read_grids(path, options, as_shown=True))
    table, numbers = plain_table(grid)
    if len(set(filter(None, table.columns))) < len(list(filter(None, table.columns))):
        raise UsageError(f"{grid.source.name} has two columns with one heading. Rename one.")
    records = (dict(zip(table.columns, map(value_in, row), strict=True)) for row in table.rows)
    return grid.source, zip(numbers, records, strict=True)


def read_table(path: Path, options: Options, without_bands: bool) -> Table:
    """The one table of a file, as it is written."""
    if _format_of(path, "CSV") not in ("CSV", "workbook"):
        return table_of_records([record for _, record in read_records(path, options)[1]])
    grid = only_sheet(path, read_grids(path, options, as_shown=True))
    if without_bands:
        grid.rows = [(number, row) for number, row in grid.rows if number not in grid.bands]
    return plain_table(grid)[0]


def _format_of(path: Path, of_a_pipe: str) -> str:
    head, suffix = _head_of(path), path.suffix.lower()
    if head.startswith(b"PAR1"):
        return "Parquet"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    start = head.decode(json.detect_encoding(head), "ignore").lstrip()
    if suffix in _JSON_SUFFIXES or re.match(r'\[?\s*\{\s*"', start):
        return "JSON" if re.match(r"\[|\{[ \t]*[\r\n]", start) else "JSONL"
    return "CSV" if head else of_a_pipe


def _head_of(path: Path) -> bytes:
    """Nothing for a pipe, which can be read only once."""
    with suppress(OSError):  # the full read reports it
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1000)
    return b""


def _bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise Source(str(path), "").too_big(f"{MOST_BYTES // 10**6} MB")
    return data


def _text_of(path: Path, options: Options) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    import chardet

    data, known = _bytes_of(path), ("utf-8", "utf-8-sig", "utf-16", "cp1252")
    encoding = _chosen_encoding(options)
    if not encoding:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=known)
        encoding = found["encoding"] or "utf-8"
    name = encoding.upper().removesuffix("-SIG")
    try:
        return data.decode(encoding), name
    except UnicodeError as error:
        raise UsageError(f"{path} is not {name} text. Give its --encoding.") from error


def _chosen_encoding(options: Options) -> str | None:
    if not (encoding := options.use("encoding")):
        return None
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise UsageError(f"Unknown encoding {encoding!r}. Try cp1252 or mac-roman.") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _json_records(source: Source, text: str) -> Records:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source.name} is not valid JSON ({error}).") from error
    for number, record in enumerate(document if isinstance(document, list) else [document], 1):
        if not isinstance(record, dict):
            raise source.error(number, "expected an object, in { }.")
        yield number, record


def _parquet_records(path: Path) -> Records:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(_PARQUET_BATCH, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
            yield from enumerate(rows, 1)
    except (pyarrow.ArrowException, OSError, KeyError) as error:
        raise UsageError(f"{path} is damaged, or is not a Parquet file.") from error
