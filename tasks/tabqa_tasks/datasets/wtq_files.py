"""The two file formats of WikiTableQuestions, which are not quite TSV and CSV."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from tabqa_bench import UsageError
from tabqa_tasks.wording import quoted

_FIELDS = ("id", "utterance", "context", "targetValue")
_CELL = r'"(?:[^"\\]++|\\.)*+"'
_AS_PUBLISHED = rf"(?s)(?:{_CELL}(?:,{_CELL})*+(?:\n|\Z))++"


def question_lines(text: str, path: Path) -> Iterator[dict[str, str]]:
    """The fields of each question in a .tsv or .tagged file, still with their escapes."""
    fields = (*_FIELDS, "targetCanon") if path.suffix == ".tagged" else _FIELDS
    lines = csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    if missing := [name for name in fields if name not in (lines.fieldnames or ())]:
        raise UsageError(
            f"{path} has no column {missing[0]}. It must be one of the data set's files of "
            "questions, with its header line and its tabs as published."
        )
    ids: set[str] = set()
    for line in lines:
        if not any(isinstance(text, str) and text.strip() for text in line.values()):
            continue
        place = f"{path}, line {lines.line_num}"
        if missing := [name for name in fields if not line.get(name)]:
            raise UsageError(f"{place}: there is no {missing[0]}.")
        if line["id"] in ids:
            raise UsageError(f"{place}: {quoted(line['id'])} is repeated.")
        if not line["context"].startswith("csv/"):
            raise UsageError(f"{place}: {quoted(line['context'])} is not in csv/.")
        ids.add(line["id"])
        yield line


def table_grid(text: str, path: Path) -> list[list[str]]:
    """The header and rows of a CSV file that escapes with a backslash."""
    text = text.strip()
    refusal = UsageError(
        f"{path} is not a table as WikiTableQuestions writes them: a header and rows, with every "
        "cell in quotes. If another program saved it, restore the published file."
    )
    # Saved as ordinary CSV, its quotes and backslashes would be misread with no error.
    if not re.fullmatch(_AS_PUBLISHED, text):
        raise refusal
    try:
        grid = list(csv.reader(io.StringIO(text), escapechar="\\", doublequote=False, strict=True))
    except csv.Error as error:
        raise refusal from error
    if len(grid) < 2 or len(set(map(len, grid))) > 1:
        raise refusal
    return grid
