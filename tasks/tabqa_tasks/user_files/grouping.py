"""Dividing many diagnoses into small tables whose rows share findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from tabqa_bench import Diagnosis

FEWEST_ROWS, USUAL_ROWS, MOST_ROWS = 4, 5, 7


def group_by_shared_findings(rows: Sequence[Diagnosis]) -> list[list[Diagnosis]]:
    """Put every row in one group, of 4 to 7 rows unless there are fewer than 4 in all."""
    groups = [members for _, members in differentials(rows)]
    grouped = {at for members in groups for at in members}
    rest = [at for at in range(len(rows)) if at not in grouped]
    # Too few of these share a finding to fill a table, but those that do can be neighbours.
    paired = [rest[at] for _, members in _sharing([rows[at] for at in rest], [2]) for at in members]
    rest = list(dict.fromkeys(paired + rest))
    if groups and 0 < len(rest) < FEWEST_ROWS:
        rest = groups.pop() + rest
    return [[rows[at] for at in sorted(members)] for members in groups + _cut(rest)]


def differentials(rows: Sequence[Diagnosis]) -> Iterator[tuple[str, list[int]]]:
    """Yield a case-folded finding and the positions of 4 to 7 rows that have it, no row twice."""
    for finding, members in _sharing(rows, [USUAL_ROWS, FEWEST_ROWS]):
        for group in _cut(members):
            yield finding, group


def _sharing(rows: Sequence[Diagnosis], sizes: list[int]) -> Iterator[tuple[str, list[int]]]:
    """In one pass for each size, the findings that at least so many rows not yet taken have."""
    holders = defaultdict(list)
    for at, row in enumerate(rows):
        for finding in dict.fromkeys(map(str.casefold, row.symptoms + row.signs)):
            holders[finding].append(at)
    shared = [finding for finding, members in holders.items() if len(members) >= min(sizes)]
    # Rare findings go first: rows that share one are the most alike.
    shared.sort(key=lambda finding: (len(holders[finding]), finding))
    free = [True] * len(rows)
    for fewest, finding in product(sizes, shared):
        members = [at for at in holders[finding] if free[at]]
        if len(members) >= fewest:
            for at in members:
                free[at] = False
            yield finding, members


def _cut(members: list[int]) -> list[list[int]]:
    total = len(members)
    parts = max(-(-total // MOST_ROWS), total // USUAL_ROWS)
    return [members[total * part // parts : total * (part + 1) // parts] for part in range(parts)]
