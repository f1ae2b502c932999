"""Conditions over findings: drawing one, and finding the rows that fit it."""

from dataclasses import dataclass, field

from tabqa_tasks.diagnosis.reason.levels import ConditionShape
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, positions
from tabqa_tasks.diagnosis.sampling import shuffled


@dataclass
class Criterion:
    """A row meets it by having a finding from every group, and none that is absent."""

    groups: list[list[str]] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)

    def rows(self, vocabulary: Vocabulary) -> int:
        rows = vocabulary.all_rows & ~vocabulary.with_any(self.absent)
        for group in self.groups:
            rows &= vocabulary.with_any(group)
        return rows


@dataclass
class Condition:
    """A row fits if it meets a criterion, and has either no excluded finding or an exception."""

    criteria: list[Criterion] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)

    def rows(self, vocabulary: Vocabulary) -> int:
        rows = 0
        for criterion in self.criteria:
            rows |= criterion.rows(vocabulary)
        return rows & ~(vocabulary.with_any(self.excluded) & ~vocabulary.with_any(self.exceptions))


def draw_condition(shape: ConditionShape, picker: FindingPicker) -> Condition | None:
    """Each part is drawn from the rows that have come that far, so that it changes the result."""
    vocabulary, condition = picker.vocabulary, Condition()
    for _ in range(shape.criteria):
        criterion = Criterion()
        for width in shape.widths:
            group = _findings_of(criterion.rows(vocabulary), width, picker)
            if len(group) < width:
                return None
            criterion.groups.append(group)
        criterion.absent = _findings_of(criterion.rows(vocabulary), shape.absent, picker)
        if len(criterion.absent) < shape.absent or not criterion.rows(vocabulary):
            return None
        condition.criteria.append(criterion)
    # The first criterion had the pick of the common findings, and so has the most rows.
    condition.criteria = list(shuffled(condition.criteria, picker.rng))
    meeting = condition.rows(vocabulary)
    condition.excluded = _findings_of(meeting, shape.excluded, picker)
    left_out = meeting & ~condition.rows(vocabulary)
    condition.exceptions = _findings_of(left_out, shape.exceptions, picker)
    if len(condition.exceptions) < shape.exceptions:
        return None
    return condition if condition.rows(vocabulary).bit_count() in shape.fitting else None


def narrow(condition: Condition, kept: int, picker: FindingPicker) -> bool:
    """Forbid findings until only the rows `kept` fit, and say whether that could be done."""
    vocabulary = picker.vocabulary
    for criterion in condition.criteria:
        rivals = criterion.rows(vocabulary) & ~kept
        criterion.absent += _findings_of(rivals, rivals.bit_count(), picker, sparing=kept)
        # A rival may have no finding left to name, but one that another criterion names will do.
        own = {label for group in criterion.groups for label in group}
        rivals &= criterion.rows(vocabulary)
        for label in picker.named:
            holders = vocabulary.holders[label]
            if holders & rivals and not holders & kept and label not in own:
                criterion.absent.append(label)
                rivals &= ~holders
        if rivals:
            return False
    return True


def _findings_of(rows: int, most: int, picker: FindingPicker, sparing: int = 0) -> list[str]:
    """Findings of the rows, each from a row that has none of those before it."""
    found: list[str] = []
    reached = 0
    for row in shuffled(positions(rows), picker.rng):
        if len(found) == most:
            break
        if not reached >> row & 1 and (label := picker.pick(row, sparing)):
            found.append(label)
            reached |= picker.vocabulary.holders[label]
    return found
