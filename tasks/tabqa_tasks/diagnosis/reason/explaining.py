"""The family that asks which diseases together explain a set of findings."""

from collections import defaultdict
from itertools import islice

from tabqa_bench import ITEM_SEPARATOR
from tabqa_tasks.diagnosis.reason.covers import covers
from tabqa_tasks.diagnosis.reason.family import (
    AS_A_LIST,
    BY_THE_TABLE,
    GIVE_A_LIST,
    ONLY_AS_LISTED,
    FamilyTask,
    Problem,
)
from tabqa_tasks.diagnosis.reason.levels import CoverShape
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, positions
from tabqa_tasks.diagnosis.reason.wording import series
from tabqa_tasks.diagnosis.sampling import shuffled


class ExplainTask(FamilyTask):
    """Name the only set of so many diseases that together have all of the findings."""

    family = "explain"
    kind = "list"
    prompt = (
        f"{BY_THE_TABLE} Report the only set of that many diseases in which every finding named "
        f"belongs to at least one disease. {AS_A_LIST}"
    )
    paraphrase = (
        f"{ONLY_AS_LISTED} Just one set of the size asked for has all of the findings between "
        f"its diseases. Find that set. {GIVE_A_LIST}"
    )
    wordings = (
        "Among {count} patients on my ward, I have noted {findings}. "
        "Which {count} diseases together explain all of this?",
        "The pooled notes of today's clinic record {findings}. "
        "Which {count} diagnoses would account for every finding?",
        "A case series reports {findings}. Which {count} diseases cover all of these between them?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        shape = self.level.explain
        puzzle = _Puzzle(shape, picker)
        if not puzzle.complete():
            return None
        fields = {
            "count": str(shape.diseases),
            "findings": series(list(shuffled(picker.named, picker.rng)), "and"),
        }
        return Problem(fields, ITEM_SEPARATOR.join(picker.vocabulary.names_of(puzzle.solution)))


class _Puzzle:
    """Random rows are the solution, and their findings are named until no other set would do."""

    def __init__(self, shape: CoverShape, picker: FindingPicker) -> None:
        self.shape = shape
        self.picker = picker
        self.vocabulary = picker.vocabulary
        mixed = shuffled(range(len(self.vocabulary.names)), picker.rng)
        self.shares = dict.fromkeys(islice(mixed, shape.diseases), 0)
        """For each row of the solution, how many of the findings named it has."""
        self.solution = sum(1 << row for row in self.shares)

    def complete(self) -> bool:
        """Whether it came out with one solution that does not stand out."""
        while len(self.picker.named) < self.shape.findings.start:
            if not self._name_a_finding(lacked_by=0):
                return False
        while rival := self._rival():
            if not self._name_a_finding(lacked_by=rival):
                return False
        return self._is_hidden()

    def _name_a_finding(self, lacked_by: int) -> bool:
        """It belongs to just one row of the solution, and the rows get even shares."""
        if len(self.picker.named) + 1 == self.shape.findings.stop:
            return False
        for row in sorted(self.shares, key=self.shares.__getitem__):
            sparing = lacked_by | self.solution & ~(1 << row)
            if self.picker.pick(row, sparing, self.shape.least_holders, favour_common=False):
                self.shares[row] += 1
                return True
        return False

    def _rival(self) -> int:
        """Another set, of as many rows or fewer, that has every finding. Empty if there is none."""
        everything = (1 << len(self.picker.named)) - 1
        found = covers(self._explained(), everything, self.shape.diseases)
        return next((rows for rows in found if rows != self.solution), 0)

    def _is_hidden(self) -> bool:
        others = [
            found.bit_count() for row, found in self._explained().items() if row not in self.shares
        ]
        if self.shape.beats_greedy and max(others) <= max(self.shares.values()):
            return False
        average = len(self.picker.named) // self.shape.diseases
        return sum(size >= average for size in others) >= self.shape.decoys

    def _explained(self) -> dict[int, int]:
        """By row, a bit for each finding named, from the rarest up."""
        explained: dict[int, int] = defaultdict(int)
        holders = (self.vocabulary.holders[label] for label in self.picker.named)
        for bit, rows in enumerate(sorted(holders, key=int.bit_count)):
            for row in positions(rows):
                explained[row] |= 1 << bit
        return dict(sorted(explained.items(), key=lambda item: -item[1].bit_count()))
