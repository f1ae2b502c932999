"""Forming the tables of the biotabqa, long and negation suites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

from tabqa_bench import Table
from tabqa_tasks.diagnosis.builder.vocabulary import Disease, Usable, lot
from tabqa_tasks.diagnosis.findings import contains
from tabqa_tasks.user_files.grouping import FEWEST_ROWS, differentials

MOST_TOKENS = 318
LONG_ROWS = 50
LONG_TABLES = {"train": 100, "dev": 20, "test": 50}


class TableDraft(NamedTuple):
    """A table, and the findings that it was formed around."""

    around: list[Usable]
    rows: list[Disease]
    asked: Sequence[Usable] = ()
    """The only findings that questions may name, if there is such a limit."""

    def shuffled(self) -> "TableDraft":
        """With rows and findings in an order that tells nothing of how they were chosen."""
        salt = lot(*(row.id for row in self.rows)).hex()

        def mixed(row: Disease, terms: list[Usable]) -> list[Usable]:
            return sorted(terms, key=lambda term: lot(salt, row.id, term.id))

        rows = [
            row._replace(symptoms=mixed(row, row.symptoms), signs=mixed(row, row.signs))
            for row in sorted(self.rows, key=lambda row: lot(salt, row.id))
        ]
        return self._replace(rows=rows)


Parts = dict[str, list[TableDraft]]


def divide(drafts: Iterable[TableDraft], test: int, dev: int) -> Parts:
    """Share out tables that have no disease in common."""
    mixed = sorted(drafts, key=lambda draft: lot("part", *(row.id for row in draft.rows)))
    return {"train": mixed[test + dev :], "dev": mixed[test : test + dev], "test": mixed[:test]}


def distinct(rows: Iterable[Disease]) -> Iterator[Disease]:
    """The rows, without any whose name could be taken for an earlier one's."""
    kept: list[Disease] = []
    for row in rows:
        if not row.confusable(kept):
            kept.append(row)
            yield row


def differential_tables(diseases: Sequence[Disease]) -> Iterator[TableDraft]:
    """Tables whose rows share a presenting finding, and have equal numbers of findings."""
    pool = [row for row in diseases if len(row.symptoms) >= 3 and len(row.signs) >= 2]
    for depth in (5, 8, None):  # a rarer finding presents only the diseases that are left over
        drafts = list(_differentials(pool, depth))
        yield from drafts
        taken = {row.id for draft in drafts for row in draft.rows}
        pool = [row for row in pool if row.id not in taken]


def _differentials(pool: list[Disease], depth: int | None) -> Iterator[TableDraft]:
    leading = [row._replace(symptoms=row.symptoms[:depth], signs=row.signs[:depth]) for row in pool]
    by_label = {term.label.casefold(): term for row in pool for term in row.symptoms + row.signs}
    for label, members in differentials([row.diagnosis() for row in leading]):
        presenting, rows = by_label[label], list(distinct(pool[at] for at in members))
        while len(rows) >= FEWEST_ROWS and not _fits(_shown(rows, presenting, 3, 2)):
            rows.pop()
        if len(rows) >= FEWEST_ROWS:
            yield TableDraft([presenting], _widest(rows, presenting))


def _widest(rows: list[Disease], presenting: Usable) -> list[Disease]:
    """The rows with as many findings as they all have and the length allows, symptoms first."""
    widths = product(
        range(3, min(6, *(len(row.symptoms) for row in rows)) + 1),
        range(2, min(6, *(len(row.signs) for row in rows)) + 1),
    )
    tables = (
        _shown(rows, presenting, *width) for width in sorted(widths, key=lambda w: (-sum(w), w[1]))
    )
    return next(filter(_fits, tables))


def _shown(rows: list[Disease], presenting: Usable, symptoms: int, signs: int) -> list[Disease]:
    def first(terms: list[Usable], count: int) -> list[Usable]:
        return sorted(terms, key=lambda term: term is not presenting)[:count]

    return [
        row._replace(symptoms=first(row.symptoms, symptoms), signs=first(row.signs, signs))
        for row in rows
    ]


def _fits(rows: list[Disease]) -> bool:
    """Whether a question and an instruction will still fit 512 tokens, with no tokenizer to ask.

    The weights, in hundredths of a token, are a least-squares fit to the cased DistilBERT's counts.
    """
    text = str(Table.of_diagnoses(row.diagnosis() for row in rows))
    breaks, latinate = len(re.findall("[^a-z ]", text)), len(re.findall("[ahoy]", text))
    return 17 * len(text) + 76 * breaks + 45 * latinate - 24 * text.count(" ") <= 100 * MOST_TOKENS


def long_tables(parts: Parts) -> Parts:
    """Tables of 50 rows, each a different draw of whole differentials from one part."""

    def draw(drafts: list[TableDraft], number: int) -> TableDraft:
        mixed = sorted(drafts, key=lambda draft: lot("long", str(number), draft.rows[0].id))
        rows = distinct(row for draft in mixed for row in draft.rows)
        return TableDraft([], list(islice(rows, LONG_ROWS)))

    return {
        part: [draw(parts[part], number) for number in range(count)]
        for part, count in LONG_TABLES.items()
    }


def negation_tables(
    diseases: Sequence[Disease], possible: Mapping[str, set[Usable]]
) -> Iterator[TableDraft]:
    """Tables of one row with four symptoms, and four rows that each lack a different one."""
    pool = [row for row in diseases if len(row.symptoms) >= 4 and len(row.signs) >= 2]
    holders = defaultdict(set)
    for at, row in enumerate(pool):
        for term in row.symptoms:
            holders[term].add(at)
    free = set(range(len(pool)))

    def lacks(row: Disease, term: Usable) -> bool:
        """By all that the source says of the disease, and not only by what the row will show."""
        return not (
            contains(row.name, term.label)
            or term in possible[row.id]
            or any(map(term.related, row.symptoms + row.signs))
        )

    def members_for(rival: int, core: Sequence[Usable]) -> list[int]:
        members = [rival]
        for missing in core:
            others = free.intersection(*(holders[term] for term in core if term is not missing))
            for at in sorted(others - holders[missing]):
                if lacks(pool[at], missing) and not pool[at].confusable(pool[m] for m in members):
                    members.append(at)
                    break
            else:
                return []
        return members

    for rival, disease in enumerate(pool):
        if rival not in free:
            continue
        # A symptom with no trait suits the wording of every task, so such symptoms go first.
        rarest = sorted(disease.symptoms[:10], key=lambda t: (len(t.traits), len(holders[t])))
        for core in combinations(rarest, 4):
            if members := members_for(rival, core):
                free.difference_update(members)
                yield TableDraft(list(core), [_around(pool[at], core) for at in members])
                break


def _around(row: Disease, core: Sequence[Usable]) -> Disease:
    symptoms = sorted(row.symptoms, key=lambda term: term not in core)
    return row._replace(symptoms=symptoms[: len(core)], signs=row.signs[:2])
