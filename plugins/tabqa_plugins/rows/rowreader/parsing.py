"""Questions and findings as words, and the findings that a question quotes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from operator import or_

from tabqa_bench import Query, Table, normalize

MOST_WORDS = 256
# Half of a surrogate pair is left out, since tokenizers refuse it.
_WORD = re.compile(r"\w+|[^\w\s\ud800-\udfff]")


def words_of(text: str) -> list[str]:
    """Words and punctuation marks, in lower case."""
    return _WORD.findall(normalize(text))


class Findings:
    """A table's distinct findings, in an order that does not depend on the table's."""

    def __init__(self, table: Table) -> None:
        rows = [
            [{" ".join(words_of(finding)) for finding in cell} for cell in (symptoms, signs)]
            for _, symptoms, signs in table.diagnoses
        ]
        self.texts = sorted({text for row in rows for cell in row for text in cell})
        symptoms = {text for row in rows for text in row[0]}
        self.only_sign = [text not in symptoms for text in self.texts]
        numbers = {text: number for number, text in enumerate(self.texts)}
        self.rows = [sorted(numbers[text] for text in row[0] | row[1]) for row in rows]
        self._by_first_word: dict[str, list[list[str]]] = {}
        for words in filter(None, map(str.split, self.texts)):
            self._by_first_word.setdefault(words[0], []).append(words)

    def quoted(self, words: list[str]) -> list[bool]:
        """For each word, whether it is part of a finding given in the table's own words."""
        marks = [False] * len(words)
        for start, word in enumerate(words):
            for finding in self._by_first_word.get(word, ()):
                if words[start : start + len(finding)] == finding:
                    marks[start : start + len(finding)] = [True] * len(finding)
        return marks


@dataclass(frozen=True)
class Parsed:
    """A query, ready for the network."""

    words: list[str]
    quoted: list[bool]
    findings: Findings

    @cached_property
    def masked(self) -> list[str]:
        """The words, with a blank for each quoted one: all that the tagger needs to know of it."""
        return [
            "" if quoted else word for word, quoted in zip(self.words, self.quoted, strict=True)
        ]

    def phrases(self, tagged: Sequence[bool]) -> list[slice]:
        """Each quoted finding, and each stretch of tagged words that touches none."""
        stretches = runs(map(or_, self.quoted, tagged))
        unquoted = [span for span in stretches if not any(self.quoted[span])]
        return sorted([*runs(self.quoted), *unquoted], key=lambda span: span.start)

    def text(self, span: slice) -> str:
        return " ".join(self.words[span])

    def lead_ins(self, phrases: list[slice]) -> list[list[str]]:
        """For each phrase, the words between the one before and itself."""
        pairs = pairwise([slice(0, 0), *phrases])
        return [self.words[before.stop : span.start] for before, span in pairs]


def parse(queries: Sequence[Query]) -> list[Parsed]:
    """Each table is indexed once, however many questions it has."""
    tables = {table: Findings(table) for table in {query.table for query in queries}}
    parsed = []
    for query in queries:
        words, findings = words_of(query.question), tables[query.table]
        if len(words) > MOST_WORDS:
            raise ValueError(f"a question has {len(words):,} words; the limit is {MOST_WORDS}.")
        parsed.append(Parsed(words, findings.quoted(words), findings))
    return parsed


def runs(marks: Iterable[bool]) -> Iterator[slice]:
    """The stretches of marked words."""
    start = 0
    for marked, group in groupby(marks):
        stop = start + len(list(group))
        if marked:
            yield slice(start, stop)
        start = stop
