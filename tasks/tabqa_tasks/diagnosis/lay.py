"""Questions that name their findings in everyday words."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from tabqa_bench import Corpus, Table, normalize
from tabqa_tasks.diagnosis.bundled import PARTS, bundled_corpus
from tabqa_tasks.diagnosis.data_files import read_data
from tabqa_tasks.diagnosis.findings import Finding, Index, index_of, ontology, words
from tabqa_tasks.diagnosis.template_task import TemplateTask

_FILLERS = frozenset({"a", "an", "and", "at", "for", "in", "of", "on", "s", "the", "to", "with"})
_IRREGULAR = {"feet": "foot", "teeth": "tooth", "calves": "calf"}


@lru_cache(maxsize=1 << 16)
def stems(text: str) -> frozenset[str]:
    """The words of a text, cut so short that inflections and most derived forms are equal."""
    return frozenset(
        re.sub(r"(?<=...)(iness|ness|ing|ed|es|ly|e|s|y)$", "", _IRREGULAR.get(word, word))[:4]
        for word in words(text)
        if word not in _FILLERS
    )


def echoes(phrase: str, text: str) -> bool:
    """Whether one is the other but for inflection, order, or added words or prefixes."""
    first, second = stems(phrase), stems(text)
    nested = bool(second) and (first <= second or second <= first)
    return nested or normalize(phrase) in normalize(text)


class LayTask(TemplateTask):
    """Asks only about the findings that have been given a phrase."""

    def __init__(self, template: str, train_size: int, indexes: Mapping[Table, Index]) -> None:
        super().__init__(template, train_size)
        self._indexes = indexes

    def index(self, table: Table) -> Index:
        return self._indexes[table]

    def can_name(self, finding: Finding) -> bool:
        return finding.phrase is not None and super().can_name(finding)


def reworded_tables(corpus: Corpus) -> dict[Table, Index]:
    """A held-out finding is asked about in one table only: of the user's, the first that can.

    Otherwise the tables in which a phrase is asked would give away its meaning, as the finding
    that they share, and their errors would not be independent, as the intervals assume.
    """
    indexes, allotted = {}, _allotted()
    for part in PARTS:
        taken: set[str] = set()
        for table in getattr(corpus, part).values():
            if table.has_diagnoses and table not in indexes:
                own = set() if part == "train" else taken
                indexes[table] = _reworded(table, part, own, allotted.get(table))
    return indexes


def _allotted() -> dict[Table, list[str]]:
    """The ids of the findings that the builder has kept for each held-out table."""
    corpus, stored = bundled_corpus("lay"), read_data("lay.json")
    return {table: stored[name]["asked"] for name, table in {**corpus.dev, **corpus.test}.items()}


def _reworded(table: Table, part: str, taken: set[str], allotted: list[str] | None) -> Index:
    """Adds the findings that it words to `taken`."""
    texts = dict.fromkeys(
        text for row in table.diagnoses for text in (row.name, *row.symptoms, *row.signs)
    )
    # A finding has one phrase in a table, and different ones in different training tables.
    pick = int(table.digest, 16)

    def reword(finding: Finding) -> Finding:
        term = ontology().get(normalize(finding.label))
        if not term or term["id"] in taken or part not in term["phrases"]:
            return finding
        if allotted is not None and term["id"] not in allotted:
            return finding
        phrases = [
            phrase
            for phrase in term["phrases"][part]
            if not any(echoes(phrase, text) for text in texts)
        ]
        if not (phrases and _in_one_row(finding)):
            return finding
        taken.add(term["id"])
        return replace(finding, phrase=phrases[pick % len(phrases)])

    return Index.of(
        [
            row._replace(
                symptoms=list(map(reword, row.symptoms)), signs=list(map(reword, row.signs))
            )
            for row in index_of(table).rows
        ]
    )


def _in_one_row(finding: Finding) -> bool:
    holders = finding.holders
    return len(holders) == 1 and all(other.listed <= holders for other in finding.broader)
