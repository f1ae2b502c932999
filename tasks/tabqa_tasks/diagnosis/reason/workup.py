"""The family that asks which finding would best tell the remaining candidates apart."""

from collections.abc import Iterable
from heapq import nlargest
from itertools import islice

from tabqa_tasks.diagnosis.reason.family import BY_THE_TABLE, ONLY_AS_LISTED, FamilyTask, Problem
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, positions
from tabqa_tasks.diagnosis.reason.wording import series
from tabqa_tasks.diagnosis.sampling import shuffled

CONTENDERS = 25
"""Only so many findings are followed while candidates are dropped, which saves most of the time."""
NEARLY_AS_GOOD = 0.93


class WorkupTask(FamilyTask):
    """Name the finding that would best tell the remaining candidates apart."""

    family = "workup"
    prompt = (
        f"{BY_THE_TABLE} A finding tells two candidates apart if just one of them has it. "
        "Report the finding that tells the most pairs of candidates apart, not counting pairs "
        "that a finding already being checked tells apart. "
        "Answer with that one finding, as the table has it."
    )
    paraphrase = (
        f"{ONLY_AS_LISTED} A pair of candidates is separated by a finding that one has and the "
        "other lacks. Set aside the pairs that are separated by any finding being checked already. "
        "Which finding separates the most of the other pairs? Copy it from the table."
    )
    wordings = (
        "These candidates remain: {candidates}.{pending} Which finding would best tell them apart?",
        "My differential is down to these: {candidates}.{pending} What should I look for next?",
        "I cannot decide among these: {candidates}.{pending} Which finding would help the most?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        vocabulary, shape = picker.vocabulary, self.level.workup
        pending = picker.pick_from_table(shape.pending, shape.least_holders)
        if len(pending) < shape.pending:
            return None
        candidates = self._candidates(pending, picker)
        pairs = _pairs_told_apart(vocabulary, candidates, pending, vocabulary.holders)
        best, second = nlargest(2, pairs, key=pairs.__getitem__)
        if pairs[best] == pairs[second] or not picker.accept(best):
            return None
        close = sum(count >= NEARLY_AS_GOOD * pairs[best] for count in pairs.values())
        if close <= shape.runners_up:
            return None
        # Few findings are in half of the rows, so a plain tally would often find the best.
        for rows in (vocabulary.all_rows, candidates, candidates & ~vocabulary.with_any(pending)):
            tally = {label: (vocabulary.holders[label] & rows).bit_count() for label in pairs}
            if sum(count >= tally[best] for count in tally.values()) <= shape.rivals:
                return None
        fields = {
            "candidates": "; ".join(shuffled(vocabulary.names_of(candidates), picker.rng)),
            "pending": f" I am already checking for {series(pending, 'and')}." if pending else "",
        }
        return Problem(fields, best, candidates)

    def _candidates(self, pending: list[str], picker: FindingPicker) -> int:
        """Drop rows that have the best finding so far, so that it ends as a close race."""
        vocabulary, shape = picker.vocabulary, self.level.workup
        if not shape.runners_up:
            mixed = shuffled(range(len(vocabulary.names)), picker.rng)
            return sum(1 << row for row in islice(mixed, shape.candidates))
        candidates = vocabulary.all_rows
        pairs = _pairs_told_apart(vocabulary, candidates, pending, vocabulary.holders)
        contenders = nlargest(CONTENDERS, pairs, key=pairs.__getitem__)
        while candidates.bit_count() > shape.candidates:
            pairs = _pairs_told_apart(vocabulary, candidates, pending, contenders)
            leading = vocabulary.holders[max(pairs, key=pairs.__getitem__)]
            candidates ^= 1 << next(shuffled(positions(candidates & leading), picker.rng))
        return candidates


def _pairs_told_apart(
    vocabulary: Vocabulary, candidates: int, pending: list[str], labels: Iterable[str]
) -> dict[str, int]:
    """For each of the findings, the pairs that it adds to those of `pending`."""
    alike = [candidates]
    for label in pending:
        holders = vocabulary.holders[label]
        alike = [part for rows in alike for part in (rows & holders, rows & ~holders) if part]
    pairs = dict.fromkeys(labels, 0)
    for rows in alike:
        size = rows.bit_count()
        for label in pairs:
            having = (rows & vocabulary.holders[label]).bit_count()
            pairs[label] += having * (size - having)
    return pairs
