"""Sharing out the layperson phrases, and forming tables in which they can be used."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle, product

from tabqa_tasks.diagnosis.builder.source import OntologyTerm
from tabqa_tasks.diagnosis.builder.tables import Parts, TableDraft
from tabqa_tasks.diagnosis.builder.vocabulary import (
    LONGEST_LABEL,
    UNFIT,
    Disease,
    Usable,
    lot,
    read_labels,
)
from tabqa_tasks.diagnosis.findings import contains, runs, words
from tabqa_tasks.diagnosis.lay import echoes, stems

Phrases = dict[str, dict[Usable, list[str]]]
"""By part, then by term."""

# Held-out phrases are used once each, and so the test part needs the most.
TURNS = ("test", "train", "test", "dev")
MOST_TABLES_OF_A_FINDING = {"test": 1, "dev": 1, "train": 8}
# How many findings of a table may be asked by a phrase with a word of their label in it.
MOST_HINTS = 1
SYMPTOMS, SIGNS = 3, 2
# How many symptoms of each row can be asked about. What the first shape leaves goes to the next.
Shape = tuple[int, ...]
SHAPES: tuple[Shape, ...] = ((3, 1, 0, 0), (2, 0, 0, 0), (1, 0, 0, 0))


def share_phrases(terms: Mapping[str, Usable], entries: Mapping[str, OntologyTerm]) -> Phrases:
    """Deal the phrases to the parts in turn, so that no part's phrase echoes another part's."""
    meanings = defaultdict(set)
    for term_id, entry in entries.items():
        for text in (entry.label, *entry.synonyms):
            meanings[frozenset(words(text))].add(term_id)
    in_labels = {run for term in terms.values() for run in runs(words(term.label), range(1, 8))}

    left_out = {line["phrase"] for line in read_labels("left_out.tsv")}

    def fit(phrase: str, term: Usable) -> bool:
        return (
            phrase not in left_out
            and len(phrase) <= LONGEST_LABEL
            and not UNFIT.search(phrase)
            and not echoes(phrase, term.label)
            and _shared(phrase, term) <= 1
            and words(phrase) not in in_labels
            and meanings[frozenset(words(phrase))] == {term.id}
        )

    phrases: Phrases = {part: {} for part in TURNS}
    dealt: dict[str, list[tuple[frozenset[str], str]]] = defaultdict(list)
    turns = {kind: cycle(TURNS) for kind in ("symptom", "sign")}

    def next_part(term: Usable) -> str:
        """A second phrase would be of no use to a part that asks about the term only once."""
        free = [part for part in TURNS if term not in phrases[part]]
        return next(turns[term.kind]) if len(free) == len(TURNS) else [*free, "train"][0]

    for term in terms.values():
        for phrase in entries[term.id].layperson:
            if fit(phrase, term):
                own = stems(phrase)
                bound = {
                    part
                    for stem in own
                    for other, part in dealt[stem]
                    if own <= other or other <= own
                }
                if len(bound) < 2:
                    part = bound.pop() if bound else next_part(term)
                    phrases[part].setdefault(term, []).append(phrase)
                    for stem in own:
                        dealt[stem].append((own, part))
    return {
        part: {
            term: [text for text in texts if not _shared(text, term)] or texts
            for term, texts in by_term.items()
        }
        for part, by_term in phrases.items()
    }


def _shared(phrase: str, term: Usable) -> int:
    """How many of a phrase's words string matching would find in the label."""
    return len(stems(phrase) & stems(term.label))


def lay_tables(diseases: Sequence[Disease], phrases: Phrases) -> Parts:
    """Differentials whose rows all have findings with everyday names, asked about or not."""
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
    """Forms the tables of one part, until its symptoms' phrases are used up."""

    def __init__(self, pool: list[Disease], phrases: Phrases, part: str) -> None:
        self._own = phrases[part]
        self._most_uses = MOST_TABLES_OF_A_FINDING[part]
        self._everyday: dict[Usable, list[str]] = defaultdict(list)
        for by_term in phrases.values():
            for term, texts in by_term.items():
                self._everyday[term] += texts
        self._holders = defaultdict(list)
        for disease in pool:
            symptoms, signs = (self._everyday.keys() & terms for terms in disease[2:])
            if len(symptoms) >= SYMPTOMS and len(signs) >= SIGNS:
                for term in disease.symptoms + disease.signs:
                    self._holders[term].append(disease)
        self._tried: set[tuple[str, Shape]] = set()
        self._uses: Counter[Usable] = Counter()
        self._placed: set[str] = set()

    def tables(self) -> Iterator[TableDraft]:
        # The rarest symptoms go first, while the common ones are still there to join them.
        symptoms = self._rarest(term for term in self._own if term.kind == "symptom")
        for shape, symptom in product(SHAPES, symptoms):
            for disease in self._holders[symptom]:
                if self._is_free(symptom) and (draft := self._table(disease, shape)):
                    self._place(draft)
                    yield draft

    def _place(self, draft: TableDraft) -> None:
        for row in draft.rows:
            self._placed.add(row.id)
            self._uses.update(set(row.symptoms + row.signs) - set(draft.around))

    def _rarest(self, terms: Iterable[Usable]) -> list[Usable]:
        return sorted(terms, key=lambda term: (len(self._holders[term]), term.id))

    def _is_free(self, term: Usable) -> bool:
        return term in self._own and self._uses[term] < self._most_uses

    def _table(self, disease: Disease, shape: Shape) -> TableDraft | None:
        if (disease.id, shape) in self._tried:
            return None
        self._tried.add((disease.id, shape))
        for presenting in self._rarest(disease.symptoms + disease.signs):
            if len(self._holders[presenting]) < len(shape):
                continue
            if not (first := self._row(disease, presenting, [], shape[0])):
                continue
            rows = [first]
            for free_symptoms in shape[1:]:
                others = sorted(self._holders[presenting], key=lambda row: lot(disease.id, row.id))
                made = (self._row(other, presenting, rows, free_symptoms) for other in others)
                if not (row := next(filter(None, made), None)):
                    break
                rows.append(row)
            if len(rows) == len(shape):
                return TableDraft([presenting], [_with(row, presenting) for row in rows])
        return None

    def _row(
        self, disease: Disease, presenting: Usable, rows: list[Disease], free_symptoms: int
    ) -> Disease | None:
        """The disease with findings whose phrases would fit no other row, if it has enough."""
        free = sum(map(self._is_free, disease.symptoms))
        if disease.id in self._placed or free < free_symptoms or disease.confusable(rows):
            return None
        shown = [term for row in rows for term in row.symptoms + row.signs]
        if any(self._echoed(term, disease.name) for term in shown):
            return None
        texts = [presenting.label, disease.name, *(row.name for row in rows)]

        def choose(
            terms: list[Usable], count: int, wanted: Callable[[Usable], bool]
        ) -> list[Usable]:
            chosen: list[Usable] = []
            for term in self._rarest(each for each in terms if each in self._everyday):
                if (
                    len(chosen) < count
                    and wanted(term)
                    and self._joins(term, presenting, shown, texts)
                ):
                    chosen.append(term)
                    shown.append(term)
            return chosen

        symptoms = choose(disease.symptoms, free_symptoms, self._is_free)
        if len(symptoms) < free_symptoms:
            return None
        symptoms += choose(
            disease.symptoms, SYMPTOMS - free_symptoms, lambda t: not self._is_free(t)
        )
        signs = choose(
            disease.signs, SIGNS, lambda t: self._is_free(t) and "observed" not in t.traits
        )
        signs += choose(disease.signs, SIGNS - len(signs), lambda _: True)
        is_full = (len(symptoms), len(signs)) == (SYMPTOMS, SIGNS)
        return disease._replace(symptoms=symptoms, signs=signs) if is_full else None

    def _joins(
        self, term: Usable, presenting: Usable, shown: list[Usable], texts: list[str]
    ) -> bool:
        asked = filter(self._is_free, (*shown, term))
        return (
            sum(_shared(self._own[each][0], each) for each in asked) <= MOST_HINTS
            and not any(map(term.related, [presenting, *shown]))
            # Siblings, such as fatigue and asthenia, are often one thing in everyday words.
            and all(term.parents.isdisjoint(other.parents) for other in [presenting, *shown])
            and not any(self._echoed(term, text) for text in texts)
            and not any(
                self._echoed(term, to.label) or self._echoed(to, term.label) for to in shown
            )
        )

    def _echoed(self, term: Usable, text: str) -> bool:
        phrases = self._everyday[term]
        return contains(text, term.label) or any(echoes(phrase, text) for phrase in phrases)


def _with(row: Disease, presenting: Usable) -> Disease:
    if presenting.kind == "symptom":
        return row._replace(symptoms=[presenting, *row.symptoms])
    return row._replace(signs=[presenting, *row.signs])
