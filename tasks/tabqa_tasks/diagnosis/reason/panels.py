"""How many pairs of rows some findings tell apart, and an exact search for the best of them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from heapq import heappush, heappushpop

Panel = tuple[int, tuple[str, ...]]
"""The pairs that some findings tell apart, and those findings."""


def divided(alike: Sequence[int], holders: int) -> list[int]:
    """The sets of rows that are still alike, once one more finding is known."""
    return [part for rows in alike for part in (rows & holders, rows & ~holders) if part]


def pairs_told_apart(
    alike: Sequence[int], holders: Mapping[str, int], labels: Iterable[str]
) -> dict[str, int]:
    """For each of the findings on its own."""
    sized = [(rows, size) for rows in alike if (size := rows.bit_count()) > 1]
    pairs = {}
    for label in labels:
        own, count = holders[label], 0
        for rows, size in sized:
            having = (rows & own).bit_count()
            count += having * (size - having)
        pairs[label] = count
    return pairs


def best_panels(
    alike: Sequence[int], holders: Mapping[str, int], size: int, most: int
) -> list[Panel]:
    """The `most` best sets of `size` findings, the very best first."""
    best: list[Panel] = []

    def extend(panel: Panel, alike: Sequence[int], labels: Sequence[str]) -> None:
        so_far, chosen = panel
        gains = pairs_told_apart(alike, holders, labels)
        ranked, missing = sorted(gains, key=gains.__getitem__, reverse=True), size - len(chosen)
        for at, label in enumerate(ranked):
            # A finding never gains from knowing others, so its gain now is the most that it adds.
            others = sum(gains[other] for other in ranked[at + 1 : at + missing])
            needed = best[0][0] + 1 - so_far if len(best) == most else 0
            if gains[label] + others < needed:
                return
            longer = so_far + gains[label], (*chosen, label)
            if missing == 1:
                (heappushpop if len(best) == most else heappush)(best, longer)
                continue
            beside = sum(gains[other] for other in ranked[at + 1 : at + missing - 1])
            least = needed - gains[label] - beside
            rest = [other for other in ranked[at + 1 :] if gains[other] >= least]
            extend(longer, divided(alike, holders[label]), rest)

    extend((0, ()), alike, list(holders))
    return sorted(best, reverse=True)


def greedy_panel(alike: Sequence[int], holders: Mapping[str, int], size: int) -> set[str]:
    """The best finding, then the best beside it, and so on; then swaps, while they help."""

    def gains_beside(labels: Iterable[str]) -> dict[str, int]:
        still_alike = reduce(divided, (holders[label] for label in labels), alike)
        return pairs_told_apart(still_alike, holders, holders)

    chosen: set[str] = set()
    for _ in range(size):
        gains = gains_beside(chosen)
        chosen.add(max(gains, key=gains.__getitem__))
    while True:
        swaps = []
        for out in chosen:
            gains = gains_beside(chosen - {out})
            better = max(gains, key=gains.__getitem__)
            swaps.append((gains[better] - gains[out], out, better))
        gain, out, better = max(swaps)
        if not gain:
            return chosen
        chosen = chosen - {out} | {better}
