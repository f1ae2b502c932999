"""Questions that name their findings in everyday words."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from tabqa_bench import Table, normalize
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
    """Words each finding with a phrase that is kept for the table's part, and fits one row."""

    def __init__(self, template: str, train_size: int, part_of: Callable[[Table], str]) -> None:
        super().__init__(template, train_size)
        self._part_of = part_of

    def index(self, table: Table) -> Index:
        return _reworded(table, self._part_of(table))


@lru_cache(maxsize=1024)
def _reworded(table: Table, part: str) -> Index:
    rows = index_of(table).rows
    texts = dict.fromkeys(
        text for row in table.diagnoses for text in (row.name, *row.symptoms, *row.signs)
    )
    # A finding has one phrase in a table, and different ones in different tables.
    pick = int(table.digest, 16)

    def reword(findings: list[Finding]) -> list[Finding]:
        reworded = []
        for finding in findings:
            term = ontology().get(normalize(finding.text))
            if term and _in_one_row(finding):
                phrases = [
                    phrase
                    for phrase in term["phrases"].get(part, ())
                    if not any(echoes(phrase, text) for text in texts)
                ]
                if phrases:
                    reworded.append(replace(finding, text=phrases[pick % len(phrases)]))
        return reworded

    return Index.of(
        [row._replace(symptoms=reword(row.symptoms), signs=reword(row.signs)) for row in rows]
    )


def _in_one_row(finding: Finding) -> bool:
    holders = finding.holders
    return len(holders) == 1 and all(other.listed <= holders for other in finding.broader)
