"""Text files: their encoding, and the cells of those that are CSV."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import chardet

from tabqa_bench import UsageError
from tabqa_tasks.user_files.grids import MOST_BYTES, TOP_ROWS, Grid, NumberedRows, Source

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WESTERN = "Windows-1252"
# Detection mixes these up too often for a file to be read in one unasked. It is refused.
_OTHER_CODE_PAGES = (
    *("cp874", "cp932", "cp949", "gb18030"),
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
)
# The rarer a mark is in text, the earlier it comes, and the first wins a tie.
_DELIMITERS = {"\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars", ",": "CSV"}


def encoding_of(path: Path, data: bytes, chosen: str) -> str:
    """Unicode is always read as such, since `--encoding` may be meant for another file."""
    candidates = ("ascii", *_UNICODE, _WESTERN, *_OTHER_CODE_PAGES)
    found = chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=candidates)["encoding"]
    if found and found.lower() in _UNICODE:
        return found
    if chosen or found in (None, "ascii"):
        return chosen or "utf-8"
    if data.decode(found, "replace") != data.decode(_WESTERN, "replace"):
        raise UsageError(
            f"{path} is not UTF-8 text, and may be {found} or {_WESTERN}. "
            "Save it as UTF-8, or name its code page with --encoding."
        )
    return _WESTERN


def delimited_grid(path: Path, text: str, encoding: str) -> Grid:
    """Its delimiter is the one that leaves the fewest of the first rows undivided."""
    text = re.sub(r'\A"?sep=.?"?(?=[\r\n])', "", text)  # a hint for Excel
    lines = io.StringIO(text, newline=None)

    def undivided_rows(delimiter: str) -> int:
        rows = islice(_rows(path, lines, delimiter, strict=False), TOP_ROWS)
        return sum(len(row) == 1 for _, row in rows)

    delimiter = min(_DELIMITERS, key=undivided_rows)
    source = Source(str(path), f"{_DELIMITERS[delimiter]}, {encoding}")
    # Without `strict`, a quote that is never closed swallows the rows after it.
    return Grid(source, _rows(path, lines, delimiter, strict=True))


def _rows(path: Path, lines: io.StringIO, delimiter: str, strict: bool) -> NumberedRows:
    lines.seek(0)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            yield number, list(row)
            number = reader.line_num + 1
    except csv.Error as error:
        raise Source(str(path), "CSV").error(
            number,
            "a cell starts with a quote and does not end with one, or is too long. "
            'Inside a quoted cell, write a quote twice ("").',
        ) from error
