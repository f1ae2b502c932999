"""Forming the tables of the instruct suite."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tabqa_tasks.diagnosis.builder.tables import Parts, TableDraft
from tabqa_tasks.diagnosis.builder.vocabulary import Disease, Usable, lot
from tabqa_tasks.diagnosis.findings import contains

SHORT_TABLES = {"test": 50, "dev": 25, "train": 250}
ROWS, SYMPTOMS, SIGNS = 4, 3, 2
# Each question is asked four times over, so short tables save much time.
LONGEST_NAME, LONGEST_LABEL = 32, 20
MOST_TABLES_OF_A_TRAINING_DISEASE = 4


def instruct_tables(diseases: Sequence[Disease], negation: Parts) -> Parts:
    """Short tables whose rows share nothing, then the tables of `negation` in their own parts."""

    def short(terms: list[Usable]) -> list[Usable]:
        return [term for term in terms if len(term.label) <= LONGEST_LABEL]

    pool = [
        row._replace(
            symptoms=[term for term in short(row.symptoms) if not term.traits - {"lasting"}],
            signs=short(row.signs),
        )
        for row in diseases
        if len(row.name) <= LONGEST_NAME
    ]
    pool = [row for row in pool if len(row.symptoms) >= SYMPTOMS and len(row.signs) >= SIGNS]
    part_of = {row.id: part for part in negation for draft in negation[part] for row in draft.rows}
    parts: Parts = {}
    for part, count in SHORT_TABLES.items():
        own = [row for row in pool if part_of.get(row.id, part) == part]
        rounds = range(MOST_TABLES_OF_A_TRAINING_DISEASE if part == "train" else 1)
        orders = (sorted(own, key=lambda row: lot(str(turn), row.id)) for turn in rounds)
        drafts = list(islice((draft for order in orders for draft in _apart(order)), count))
        part_of |= {row.id: part for draft in drafts for row in draft.rows}
        parts[part] = drafts + negation[part]
    return parts


def _apart(diseases: Sequence[Disease]) -> Iterator[TableDraft]:
    """Each disease joins the first unfinished table that has nothing like its findings."""
    unfinished: list[list[Disease]] = []
    for disease in diseases:
        for rows in [*unfinished, []]:
            if row := _beside(disease, rows):
                if not rows:
                    unfinished.append(rows)
                rows.append(row)
                if len(rows) == ROWS:
                    unfinished.remove(rows)
                    yield TableDraft([], rows)
                break


def _beside(disease: Disease, rows: list[Disease]) -> Disease | None:
    shown = [term for row in rows for term in row.symptoms + row.signs]
    names = [row.name for row in (disease, *rows)]
    if disease.confusable(rows) or any(contains(disease.name, term.label) for term in shown):
        return None

    def is_new(term: Usable) -> bool:
        return not (any(map(term.related, shown)) or any(contains(n, term.label) for n in names))

    symptoms = list(islice(filter(is_new, disease.symptoms), SYMPTOMS))
    signs = list(islice(filter(is_new, disease.signs), SIGNS))
    is_full = (len(symptoms), len(signs)) == (SYMPTOMS, SIGNS)
    return disease._replace(symptoms=symptoms, signs=signs) if is_full else None
