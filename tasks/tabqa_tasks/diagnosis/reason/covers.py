"""An exhaustive search for the sets of rows that have some findings between them."""

import math
from collections.abc import Iterable, Iterator, Mapping

ROUNDING = 1e-9


def covers(explained: Mapping[int, int], wanted: int, most: int) -> Iterator[int]:
    """Sets of at most `most` rows that have every finding `wanted`, including every minimal one.

    `explained` has the findings of each row, one bit each. The search is fastest if the lowest
    bits are those of the rarest findings.
    """
    if not wanted:
        yield 0
        return
    untried, rarest = dict(explained), wanted & -wanted
    for row in [row for row, found in explained.items() if found & rarest]:
        # Once a row has been tried, so has every set with it.
        left = wanted & ~untried.pop(row)
        if _can_cover(untried.values(), left, most - 1):
            for others in covers(untried, left, most - 1):
                yield others | 1 << row


def _can_cover(rows: Iterable[int], wanted: int, most: int) -> bool:
    """Much faster than listing the sets, since any of several alike rows will do."""
    if not (wanted and most):
        return not wanted
    if most == 1:
        return wanted in map(wanted.__and__, rows)
    shares = sorted(set(map(wanted.__and__, rows)), key=int.bit_count, reverse=True)
    if _fewest_rows(shares, wanted) > most + ROUNDING:
        return False
    # A row is of no use if even the best of the others could not make up the rest.
    least = max(1, wanted.bit_count() - sum(map(int.bit_count, shares[: most - 1])))
    useful = [share for share in shares if share.bit_count() >= least]
    rarest = wanted & -wanted
    tried: list[int] = []
    for share in [share for share in useful if share & rarest]:
        useful.remove(share)
        if all(share & ~earlier for earlier in tried):  # or one of those would have done as well
            if _can_cover(useful, wanted & ~share, most - 1):
                return True
            tried.append(share)
    return False


def _fewest_rows(shares: Iterable[int], wanted: int) -> float:
    """A lower bound, given what each row has of `wanted`, the largest share first.

    A finding takes up at least 1/n of a row, if no row that has it has more than n.
    """
    rows = 0.0
    for share in shares:
        if new := share & wanted:
            rows += new.bit_count() / share.bit_count()
            wanted ^= new
            if not wanted:
                return rows
    return math.inf
