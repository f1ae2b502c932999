"""The findings that a question may name, and the rows that have each.

A set of rows is an int, with one bit for each row.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from random import Random

from tabqa_bench import Table, normalize
from tabqa_tasks.diagnosis.findings import ancestors, ontology, runs, words
from tabqa_tasks.diagnosis.sampling import shuffled
from tabqa_tasks.diagnosis.speech import clash

# Inside a label, these would blur the scope of a condition's own connectives.
CONNECTIVES = frozenset({"and", "or", "nor", "but", "not", "no", "with", "without"})
# A strong model spots a row's closest match at a glance, but has to count its looser ones.
SHARED_BY_A_MIMIC = 4


class Vocabulary:
    """A table's rows, by the labels of the findings that they have."""

    def __init__(self, table: Table, holders: Mapping[str, int]) -> None:
        self.names = [row.name for row in table.diagnoses]
        self.all_rows = (1 << len(self.names)) - 1
        self.holders = holders
        self.findings: list[list[str]] = [[] for _ in self.names]
        """Those of each row."""
        for label, rows in holders.items():
            for row in positions(rows):
                self.findings[row].append(label)

    def with_any(self, labels: Iterable[str]) -> int:
        rows = 0
        for label in labels:
            rows |= self.holders[label]
        return rows

    def with_at_least(self, count: int, labels: Iterable[str]) -> int:
        reaching = [self.all_rows] + [0] * count  # the rows with at least 0, 1, 2... so far
        for label in labels:
            for tally in range(count, 0, -1):
                reaching[tally] |= reaching[tally - 1] & self.holders[label]
        return reaching[count]

    @cached_property
    def mimic_counts(self) -> list[int]:
        """For each row, how many others share at least `SHARED_BY_A_MIMIC` findings with it."""
        alike = (self.with_at_least(SHARED_BY_A_MIMIC, own) for own in self.findings)
        return [(rows & ~(1 << row)).bit_count() for row, rows in enumerate(alike)]

    def with_mimics(self, band: range) -> int:
        return sum(1 << row for row, count in enumerate(self.mimic_counts) if count in band)

    def names_of(self, rows: int) -> list[str]:
        return [self.names[row] for row in positions(rows)]


class FindingPicker:
    """Picks the findings of one question, so that no two of them are the same or clash."""

    def __init__(self, vocabulary: Vocabulary, rng: Random) -> None:
        self.vocabulary = vocabulary
        self.rng = rng
        self.named: list[str] = []

    def pick(
        self, row: int, sparing: int = 0, least_holders: int = 1, favour_common: bool = True
    ) -> str | None:
        """A finding of `row` that none of the rows `sparing` has."""
        holders = self.vocabulary.holders

        def weight(label: str) -> float:
            return self.rng.random() * (holders[label].bit_count() if favour_common else 1)

        for label in sorted(self.vocabulary.findings[row], key=weight, reverse=True):
            rows = holders[label]
            if not rows & sparing and rows.bit_count() >= least_holders and self.accept(label):
                return label
        return None

    def pick_from_table(self, count: int, least_holders: int) -> list[str]:
        """Findings of random rows. There are fewer than `count` if the table runs out."""
        rows = shuffled(range(len(self.vocabulary.names)), self.rng)
        picked = (self.pick(row, least_holders=least_holders) for row in rows)
        return list(islice(filter(None, picked), count))

    def accept(self, label: str) -> bool:
        """Add a finding to those named, unless it cannot stand beside them."""
        if not _can_be_named(label) or label in self.named:
            return False
        if any(clash(label, other) for other in self.named):
            return False
        self.named.append(label)
        return True


def positions(rows: int) -> list[int]:
    """The rows of a set, in order."""
    found = []
    while rows:
        lowest = rows & -rows
        found.append(lowest.bit_length() - 1)
        rows ^= lowest
    return found


@lru_cache(maxsize=256)  # every family asks about the same tables
def listed_terms(table: Table) -> Vocabulary:
    """A row has a finding only if it lists that very term, in either column."""
    holders: dict[str, int] = defaultdict(int)
    for position, row in enumerate(table.diagnoses):
        for label in row.symptoms + row.signs:
            holders[label] |= 1 << position
    return Vocabulary(table, dict(holders))


@lru_cache(maxsize=256)
def broader_terms(table: Table) -> Vocabulary:
    """A row has a term if it lists that term or one below it in the ontology.

    A term is kept only if its words miss some of its rows, and lead to no other row.
    """
    listed = listed_terms(table)
    by_ontology: dict[str, int] = defaultdict(int)
    for label, rows in listed.holders.items():
        for key in ancestors(normalize(label)):
            broader = ontology()[key]["label"]
            by_ontology[broader] |= rows | listed.holders.get(broader, 0)

    by_words: dict[tuple[str, ...], int] = defaultdict(int)
    lengths = {len(words(label)) for label in by_ontology}
    names = [(name, 1 << position) for position, name in enumerate(listed.names)]
    for text, rows in [*listed.holders.items(), *names]:
        for run in runs(words(text), lengths):
            by_words[run] |= rows

    holders = {}
    for label, rows in by_ontology.items():
        spelled_out = by_words[words(label)]
        if rows & ~spelled_out and not spelled_out & ~rows:
            holders[label] = rows
    return Vocabulary(table, holders)


@lru_cache(maxsize=1 << 13)
def _can_be_named(label: str) -> bool:
    return "," not in label and CONNECTIVES.isdisjoint(words(label))
