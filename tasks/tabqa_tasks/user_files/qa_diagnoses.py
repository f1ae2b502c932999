"""Telling which tables of a question file list diagnoses, and giving them the paper's form."""

from collections import defaultdict
from functools import lru_cache
from itertools import chain

from tabqa_bench import DIAGNOSIS_COLUMNS, Cell, Table, cell_text
from tabqa_tasks.user_files.cells import item, mark
from tabqa_tasks.user_files.headings import role_of, words_of
from tabqa_tasks.user_files.lists import ListReader

_MAIN_ROLES = ("diagnosis", "symptoms", "signs")
_EVERYDAY_WORDS = frozenset({"condition", "conditions", "complaint", "complaints", "exam"})
"""A car has a condition and a complaint, so it takes another heading to make a table medical."""


def diagnosis_column(table: Table) -> int | None:
    """Where the diagnoses are, if the table lists them with symptoms or signs."""
    if table.has_diagnoses:
        return table.columns.index(DIAGNOSIS_COLUMNS[0])
    if not (columns := _columns_by_role(table.columns)):
        return None
    listing = columns["symptoms"] + columns["signs"]
    is_matrix = all(mark(row[at]) is not None for row in table.rows for at in listing)
    return None if is_matrix else columns["diagnosis"][0]


def with_diagnoses(table: Table) -> tuple[Table, ListReader]:
    """The table with the paper's columns before any others, and what read its lists."""
    columns, reader = _columns_by_role(table.columns), ListReader(item)
    symptoms, signs = [
        [[text for at in columns[role] for text in reader.items(row[at])] for row in table.rows]
        for role in ("symptoms", "signs")
    ]
    one_to_a_cell = len(columns["symptoms"]) > 1 or len(columns["signs"]) > 1
    parts = reader.comma_lists(chain(symptoms, signs), one_to_a_cell)

    def resolved(findings: list[str]) -> Cell:
        return tuple(part for text in findings for part in parts.get(text, (text,)))

    rows = []
    for row, own_symptoms, own_signs in zip(table.rows, symptoms, signs, strict=True):
        name = cell_text(row[columns["diagnosis"][0]])
        cells: list[Cell] = [name, resolved(own_symptoms), resolved(own_signs)]
        rows.append(tuple(cells + [row[at] for at in columns["other"]]))
    headings = (*DIAGNOSIS_COLUMNS, *(table.columns[at] for at in columns["other"]))
    return Table(headings, tuple(rows), table.caption), reader


def as_text(table: Table) -> Table:
    """The table with text in place of lists, so that no model takes it for one of diagnoses."""
    if all(isinstance(cell, str) for row in table.rows for cell in row):
        return table
    return Table(
        table.columns, tuple(tuple(map(cell_text, row)) for row in table.rows), table.caption
    )


@lru_cache(maxsize=1024)
def _columns_by_role(headings: tuple[str, ...]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = defaultdict(list)
    is_medical = False
    for at, heading in enumerate(headings):
        role = role_of(heading)
        columns[role if role and role in _MAIN_ROLES else "other"].append(at)
        is_medical |= role in _MAIN_ROLES and _EVERYDAY_WORDS.isdisjoint(words_of(heading))
    return columns if is_medical and len(columns["diagnosis"]) == 1 else {}
