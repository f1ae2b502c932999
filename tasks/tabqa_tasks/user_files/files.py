"""Opening a file of tables: its format, its encoding and its separator."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from tabqa_bench import UsageError
from tabqa_tasks.user_files.grids import MOST_BYTES, TOP_ROWS, Contents, Grid, RawRow, over_limit
from tabqa_tasks.user_files.json_tables import jsonl_grid

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
# In order of preference. Any further candidate gets chosen for some short Western files.
ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Windows-1252 (if letters look wrong, give --encoding)",
}
SEPARATORS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_SEPARATOR_HINT = re.compile(r'"?sep=.?"?\s*')

Fit = Callable[[Sequence[RawRow]], tuple[int, ...]]
"""How well the first rows of a file read. The separator that fits best is the file's."""


def read_file(path: Path, encoding: str | None, fit: Fit, as_shown: bool = False) -> Contents:
    """Read a CSV, TSV, XLSX or JSONL file. `as_shown` applies a workbook's number formats."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise over_limit(path, f"{MOST_BYTES // 10**6} MB")
    if data.startswith(b"PK\x03\x04"):
        from tabqa_tasks.user_files.workbooks import read_workbook

        return read_workbook(path, data, as_shown)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UsageError(f"{path} is an old or password-protected workbook. Save it as plain XLSX.")
    encoding_name = encoding
    if not encoding:
        encoding = _detect_encoding(path, data)
        encoding_name = ENCODINGS[encoding]
    if path.suffix.lower() in JSON_SUFFIXES:
        return Contents(f"JSONL, {encoding_name}", [jsonl_grid(path, codec_for(encoding))])
    grid = Grid(str(path))
    try:
        codec = codec_for(encoding)
        separator = max(SEPARATORS, key=lambda mark: fit(_top_rows(_lines(data, codec), mark)))
        grid.extend(_delimited_rows(grid, _lines(data, codec), separator))
    except UnicodeError as error:
        raise UsageError(f"{path} is not {encoding_name} text. Check --encoding.") from error
    return Contents(f"{SEPARATORS[separator]}, {encoding_name}", [grid])


def codec_for(encoding: str) -> str:
    """The codec that reads `encoding` and drops a byte-order mark."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"Unknown encoding {encoding!r}. Common ones: utf-8, utf-16, cp1252, mac-roman, cp850."
        ) from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _detect_encoding(path: Path, data: bytes) -> str:
    from charset_normalizer import from_bytes

    # The library ranks by how much a text looks like prose, which a grid of ticks does not. That
    # says something about a code page, which decodes any bytes, and nothing about Unicode.
    matches = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=100)
    possible = {
        name
        for match in matches
        for name in match.could_be_from_charset
        if name != "cp1252" or match.chaos < 0.2
    }
    for name in ENCODINGS:
        if name in possible:
            return name
    raise UsageError(
        f"{path} is not UTF-8, UTF-16 or Windows-1252 text. "
        "Save it as UTF-8, or name its encoding with --encoding."
    )


def _lines(data: bytes, codec: str) -> Iterator[str]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding=codec)
    first = lines.readline()
    return chain(["\n" if _SEPARATOR_HINT.fullmatch(first) else first], lines)


def _top_rows(lines: Iterator[str], separator: str) -> list[RawRow]:
    rows: list[RawRow] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows.extend(islice((row for row in reader if "".join(row).strip()), TOP_ROWS))
    except csv.Error:  # the full read reports it, if this is the right separator
        return rows
    return rows


def _delimited_rows(
    grid: Grid, lines: Iterator[str], separator: str
) -> Iterator[tuple[int, RawRow]]:
    # Without `strict`, a quote that is never closed swallows the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise grid.cell_too_long(number) from error
        raise grid.error(
            number,
            "a cell starts with a quote and does not end with one. "
            'Inside a quoted cell, write a quote twice ("").',
        ) from error
