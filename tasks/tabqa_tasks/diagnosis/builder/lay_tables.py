"""Sharing out the layperson phrases, and forming tables in which they can be used."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice, product

from tabqa_tasks.diagnosis.builder.source import OntologyTerm
from tabqa_tasks.diagnosis.builder.tables import Parts, TableDraft
from tabqa_tasks.diagnosis.builder.vocabulary import LONGEST_LABEL, UNFIT, Disease, Usable, lot
from tabqa_tasks.diagnosis.findings import contains, runs, words
from tabqa_tasks.diagnosis.lay import echoes, stems
from tabqa_tasks.user_files.grouping import FEWEST_ROWS, USUAL_ROWS

Phrases = dict[str, dict[Usable, list[str]]]
"""By part, then by term."""

LAY_TABLES = {"test": 80, "dev": 35, "train": 250}
MOST_TABLES_OF_A_DISEASE = 5
# How many findings of a table may have a phrase with a word of their label in it.
MOST_HINTS = 3


def share_phrases(terms: Mapping[str, Usable], entries: Mapping[str, OntologyTerm]) -> Phrases:
    """Deal the phrases to the parts in turn, so that no part's phrase echoes another part's."""
    meanings = defaultdict(set)
    for term_id, entry in entries.items():
        for text in (entry.label, *entry.synonyms):
            meanings[frozenset(words(text))].add(term_id)
    in_labels = {run for term in terms.values() for run in runs(words(term.label), range(1, 8))}

    def fit(phrase: str, term: Usable) -> bool:
        return (
            len(phrase) <= LONGEST_LABEL
            and not UNFIT.search(phrase)
            and not echoes(phrase, term.label)
            and _shared(phrase, term) <= 1
            and words(phrase) not in in_labels
            and meanings[frozenset(words(phrase))] == {term.id}
        )

    phrases: Phrases = {part: {} for part in LAY_TABLES}
    dealt: dict[str, list[tuple[frozenset[str], str]]] = defaultdict(list)
    turns = {kind: cycle(LAY_TABLES) for kind in ("symptom", "sign")}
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
                    part = bound.pop() if bound else next(turns[term.kind])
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
    """Differentials in which each row has three symptoms and two signs that can be reworded."""
    held_out = {
        words(phrase)
        for part in ("dev", "test")
        for texts in phrases[part].values()
        for phrase in texts
    }
    parts: Parts = {}
    for part, count in LAY_TABLES.items():
        taken = {row.id for drafts in parts.values() for draft in drafts for row in draft.rows}
        pool = [
            row
            for row in diseases
            if row.id not in taken
            and (part != "train" or held_out.isdisjoint(runs(words(row.name), range(1, 8))))
            and sum(term in phrases[part] for term in row.symptoms) >= 3
            and sum(term in phrases[part] for term in row.signs) >= 2
        ]
        parts[part] = list(islice(_differentials(pool, phrases[part]), count))
    return parts


def _differentials(pool: list[Disease], phrases: dict[Usable, list[str]]) -> Iterator[TableDraft]:
    holders = defaultdict(list)
    for disease in pool:
        for term in disease.symptoms + disease.signs:
            holders[term].append(disease)
    companions: dict[str, set[str]] = defaultdict(set)
    uses: Counter[str] = Counter()
    rarest = sorted(holders, key=lambda term: (len(holders[term]), term.id))
    # Few diseases have enough phrases, so one may return in other company once all are used.
    for most_uses, presenting in product(range(1, MOST_TABLES_OF_A_DISEASE + 1), rarest):
        free = [disease for disease in holders[presenting] if uses[disease.id] < most_uses]
        if len(free) < FEWEST_ROWS:
            continue
        rows: list[Disease] = []
        for disease in sorted(free, key=lambda row: (uses[row.id], lot(presenting.id, row.id))):
            met = sum(row.id in companions[disease.id] for row in rows)
            if met < 2 and (row := _row(disease, presenting, rows, phrases)):
                rows.append(row)
            if len(rows) == USUAL_ROWS:
                break
        if len(rows) >= FEWEST_ROWS:
            for row in rows:
                uses[row.id] += 1
                companions[row.id].update(other.id for other in rows)
            yield TableDraft([presenting], [_with(row, presenting) for row in rows])


def _row(
    disease: Disease, presenting: Usable, rows: list[Disease], phrases: dict[Usable, list[str]]
) -> Disease | None:
    """The disease with findings whose phrases would fit no other row, if it has enough."""
    shown = [term for row in rows for term in row.symptoms + row.signs]

    def echoed(term: Usable, text: str) -> bool:
        return contains(text, term.label) or any(echoes(said, text) for said in phrases[term])

    if disease.confusable(rows) or any(echoed(term, disease.name) for term in shown):
        return None
    elsewhere = [presenting, *shown]
    texts = [presenting.label, disease.name, *(row.name for row in rows)]

    def choose(terms: list[Usable], count: int) -> list[Usable]:
        chosen: list[Usable] = []
        reworded = (term for term in terms if term in phrases)
        for term in sorted(reworded, key=lambda term: _shared(phrases[term][0], term)):
            if (
                len(chosen) < count
                and sum(_shared(phrases[own][0], own) for own in (*shown, term)) <= MOST_HINTS
                and not any(map(term.related, [presenting, *shown]))
                # Siblings, such as fatigue and asthenia, are often one thing in everyday words.
                and all(term.parents.isdisjoint(other.parents) for other in elsewhere)
                and not any(echoed(term, text) for text in texts)
                and not any(echoed(term, to.label) or echoed(to, term.label) for to in shown)
            ):
                chosen.append(term)
                shown.append(term)
        return chosen

    row = disease._replace(symptoms=choose(disease.symptoms, 3), signs=choose(disease.signs, 2))
    return row if len(row.symptoms + row.signs) == 5 else None


def _with(row: Disease, presenting: Usable) -> Disease:
    if presenting.kind == "symptom":
        return row._replace(symptoms=[presenting, *row.symptoms])
    return row._replace(signs=[presenting, *row.signs])
