"""The perturbations that add rows from other tables."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tabqa_bench import (
    DIAGNOSIS_COLUMNS,
    Cell,
    Diagnosis,
    PerturbationContext,
    Query,
    Table,
    UsageError,
    normalize,
)
from tabqa_tasks.diagnosis.findings import ancestors, contains, ontology, spaced, words
from tabqa_tasks.diagnosis.lay import echoes, stems
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns

ADDED_ROWS = 3


def add_rows(query: Query, context: PerturbationContext) -> Query:
    """Insert three rows from other tables; none has a finding that the question names."""
    padded = _with_more_rows(query, context, ADDED_ROWS)
    if padded.table == query.table:
        raise UsageError(f"add_rows found no row that is safe to add for {query.question!r}.")
    return padded


def pad_rows(query: Query, context: PerturbationContext, rows: int = 50) -> Query:
    """As add_rows, until the table has 50 rows; pad_rows:N for another number."""
    if rows < 1:
        raise UsageError(f"rows must be at least 1, not {rows}.")
    padded = _with_more_rows(query, context, max(0, rows - len(query.table.rows)))
    if len(padded.table.rows) < rows:
        raise UsageError(
            f"the other tables have rows that are safe to add only up to {len(padded.table.rows):,}"
            f", for {query.question!r}."
        )
    return padded


pad_rows.group = "layout"  # type: ignore[attr-defined]


def _with_more_rows(query: Query, context: PerturbationContext, most: int) -> Query:
    table, rng = query.table, context.rng
    context.require("added_rows")
    if not table.has_diagnoses:
        raise UsageError("it needs questions that pick a diagnosis by its findings.")
    named = _named(query.question, table)
    names = [spaced(row.name) for row in table.diagnoses]
    # A lone row with signs would stand out in a table that has none.
    has_signs = any(row.signs for row in table.diagnoses)
    rows = list(table.rows)
    for row in take_turns(
        shuffled(other.diagnoses, rng)
        for other in shuffled(context.tables, rng)
        if other.has_diagnoses
    ):
        if len(rows) == len(table.rows) + most:
            break
        name = spaced(row.name)
        if any(name in other or other in name for other in names) or _might_have(row, named):
            continue
        names.append(name)
        shown: tuple[Cell, ...] = row if has_signs else row._replace(signs=())
        cells = dict(zip(DIAGNOSIS_COLUMNS, shown, strict=True))
        added = tuple(cells.get(column, "") for column in table.columns)
        rows.insert(int(rng.random() * (len(rows) + 1)), added)
    return replace(query, table=replace(table, rows=tuple(rows)))


def _named(question: str, table: Table) -> dict[str, list[str]]:
    """The findings that the question names, by key, each with the words that it may use."""
    wordings = _wordings(table)
    named = {
        key: said
        for key, texts in wordings.items()
        if (said := [text for text in texts if contains(question, text)])
    }
    # Another plugin's task may use words that we do not know, for any of the findings.
    return named or wordings


@lru_cache(maxsize=1024)
def _wordings(table: Table) -> dict[str, list[str]]:
    keys = (normalize(text) for row in table.diagnoses for text in row.symptoms + row.signs)
    return {key: [key, *_layperson(key)] for key in keys}


def _layperson(key: str) -> Iterable[str]:
    term = ontology().get(key)
    return term["layperson"] if term else ()


class _RowTerms(NamedTuple):
    """A row's name and findings."""

    keys: frozenset[str]
    implied: frozenset[str]
    """Those, and the terms above them."""
    pieces: frozenset[str]
    text: str


@lru_cache(maxsize=1 << 12)
def _terms_of(row: Diagnosis) -> _RowTerms:
    keys = frozenset(map(normalize, (row.name, *row.symptoms, *row.signs)))
    pieces = frozenset[str]().union(*map(_pieces, keys))
    return _RowTerms(
        keys, keys.union(*map(ancestors, keys)), pieces, " ".join(map(normalize, keys))
    )


@lru_cache(maxsize=1 << 14)
def _pieces(text: str) -> frozenset[str]:
    return stems(text).union(words(text))


def _might_have(row: Diagnosis, named: dict[str, list[str]]) -> bool:
    terms = _terms_of(row)
    for key, said in named.items():
        if key in terms.implied or not terms.keys.isdisjoint(ancestors(key)):
            return True
        for text in {key, *said}:
            if _has_wording(terms, text):
                return True
    return False


def _has_wording(terms: _RowTerms, text: str) -> bool:
    # Most rows have no word in common with it, and need not be compared term by term.
    if stems(text) and terms.pieces.isdisjoint(_pieces(text)) and normalize(text) not in terms.text:
        return False
    return any(
        contains(own, text) or contains(text, own) or echoes(text, own) for own in terms.keys
    )
