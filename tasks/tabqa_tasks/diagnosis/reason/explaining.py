"""The family that asks which diseases together explain a set of findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from tabqa_bench import ITEM_SEPARATOR
from tabqa_tasks.diagnosis.reason.family import AS_A_LIST, BY_THE_TABLE, FamilyTask, Problem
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
    wordings = (
        "Among {count} patients on my ward, I have noted {findings}. "
        "Which {count} diseases together explain all of this?",
        "The pooled notes of today's clinic record {findings}. "
        "Which {count} diagnoses would account for every finding?",
        "A case series reports {findings}. Which {count} diseases cover all of these between them?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        shape = self.level.cover
        puzzle = _Puzzle(shape, picker)
        if shape.beats_greedy and not puzzle.start_from_a_lure():
            return None
        if not puzzle.complete():
            return None
        fields = {
            "count": str(shape.diseases),
            "findings": series(list(shuffled(picker.named, picker.rng)), "and"),
        }
        return Problem(fields, ITEM_SEPARATOR.join(picker.vocabulary.names_of(puzzle.solution)))


class _Puzzle:
    """A solution, built row by row. Each row has findings that no other row of it has."""

    def __init__(self, shape: CoverShape, picker: FindingPicker) -> None:
        self.shape = shape
        self.picker = picker
        self.vocabulary = picker.vocabulary
        self.solution = 0

    def start_from_a_lure(self) -> bool:
        """Let one row explain more than any row of the solution, so that greedy always takes it."""
        lure = next(self._in_random_order(self.vocabulary.all_rows))
        for _ in range(self.shape.findings_each + 1):
            untouched = ~self.vocabulary.with_any(self.picker.named) & ~(1 << lure)
            if not (shared := self._pick(lure)):
                return False
            row = next(self._in_random_order(self.vocabulary.holders[shared] & untouched), None)
            if row is None or not self._pick_several(row, self.shape.findings_each - 1):
                return False
            self.solution |= 1 << row
        return self._is_sound(self.solution)

    def complete(self) -> bool:
        """Add rows that keep the puzzle sound. Whole puzzles drawn at random hardly ever are."""
        named = self.picker.named
        for row in self._in_random_order(self.vocabulary.all_rows):
            if self.solution.bit_count() == self.shape.diseases:
                break
            if self.vocabulary.with_any(named) >> row & 1:
                continue
            before, larger = len(named), self.solution | 1 << row
            if self._pick_several(row, self.shape.findings_each) and self._is_sound(larger):
                self.solution = larger
            else:
                del named[before:]
        return self.solution.bit_count() == self.shape.diseases

    def _is_sound(self, solution: int) -> bool:
        """Whether it has its share of the decoys, and no other set of as many rows would do."""
        explained: dict[int, int] = defaultdict(int)  # by row, a bit for each finding named
        for bit, label in enumerate(self.picker.named):
            for row in positions(self.vocabulary.holders[label]):
                explained[row] |= 1 << bit
        shape, size = self.shape, solution.bit_count()
        strong = sum(found.bit_count() >= shape.findings_each for found in explained.values())
        # Decoys need two of the findings, so most of them come with the last rows.
        if strong - size < shape.decoys * (size / shape.diseases) ** 2:
            return False
        everything = (1 << len(self.picker.named)) - 1
        return len(list(islice(_covers(explained.values(), everything, size), 2))) == 1

    def _pick(self, row: int) -> str | None:
        return self.picker.pick(row, self.solution, self.shape.least_holders)

    def _pick_several(self, row: int, count: int) -> bool:
        return all(self._pick(row) for _ in range(count))

    def _in_random_order(self, rows: int) -> Iterator[int]:
        return shuffled(positions(rows), self.picker.rng)


def _covers(explained: Iterable[int], wanted: int, most: int) -> Iterator[tuple[int, ...]]:
    """The ways to share out the findings `wanted` among at most `most` rows."""
    if not wanted:
        yield ()
        return
    # Some row has each finding, so the rows that explain just one need not be told apart.
    shares = [found & wanted for found in explained if (found & wanted).bit_count() > 1]
    if _fewest_rows(shares, wanted) > most:
        return
    last = 1 << wanted.bit_length() - 1
    for share in [*shares, last]:
        if share & last:
            for rest in _covers(shares, wanted & ~share, most - 1):
                yield (share, *rest)


def _fewest_rows(shares: list[int], wanted: int) -> float:
    """A lower bound: a finding takes up at least its part of the largest share that has it."""
    rows = -1e-9  # so that rounding cannot raise the bound
    for share in sorted(shares, key=int.bit_count, reverse=True):
        rows += (share & wanted).bit_count() / share.bit_count()
        wanted &= ~share
    return rows + wanted.bit_count()
