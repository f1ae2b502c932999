"""The right answers of a question: alternatives, or a list of which all are needed."""

from decimal import Decimal
from functools import lru_cache
from typing import Any

from tabqa_bench import ITEM_SEPARATOR, Table, UsageError, as_number, normalize, unknown_name
from tabqa_tasks.user_files.grids import Options
from tabqa_tasks.user_files.json_tables import as_list, text_of, texts_of
from tabqa_tasks.wording import named

Texts = tuple[str, ...]
_OTHER_KEYS = frozenset({"answers", "answers_needed", "kind"})


def answers_of(line: dict[str, Any], table: Table, options: Options) -> tuple[Texts, bool]:
    """The alternatives, and whether each is a list."""
    if type(answer := line.get("answer")) is str and _OTHER_KEYS.isdisjoint(line):
        return (text_of(answer),) if answer.strip() else (), False  # the usual line, quickly
    given = [line.get("answer"), line.get("answers")]
    values = [value for each in given for value in as_list(each) if texts_of(value)]
    is_list, needed = line.get("kind") == "list", line.get("answers_needed")
    if needed not in (None, "any", "all"):
        raise unknown_name("answers_needed", needed, ("any", "all"))
    if list in map(type, values):
        return tuple(ITEM_SEPARATOR.join(texts_of(each)) for each in values), True
    if not needed and is_list:
        needed = "any" if ITEM_SEPARATOR in "".join(texts_of(values)) else "all"
    if not needed and list in map(type, given):
        needed = options.use("answers")
    if needed == "all" and values and (len(values) > 1 or not line.get("kind")):
        return (ITEM_SEPARATOR.join(texts_of(line.get("answers") or values)),), True
    spellings = [_spellings(value, table) for value in values]
    if not needed and len(values) > 1:
        _refuse_different_cells(spellings, table)
    return tuple(dict.fromkeys(text for each in spellings for text in each)), is_list


def _refuse_different_cells(spellings: list[list[str]], table: Table) -> None:
    cells = _cells(table)
    found = [[cells[key] for key in map(normalize, each) if key in cells] for each in spellings]
    distinct = dict.fromkeys(matches[0] for matches in found if matches)
    if len(distinct) > 1:
        advice = "Give --answers any if one is enough, or --answers all if all are needed."
        raise UsageError(f"the answers {named(distinct)} are different cells. {advice}")


def _spellings(value: Any, table: Table) -> list[str]:
    """JSON does not keep a number's spelling: 2.50 arrives as 2.5. "15%" is 15, and 0.15."""
    spellings = [text := text_of(value)]
    if type(value) in (int, float):
        spellings += (text.removesuffix(".0"), *_numbers(table).get(Decimal(text), ()))
    return spellings


@lru_cache(maxsize=1 << 12)
def _cells(table: Table) -> dict[str, str]:
    """By their normal form. Headings count too, and so do the items of a list."""
    cells = (cell for row in (table.columns, *table.rows) for cell in row)
    return {normalize(t): t for cell in cells for t in ([cell] if type(cell) is str else cell)}


@lru_cache(maxsize=1 << 12)
def _numbers(table: Table) -> dict[Decimal, list[str]]:
    spellings: dict[Decimal, list[str]] = {}
    for text in _cells(table).values():
        if number := as_number(text, padded=True):
            for value in (number.value, number.value / 100 if number.unit == "%" else number.value):
                spellings.setdefault(value, []).append(text)
    return spellings
