"""The right answers of a question: alternatives, or a list of which all are needed."""

from collections import defaultdict
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tabqa_bench import ITEM_SEPARATOR, Table, UsageError, cell_text, normalize, unknown_name
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.json_tables import text_of
from tabqa_tasks.user_files.numbers import values_of
from tabqa_tasks.wording import named


def answers_of(
    line: dict[str, Any], table: Table, options: Options
) -> tuple[tuple[str, ...], bool]:
    """The alternatives, and whether each is a list."""
    given = [line[key] for key in ("answer", "answers") if line.get(key) is not None]
    values = [value for each in given for value in (each if type(each) is list else [each])]
    values = [value for value in values if type(value) is list or text_of(value).strip()]
    is_list, needed = line.get("kind") == "list", line.get("answers_needed")
    if needed not in (None, "any", "all"):
        raise unknown_name("answers_needed", needed, ("any", "all"))
    if list in map(type, values):
        return tuple(filter(None, (_joined(each) for each in values))), True
    if not needed and is_list:
        needed = "any" if ITEM_SEPARATOR in "".join(map(text_of, values)) else "all"
    if not needed and list in map(type, given):
        needed = options.use("answers")
    if needed == "all" and values:
        return (_joined(values),), len(values) > 1 or line.get("kind") in (None, "list")
    spellings = [_spellings(value, table) for value in values]
    if not needed and len(values) > 1:
        cells = _cells(table)
        found = (next((t for t in texts if normalize(t) in cells), None) for texts in spellings)
        if len(distinct := {normalize(text): text for text in found if text}) > 1:
            raise UsageError(
                f"the answers {named(distinct.values())} are different cells of the table. Give "
                "--answers any if each is right by itself, or --answers all if all are needed."
            )
    return tuple(dict.fromkeys(text for texts in spellings for text in texts)), is_list


def _joined(items: Any) -> str:
    texts = map(text_of, items if type(items) is list else [items])
    return ITEM_SEPARATOR.join(text for text in texts if text.strip())


def _spellings(value: Any, table: Table) -> list[str]:
    """JSON does not keep a number's spelling: 2.50 arrives as 2.5."""
    text = text_of(value)
    if type(value) not in (int, float):
        return [text]
    return [text, text.removesuffix(".0"), *_number_cells(table).get(Decimal(text), ())]


@lru_cache(maxsize=1 << 12)
def _cells(table: Table) -> frozenset[str]:
    """Its headings and the items of its lists count too."""
    cells = [cell for row in (table.columns, *table.rows) for cell in row]
    items = (item for cell in cells if not isinstance(cell, str) for item in cell)
    return frozenset(map(normalize, (*map(cell_text, cells), *items)))


@lru_cache(maxsize=1 << 12)
def _number_cells(table: Table) -> dict[Decimal, list[str]]:
    spellings = defaultdict(list)
    for cell in dict.fromkeys(cell_text(cell) for row in table.rows for cell in row):
        for number in values_of(cell):
            spellings[number].append(cell)
    return spellings
