"""Diagnostic criteria: drawing some, and finding the rows that meet them."""

from dataclasses import dataclass, field

from tabqa_tasks.diagnosis.reason.levels import ConditionShape, Quota
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, positions
from tabqa_tasks.diagnosis.sampling import shuffled


@dataclass
class Condition:
    """A row fits if it reaches a quota, has no forbidden finding, and has so many mimics."""

    major: list[str]
    minor: list[str]
    quotas: tuple[Quota, ...]
    forbidden: list[str] = field(default_factory=list)
    mimics: range | None = None

    def rows(self, vocabulary: Vocabulary) -> int:
        rows = 0
        for quota in self.quotas:
            with_major = vocabulary.with_at_least(quota.major, self.major)
            rows |= with_major & vocabulary.with_at_least(quota.minor, self.minor)
        rows &= ~vocabulary.with_any(self.forbidden)
        if self.mimics:
            rows &= vocabulary.with_mimics(self.mimics)
        return rows


def draw_criteria(shape: ConditionShape, picker: FindingPicker) -> Condition | None:
    """A condition that does not yet ask for mimics."""
    major = picker.pick_from_table(shape.major, shape.least_holders)
    minor = picker.pick_from_table(shape.minor, shape.least_holders)
    condition = Condition(major, minor, shape.quotas)
    # These come from the rows that have come so far, so that each changes the result.
    condition.forbidden = _findings_of(condition.rows(picker.vocabulary), shape.forbidden, picker)
    if len(picker.named) < shape.major + shape.minor + shape.forbidden:
        return None
    return condition if condition.rows(picker.vocabulary).bit_count() in shape.meeting else None


def forbid_all_but(kept: int, condition: Condition, picker: FindingPicker) -> bool:
    """Forbid findings until only the rows `kept` fit, and say whether that could be done."""
    rivals = condition.rows(picker.vocabulary) & ~kept
    condition.forbidden += _findings_of(rivals, rivals.bit_count(), picker, sparing=kept)
    return condition.rows(picker.vocabulary) == kept


def _findings_of(rows: int, most: int, picker: FindingPicker, sparing: int = 0) -> list[str]:
    """Findings of the rows, each from a row that has none of those before it."""
    found: list[str] = []
    reached = 0
    for row in shuffled(positions(rows), picker.rng):
        if len(found) == most:
            break
        if not reached >> row & 1 and (label := picker.pick(row, sparing, favour_common=False)):
            found.append(label)
            reached |= picker.vocabulary.holders[label]
    return found
