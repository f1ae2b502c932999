"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tabqa_bench import Cell
from tabqa_tasks.user_files.grids import MOST_CHARACTERS, TOP_ROWS, Grid, Source

# The rarer a mark is in text, the earlier it comes, and the first wins a tie.
_FORMATS = {"\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars", ",": "CSV"}
_EXCELS_HINT = re.compile(r'\A"?sep=.?"?[ \t]*(?=[\r\n])')


def delimited_grid(path: Path, text: str, encoding: str) -> Grid:
    """Its delimiter is the one that leaves the fewest of the first rows undivided."""
    lines = io.StringIO(_EXCELS_HINT.sub("", text), newline=None)
    delimiter = min(_FORMATS, key=lambda mark: _undivided(lines, mark))
    source = Source(str(path), f"{_FORMATS[delimiter]}, {encoding}")
    return Grid(source, _rows(source, lines, delimiter))


def _undivided(lines: io.StringIO, delimiter: str) -> int:
    lines.seek(0)
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the full read reports it, if this is the right delimiter
        rows += islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), TOP_ROWS)
    return sum(len(row) == 1 for row in rows)


def _rows(source: Source, lines: io.StringIO, delimiter: str) -> Iterator[tuple[int, list[Cell]]]:
    lines.seek(0)
    # Without `strict`, a quote that is never closed swallows the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            yield number, list(row)
            number = reader.line_num + 1
    except csv.Error as error:
        cause = 'a cell starts with a quote and does not end with one. Inside it, write "" for ".'
        if "field limit" in str(error):
            cause = f"a cell has over {MOST_CHARACTERS:,} characters."
        raise source.error(number, cause) from error
