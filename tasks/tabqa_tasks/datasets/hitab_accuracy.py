"""The scoring rules of HiTab (Cheng et al., 2022)."""

import re

from tabqa_bench import ITEM_SEPARATOR

# A change to this one needs the revisions of both metrics raised.
from tabqa_tasks.datasets.wtq_accuracy import plain_text

_TOLERANCE = 1e-5


def hitab_accuracy(prediction: str, answers: tuple[str, ...]) -> float:
    """The official HiTab accuracy: the same numbers and texts, in the same order."""
    said = _values(prediction)
    return float(
        any(
            len(said) == len(right) and all(map(_is_same, said, right))
            for right in map(_values, answers)
        )
    )


hitab_accuracy.suite_only = True  # type: ignore[attr-defined]
hitab_accuracy.revision = "1"  # type: ignore[attr-defined]


def _values(text: str) -> list[float | str]:
    return [_value(item.strip().lower()) for item in text.split(ITEM_SEPARATOR)]


def _value(item: str) -> float | str:
    """Neither brackets nor a per cent sign change a number, and a currency sign makes it text."""
    try:
        return float(re.sub(r"^\(|[%)]$|,", "", item))
    except ValueError:
        return plain_text(item)


def _is_same(said: float | str, right: float | str) -> bool:
    if isinstance(said, float) and isinstance(right, float):
        return abs(said - right) < _TOLERANCE
    return said == right
