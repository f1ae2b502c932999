"""Putting lists and conditions into English in which the scope of every word is plain."""

from collections.abc import Sequence

from tabqa_tasks.diagnosis.reason.conditions import Condition, Criterion
from tabqa_tasks.diagnosis.speech import natural_case


def series(labels: Sequence[str], conjunction: str) -> str:
    """Such as "fever, cough and headache"."""
    *others, last = map(natural_case, labels)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def described(condition: Condition) -> str:
    """What follows "a disease with", up to and including the last full stop."""
    first, *others = map(_criterion, condition.criteria)
    text = f"{first}."
    if others:
        numbered = (f"({number}) {each}" for number, each in enumerate([first, *others], 1))
        text = f"at least one of these presentations: {'; '.join(numbered)}."
    if condition.excluded:
        text += f" Leave out those with {_any_of(condition.excluded)}"
        if condition.exceptions:
            text += f", unless they also have {_any_of(condition.exceptions)}"
        text += "."
    return text


def _criterion(criterion: Criterion) -> str:
    present = ", together with ".join(map(_any_of, criterion.groups))
    return f"{present}, but {_none_of(criterion.absent)}" if criterion.absent else present


def _any_of(labels: Sequence[str]) -> str:
    opening = {1: "", 2: "either "}.get(len(labels), "any of ")
    return opening + series(labels, "or")


def _none_of(labels: Sequence[str]) -> str:
    if len(labels) == 2:
        return f"neither {series(labels, 'nor')}"
    opening = "not " if len(labels) == 1 else "none of "
    return opening + series(labels, "or")
