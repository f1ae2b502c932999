"""The family that asks which findings would best tell the remaining candidates apart."""

from collections.abc import Mapping
from functools import reduce
from heapq import nlargest
from itertools import islice

from tabqa_bench import ITEM_SEPARATOR
from tabqa_tasks.diagnosis.reason.family import BY_THE_TABLE, ONLY_AS_LISTED, FamilyTask, Problem
from tabqa_tasks.diagnosis.reason.panels import best_panels, divided, greedy_panel, pairs_told_apart
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, positions
from tabqa_tasks.diagnosis.reason.wording import series
from tabqa_tasks.diagnosis.sampling import shuffled

CONTENDERS = 25
"""Only so many findings are followed while candidates are dropped, which saves most of the time."""
NEARLY_AS_GOOD = 0.99
SHORT_LIST = 12
"""An answer of several findings is not all among so many of those that are best on their own."""


class WorkupTask(FamilyTask):
    """Name the findings that would best tell the remaining candidates apart."""

    family = "workup"
    prompt = (
        f"{BY_THE_TABLE} A finding tells two candidates apart if just one of them has it. "
        "Report as many findings as are asked for: those that between them tell the most pairs of "
        "candidates apart, not counting pairs that a finding already being checked tells apart. "
        'Answer with them as the table has them, joined with "|".'
    )
    paraphrase = (
        f"{ONLY_AS_LISTED} A pair of candidates is separated by a finding that one has and the "
        "other lacks. Set aside the pairs that are separated by any finding being checked already. "
        "Which set of findings, of the size asked for, separates the most of the other pairs? "
        'Copy them from the table, and put "|" between them.'
    )
    kind = "list"
    wordings = (
        "These remain: {candidates}.{pending} Which {wanted} would best tell them apart?",
        "My differential is down to: {candidates}.{pending} Which {wanted} should I look for?",
        "I cannot decide among these: {candidates}.{pending} Which {wanted} would help the most?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        vocabulary, shape = picker.vocabulary, self.level.workup
        pending = picker.pick_from_table(shape.pending, shape.least_holders)
        if len(pending) < shape.pending:
            return None
        candidates = self._candidates(pending, picker)
        alike, holders = _alike(vocabulary, candidates, pending), vocabulary.holders
        (pairs, best), *others = best_panels(alike, holders, shape.wanted, 2 + shape.runners_up)
        if pairs == others[0][0] or not all(map(picker.accept, best)):
            return None
        if shape.runners_up and others[shape.runners_up - 1][0] < NEARLY_AS_GOOD * pairs:
            return None
        if shape.wanted > 1 and _is_easily_found(set(best), alike, holders):
            return None
        # Few findings are in half of the rows, so a plain tally would often find the best.
        for rows in (vocabulary.all_rows, candidates, candidates & ~vocabulary.with_any(pending)):
            tally = {label: (holders[label] & rows).bit_count() for label in holders}
            rarest = min(tally[label] for label in best)
            if sum(count >= rarest for count in tally.values()) < len(best) + shape.rivals:
                return None
        fields = {
            "candidates": "; ".join(shuffled(vocabulary.names_of(candidates), picker.rng)),
            "pending": f" I am already checking for {series(pending, 'and')}." if pending else "",
            "wanted": "one finding" if shape.wanted == 1 else f"{shape.wanted} findings together",
        }
        return Problem(fields, ITEM_SEPARATOR.join(sorted(best)), candidates)

    def _candidates(self, pending: list[str], picker: FindingPicker) -> int:
        """Drop rows that have the best finding so far, so that it ends as a close race."""
        vocabulary, shape = picker.vocabulary, self.level.workup
        if not shape.runners_up:
            mixed = shuffled(range(len(vocabulary.names)), picker.rng)
            return sum(1 << row for row in islice(mixed, shape.candidates))
        candidates = vocabulary.all_rows
        pairs = _pairs_added(vocabulary, candidates, pending, list(vocabulary.holders))
        contenders = nlargest(CONTENDERS, pairs, key=pairs.__getitem__)
        while candidates.bit_count() > shape.candidates:
            pairs = _pairs_added(vocabulary, candidates, pending, contenders)
            leading = vocabulary.holders[max(pairs, key=pairs.__getitem__)]
            candidates ^= 1 << next(shuffled(positions(candidates & leading), picker.rng))
        return candidates


def _is_easily_found(best: set[str], alike: list[int], holders: Mapping[str, int]) -> bool:
    alone = pairs_told_apart(alike, holders, holders)
    if best <= set(nlargest(SHORT_LIST, alone, key=alone.__getitem__)):
        return True
    return greedy_panel(alike, holders, len(best)) == best


def _alike(vocabulary: Vocabulary, candidates: int, pending: list[str]) -> list[int]:
    """The sets of candidates that no pending finding tells apart."""
    return reduce(divided, (vocabulary.holders[label] for label in pending), [candidates])


def _pairs_added(
    vocabulary: Vocabulary, candidates: int, pending: list[str], labels: list[str]
) -> dict[str, int]:
    return pairs_told_apart(_alike(vocabulary, candidates, pending), vocabulary.holders, labels)
