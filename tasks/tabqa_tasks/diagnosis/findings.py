"""Which rows of a table have a finding, by its words and by the ontology."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple, TypedDict

from tabqa_bench import Table, normalize
from tabqa_tasks.diagnosis.data_files import read_data

Words = tuple[str, ...]


class Term(TypedDict):
    """A bundled term of the Human Phenotype Ontology."""

    id: str
    label: str
    kind: str
    ancestors: list[str]
    """The keys of the bundled terms above it."""
    layperson: list[str]
    """All of its exact layperson synonyms."""
    phrases: dict[str, list[str]]
    """Those that the `lay` suite may use, by part."""
    traits: list[str]
    """From traits.tsv: who can have it, or say so."""
    twins: list[str]
    """From twins.tsv: the names of the sets of near twins that it is in."""


@cache
def ontology() -> dict[str, Term]:
    """The bundled terms, by their normalized labels."""
    terms: dict[str, Term] = read_data("terms.json")
    return terms


@cache
def _possible_symptoms() -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = read_data("diseases.json")
    return numbers


@lru_cache(maxsize=1 << 16)
def may_have(disease: str, symptom: str) -> bool:
    """Whether Orphanet gives the disease this symptom or a related one, shown in a table or not."""
    term = ontology().get(normalize(symptom))
    if term is None:
        return False
    return term_number(term["id"]) in _possible_symptoms().get(normalize(disease), ())


def term_number(id: str) -> int:
    return int(id.removeprefix("HP:"))


@lru_cache(maxsize=1 << 16)
def words(text: str) -> Words:
    """The words of a text, without case or punctuation."""
    return tuple(re.findall(r"[^\W_]+", normalize(text)))


def contains(text: str, part: str) -> bool:
    """Whether `part` is in `text` as whole words."""
    return spaced(part) in spaced(text)


@lru_cache(maxsize=1 << 16)
def spaced(text: str) -> str:
    """The words with a space on either side of each, so that only whole ones match."""
    return f" {' '.join(words(text))} "


def nested_words(first: str, second: str) -> bool:
    """Whether one has all the words of the other, in any order."""
    one, other = _word_set(first), _word_set(second)
    return bool(one and other) and (one <= other or other <= one)


@lru_cache(maxsize=1 << 16)
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


def runs(text: Words, lengths: Iterable[int]) -> Iterator[Words]:
    """Every run of neighbouring words that has one of the lengths."""
    return (text[at : at + size] for size in lengths for at in range(len(text) - size + 1))


def ancestors(key: str) -> Sequence[str]:
    """The keys of the terms above a finding; none if the ontology does not know it."""
    term = ontology().get(key)
    return term["ancestors"] if term else ()


@dataclass(slots=True, eq=False)
class Finding:
    """A finding of one table. Rows are known by their positions."""

    label: str
    """As the table has it."""
    phrase: str | None = None
    """What a question says in its place."""
    listed: set[int] = field(default_factory=set)
    """The rows that list this very finding, in either column."""
    holders: set[int] = field(default_factory=set)
    """Those, and the rows with a narrower finding or with its words in a longer text."""
    broader: list["Finding"] = field(default_factory=list)
    """The findings of the table that it implies."""

    def absent_from(self, row: int) -> bool:
        """Whether the row has neither this finding, nor a narrower one, nor a broader one."""
        if row in self.holders:
            return False
        return not self.broader or all(row not in other.listed for other in self.broader)


class IndexedRow(NamedTuple):
    """A diagnosis, with the findings that a question may name."""

    position: int
    name: str
    symptoms: list[Finding]
    signs: list[Finding]


class Index(NamedTuple):
    """The rows of a table, and all of their symptoms."""

    rows: list[IndexedRow]
    symptoms: list[Finding]

    @classmethod
    def of(cls, rows: list[IndexedRow]) -> "Index":
        return cls(rows, list(dict.fromkeys(found for row in rows for found in row.symptoms)))


@lru_cache(maxsize=1024)  # every task asks about the same tables
def index_of(table: Table) -> Index:
    """Relate the findings of a diagnosis table to each other and to its rows."""
    findings: dict[str, Finding] = {}

    def enter(texts: Iterable[str], position: int) -> list[Finding]:
        entered = []
        for text in texts:
            if key := normalize(text):
                finding = findings.get(key) or findings.setdefault(key, Finding(text))
                if position not in finding.listed:
                    finding.listed.add(position)
                    entered.append(finding)
        return entered

    rows = [
        IndexedRow(position, row.name, enter(row.symptoms, position), enter(row.signs, position))
        for position, row in enumerate(table.diagnoses)
    ]
    by_words = defaultdict(list)
    for finding in findings.values():
        by_words[words(finding.label)].append(finding)
    lengths = {len(text) for text in by_words if text}

    def within(text: str) -> list[Finding]:
        return [found for run in runs(words(text), lengths) for found in by_words.get(run, ())]

    for key, finding in findings.items():
        implied = within(finding.label) + [findings[up] for up in ancestors(key) if up in findings]
        finding.broader = [other for other in implied if other is not finding]
        for other in (finding, *finding.broader):
            other.holders |= finding.listed
    for row in rows:  # "Alopecia-deafness syndrome" has alopecia, whatever its row lists
        for finding in within(row.name):
            finding.holders.add(row.position)
    for key, finding in findings.items():  # "fever" with "chills" is "fever and chills"
        parts = key.split(" and ")
        if len(parts) > 1 and all(part in findings for part in parts):
            finding.holders |= set.intersection(*(findings[part].holders for part in parts))
    return Index.of(rows)
