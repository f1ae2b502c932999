"""The family that asks which finding would best tell the remaining candidates apart."""

from itertools import islice

from tabqa_tasks.diagnosis.reason.family import BY_THE_TABLE, FamilyTask, Problem
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, positions
from tabqa_tasks.diagnosis.reason.wording import series
from tabqa_tasks.diagnosis.sampling import shuffled


class WorkupTask(FamilyTask):
    """Name the finding that would best tell the remaining candidates apart."""

    family = "workup"
    prompt = (
        f"{BY_THE_TABLE} A finding tells two candidates apart if just one of them has it. "
        "Report the finding that tells the most pairs of candidates apart, not counting pairs "
        "that a finding already being checked tells apart. "
        "Answer with that one finding, as the table has it."
    )
    wordings = (
        "These candidates remain: {candidates}.{pending} Which finding would best tell them apart?",
        "My differential is down to these: {candidates}.{pending} What should I look for next?",
        "I cannot decide among these: {candidates}.{pending} Which finding would help the most?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        vocabulary, shape = picker.vocabulary, self.level.workup
        for row in shuffled(range(len(vocabulary.names)), picker.rng):
            if len(picker.named) == shape.pending:
                break
            picker.pick(row, least_holders=shape.least_holders)
        pending = list(picker.named)
        if len(pending) < shape.pending:
            return None
        candidates = self._candidates(pending, picker)
        pairs = _pairs_told_apart(vocabulary, candidates, pending)
        best, second, *_ = sorted(pairs, key=pairs.__getitem__, reverse=True)
        if pairs[best] == pairs[second] or not picker.accept(best):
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
        """Each pending finding gets a share of them, so that it changes which pairs count."""
        vocabulary, size = picker.vocabulary, self.level.workup.candidates
        candidates = 0
        for label in pending:
            holders = shuffled(positions(vocabulary.holders[label]), picker.rng)
            for row in islice(holders, size // (len(pending) + 1)):
                candidates |= 1 << row
        for row in shuffled(range(len(vocabulary.names)), picker.rng):
            if candidates.bit_count() == size:
                break
            candidates |= 1 << row
        return candidates


def _pairs_told_apart(
    vocabulary: Vocabulary, candidates: int, pending: list[str]
) -> dict[str, int]:
    """For each other finding of a candidate, the pairs that it adds to those of `pending`."""
    alike = [candidates]
    for label in pending:
        holders = vocabulary.holders[label]
        alike = [part for rows in alike for part in (rows & holders, rows & ~holders) if part]
    pairs: dict[str, int] = {}
    for rows in alike:
        for row in positions(rows):
            for label in vocabulary.findings[row]:
                if label not in pending:
                    lacking = rows & ~vocabulary.holders[label]
                    pairs[label] = pairs.get(label, 0) + lacking.bit_count()
    return pairs
