"""Choosing the rows of the reason suite, which are long and have many findings in common."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tabqa_tasks.diagnosis.builder.tables import distinct
from tabqa_tasks.diagnosis.builder.vocabulary import Disease, Usable, lot

FINDINGS_OF_A_ROW = 17
CONSIDERED = 1000
"""So many diseases are tried. Each further one has rarer findings, and thins out the tables."""
MOST_HOLDERS = 220
"""Without a cap, seizure would be in half of the rows and be the best finding to check."""
MOST_SHARED = 11
"""Rows with more findings in common are often subtypes, whose names show that they are alike."""
TRAIN, DEV = 230, 230
"""The test part has the rest."""


def reason_rows(diseases: Sequence[Disease]) -> dict[str, list[Disease]]:
    """By part, the rows that its tables are drawn from. No name is part of another."""
    considered = list(islice(distinct(_densest_first(diseases)), CONSIDERED))
    rows = sorted(_unlike(_shortened(considered)), key=lambda row: lot("reason", row.id))
    return {"train": rows[:TRAIN], "dev": rows[TRAIN : TRAIN + DEV], "test": rows[TRAIN + DEV :]}


def _densest_first(diseases: Sequence[Disease]) -> list[Disease]:
    """By how common the rarest finding is that the row would have to show."""
    counts = Counter(term for row in diseases for term in _findings(row))

    def density(row: Disease) -> int:
        return sorted(counts[term] for term in _findings(row))[-FINDINGS_OF_A_ROW]

    long_enough = (row for row in diseases if len(_findings(row)) >= FINDINGS_OF_A_ROW)
    return sorted(long_enough, key=density, reverse=True)


def _shortened(diseases: Sequence[Disease]) -> Iterator[Disease]:
    """Each with its commonest findings, in an order that does not show how common they are."""
    holders: dict[Usable, list[str]] = defaultdict(list)
    for row in diseases:
        for term in _findings(row):
            holders[term].append(row.id)
    allowed = {
        term: set(sorted(ids, key=lambda id: lot("holder", term.id, id))[:MOST_HOLDERS])
        for term, ids in holders.items()
    }
    for row in diseases:
        own = (term for term in _findings(row) if row.id in allowed[term])
        commonest = sorted(own, key=lambda term: -len(holders[term]))[:FINDINGS_OF_A_ROW]
        shown = sorted(commonest, key=lambda term: lot("reason", row.id, term.id))
        symptoms, signs = ([t for t in shown if t.kind == kind] for kind in ("symptom", "sign"))
        if len(shown) == FINDINGS_OF_A_ROW and symptoms and signs:
            yield row._replace(symptoms=symptoms, signs=signs)


def _unlike(rows: Iterable[Disease]) -> Iterator[Disease]:
    """The rows, without any that is nearly a copy of an earlier one."""
    kept: list[set[Usable]] = []
    for row in rows:
        own = set(_findings(row))
        if all(len(own & other) <= MOST_SHARED for other in kept):
            kept.append(own)
            yield row


def _findings(row: Disease) -> list[Usable]:
    return row.symptoms + row.signs
