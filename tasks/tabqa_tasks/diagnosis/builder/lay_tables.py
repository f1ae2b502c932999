"""Forming the tables of the lay suite.

Phrases are scarce, so a table is formed around one row whose symptoms are still to be asked about.
Its other rows get symptoms that are as everyday and as rare, or that row would stand out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import product

from tabqa_tasks.diagnosis.builder.lay_phrases import Phrases, shared_words
from tabqa_tasks.diagnosis.builder.tables import Parts, TableDraft
from tabqa_tasks.diagnosis.builder.vocabulary import Disease, Usable, lot
from tabqa_tasks.diagnosis.findings import contains, runs, words
from tabqa_tasks.diagnosis.lay import echoes

MOST_TABLES_OF_A_FINDING = {"test": 1, "dev": 1, "train": 6}
ROWS, SYMPTOMS, SIGNS = 4, 3, 2


def lay_tables(diseases: Sequence[Disease], phrases: Phrases) -> Parts:
    """No disease is in two tables."""
    held_out = {
        words(phrase)
        for part in ("dev", "test")
        for texts in phrases[part].values()
        for phrase in texts
    }
    parts: Parts = {}
    for part in MOST_TABLES_OF_A_FINDING:
        taken = {row.id for drafts in parts.values() for draft in drafts for row in draft.rows}
        pool = [
            row
            for row in diseases
            if row.id not in taken
            and (part != "train" or held_out.isdisjoint(runs(words(row.name), range(1, 8))))
        ]
        parts[part] = list(_LayPart(pool, phrases, part).tables())
    return parts


class _LayPart:
    """Forms the tables of one part, until the phrases of its symptoms are used up."""

    def __init__(self, pool: list[Disease], phrases: Phrases, part: str) -> None:
        self._own, self._part = phrases[part], part
        self._everyday: dict[Usable, list[str]] = defaultdict(list)
        for by_term in phrases.values():
            for term, texts in by_term.items():
                self._everyday[term] += texts
        self._pool = [
            disease
            for disease in pool
            if len(self._worded(disease.symptoms)) >= SYMPTOMS
            and len(self._worded(disease.signs)) >= SIGNS
        ]
        self._holders: dict[Usable, list[Disease]] = defaultdict(list)
        for disease in self._pool:
            for term in self._worded(disease.symptoms):
                self._holders[term].append(disease)
        self._uses: Counter[Usable] = Counter()
        self._shown: Counter[Usable] = Counter()
        self._placed: set[str] = set()
        self._echoed = cache(self._is_echoed)

    def tables(self) -> Iterator[TableDraft]:
        # The rarest symptoms go first, while the common ones are still there to join them.
        symptoms = self._rarest(self._holders)
        for free, symptom in product(range(SYMPTOMS, 0, -1), symptoms):
            for disease in self._holders[symptom]:
                if self._is_free(symptom) and (draft := self._table(disease, free)):
                    self._placed.update(row.id for row in draft.rows)
                    self._shown.update(term for row in draft.rows for term in row.symptoms)
                    self._uses.update(draft.asked)
                    yield draft._replace(asked=()) if self._part == "train" else draft

    def _table(self, disease: Disease, free: int) -> TableDraft | None:
        """Around a disease with so many symptoms that are still free."""
        if disease.id in self._placed or sum(map(self._is_free, disease.symptoms)) < free:
            return None
        symptoms = sorted(self._rarest(self._worded(disease.symptoms)), key=self._cost)
        first = self._row(disease, [symptoms] * SYMPTOMS, [])
        if not first or len(self._to_ask(first.symptoms, [])) < free:
            return None
        rows = [first]
        for other in sorted(self._pool, key=partial(self._gap, first)):
            choices = [self._most_like(term, other.symptoms) for term in first.symptoms]
            if row := self._row(other, choices, rows):
                rows.append(row)
            if len(rows) == ROWS:
                return TableDraft([], rows, self._asked(rows))
        return None

    def _asked(self, rows: list[Disease]) -> list[Usable]:
        """The first row's symptoms, one more to deny if that row has several, and every sign."""
        asked = self._to_ask(rows[0].symptoms, [])
        if len(asked) == SYMPTOMS:
            others = (term for row in rows[1:] for term in row.symptoms)
            asked += self._to_ask(sorted(others, key=lambda term: lot(term.id)), asked)[:1]
        signs = sorted((term for row in rows for term in row.signs), key=lambda term: lot(term.id))
        return asked + self._to_ask(signs, asked)

    def _to_ask(self, terms: Iterable[Usable], asked: list[Usable]) -> list[Usable]:
        """Those that are free. In a table, only one may have a word of its label in its phrase."""
        chosen: list[Usable] = []
        for term in filter(self._is_free, terms):
            if not (self._is_hinted(term) and any(map(self._is_hinted, asked + chosen))):
                chosen.append(term)
        return chosen

    def _row(
        self, disease: Disease, choices: Sequence[list[Usable]], rows: list[Disease]
    ) -> Disease | None:
        """With the first of each list of symptoms whose phrases would fit no other row."""
        shown = [term for row in rows for term in row.symptoms + row.signs]
        if not self._is_new(disease, rows) or any(self._echoed(t, disease.name) for t in shown):
            return None
        names = [row.name for row in (disease, *rows)]
        signs = sorted(self._worded(disease.signs), key=lambda t: (self._cost(t), len(t.traits)))
        chosen: list[Usable] = []
        for terms in (*choices, *[signs] * SIGNS):
            fitting = (term for term in terms if self._joins(term, shown + chosen, names))
            if not (term := next(fitting, None)):
                return None
            chosen.append(term)
        return disease._replace(symptoms=chosen[:SYMPTOMS], signs=chosen[SYMPTOMS:])

    def _joins(self, term: Usable, shown: list[Usable], names: list[str]) -> bool:
        return not any(self._echoed(term, name) for name in names) and not any(
            term.related(other)
            # Siblings, such as fatigue and asthenia, are often one thing in everyday words.
            or not term.parents.isdisjoint(other.parents)
            or self._echoed(term, other.label)
            or self._echoed(other, term.label)
            for other in shown
        )

    def _gap(self, row: Disease, other: Disease) -> float:
        """How far the other's symptoms would be from standing in for the row's."""
        left, gap = self._worded(other.symptoms), 0.0
        for term in row.symptoms:
            nearest = min(left, key=partial(self._distance, term))
            left.remove(nearest)
            gap += self._distance(term, nearest)
        return gap

    def _most_like(self, term: Usable, terms: list[Usable]) -> list[Usable]:
        return sorted(self._worded(terms), key=partial(self._distance, term))

    def _distance(self, term: Usable, other: Usable) -> float:
        """In how many diseases have them, and in how many tables show them so far."""
        fewer, more = sorted(len(self._holders[each]) for each in (term, other))
        return 1 - fewer / more + abs(self._shown[other] - self._shown[term])

    def _rarest(self, terms: Iterable[Usable]) -> list[Usable]:
        return sorted(terms, key=lambda term: (len(self._holders[term]), term.id))

    def _worded(self, terms: list[Usable]) -> list[Usable]:
        return [term for term in terms if term in self._everyday]

    def _cost(self, term: Usable) -> tuple[bool, bool]:
        return not self._is_free(term), self._is_hinted(term)

    def _is_new(self, disease: Disease, rows: list[Disease]) -> bool:
        return disease.id not in self._placed and not disease.confusable(rows)

    def _is_free(self, term: Usable) -> bool:
        return term in self._own and self._uses[term] < MOST_TABLES_OF_A_FINDING[self._part]

    def _is_hinted(self, term: Usable) -> bool:
        return term in self._own and shared_words(self._own[term][0], term) > 0

    def _is_echoed(self, term: Usable, text: str) -> bool:
        phrases = self._everyday[term]
        return contains(text, term.label) or any(echoes(phrase, text) for phrase in phrases)
