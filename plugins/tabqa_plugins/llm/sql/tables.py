"""A table as SQLite holds it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tabqa_bench import Table, as_number, cell_text, normalize

Value = str | int | float | None

WHOLE_UP_TO_CHARACTERS = 4000
ROWS_OF_A_LONG_TABLE, CHARACTERS_OF_THEIR_CELLS = 3, 300
MOST_DIGITS = 15
"""A longer run of digits is a code, and would not survive as a floating-point number."""
_DIGITS = re.compile(r"\s*[0-9]+\s*")
_NOTES = re.compile(r"(?<=[0-9%])(?: ?(?:\[[^][]*\]|\([^()]*\)|[*†‡]))+$")
_NO_VALUE = frozenset({"", "-", "--", "?", "n/a", "na", "nan", "null", "none"})


class SqlTable(NamedTuple):
    columns: list[str]
    """Each one's quoted name and its type."""
    rows: list[tuple[Value, ...]]
    shown: Table
    """What the model sees of it: a short table whole, and a few rows of a long one."""


@lru_cache(maxsize=1024)
def sql_table(table: Table) -> SqlTable:
    typed = [
        column
        for at, heading in enumerate(table.columns)
        for column in _typed(heading, [cell_text(row[at]) for row in table.rows])
    ]
    headings, types, columns = zip(*typed, strict=True)
    names = _column_names(headings)
    quoted = (name.replace('"', '""') for name in names)
    declared = [f'"{name}" {kind}' for name, kind in zip(quoted, types, strict=True)]
    rows = list(zip(*columns, strict=True))
    shown = [["" if value is None else str(value) for value in row] for row in rows]
    if sum(len(text) + 1 for row in shown for text in row) > WHOLE_UP_TO_CHARACTERS:
        shown = [list(map(_shortened, row)) for row in shown[:ROWS_OF_A_LONG_TABLE]]
    return SqlTable(declared, rows, Table(names, tuple(map(tuple, shown)), table.caption))


def _column_names(headings: Sequence[str]) -> tuple[str, ...]:
    """SQLite wants them distinct, whatever their case."""
    names: dict[str, str] = {"rowid": ""}
    for number, heading in enumerate(headings, 1):
        name = first = " ".join(heading.replace("\0", " ").split()) or f"column {number}"
        count = 1
        while name.lower() in names:
            count += 1
            name = f"{first} ({count})"
        names[name.lower()] = name
    return tuple(filter(None, names.values()))


def _typed(heading: str, texts: list[str]) -> list[tuple[str, str, Sequence[Value]]]:
    """A column of mostly numbers holds nothing else, since SQLite ranks any text above them all.

    If that loses anything, a second column has the cells as they are written.
    """
    valued = [text for text in texts if normalize(text) not in _NO_VALUE]
    numbers = [_number(_NOTES.sub("", text)) for text in texts]
    others = [text for text in valued if _number(text) is None]
    has_codes = any(map(_DIGITS.fullmatch, others))
    if has_codes or 2 * sum(number is not None for number in numbers) <= len(valued):
        return [(heading, "TEXT", texts)]
    written = [(f"{heading} (text)", "TEXT", texts)] if others else []
    return [(heading, "NUMERIC", numbers), *written]


def _number(text: str) -> int | float | None:
    number = as_number(text)
    if number is None or len(number.value.as_tuple().digits) > MOST_DIGITS:
        return None
    return int(number.value) if number.value == int(number.value) else float(number.value)


def _shortened(text: str) -> str:
    return (
        text if len(text) <= CHARACTERS_OF_THEIR_CELLS else f"{text[:CHARACTERS_OF_THEIR_CELLS]}…"
    )
