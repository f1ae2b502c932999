"""The prompts of the paper's tasks and of `negation`, with paraphrases."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple


class _Style(NamedTuple):
    frame: str
    one: str
    several: str
    negated: str


_STYLES = (
    _Style(  # the paper's
        "If {}, report corresponding disease.",
        "{names} is in {kind} list",
        "{names} are in {kind} list",
        "{names} is not in symptom list",
    ),
    _Style(
        "Name the diagnosis for which {}.",
        "{names} is among its key {kind}s",
        "{names} are among its key {kind}s",
        "{names} is not among its key symptoms",
    ),
    _Style(
        "Find the row where {}, and give its disease.",
        "the {kind}s include {names}",
        "the {kind}s include {names}",
        "the symptoms do not include {names}",
    ),
)
_NEGATION_FRAMES = (
    "If {} are in symptom list, except the one that is negated, report corresponding disease.",
    "Name the diagnosis for which {} are key symptoms, apart from the negated one.",
    "Find the row that lacks the negated one of {} and has the others, and give its disease.",
)


def negation_prompts(symptoms: int) -> list[str]:
    """None says which symptom is negated, or a model would not need to read the question's cue."""
    return [frame.format(listed(_lettered("symptom", symptoms))) for frame in _NEGATION_FRAMES]


def paper_prompts(symptom_count: int, sign_count: int, negates_another: bool) -> list[str]:
    """The paper's wording first."""
    symptoms, signs = _lettered("symptom", symptom_count + 1), _lettered("sign", sign_count)
    affirmed, negated = symptoms[:-1], symptoms[-1:] if negates_another else []

    def worded(style: _Style) -> str:
        clauses = [style.one.format(names=sign, kind="sign") for sign in signs]
        if affirmed:
            clause = style.one if len(affirmed) == 1 else style.several
            clauses.insert(0, clause.format(names=listed(affirmed), kind="symptom"))
        exceptions = "".join(f", but {style.negated.format(names=name)}" for name in negated)
        return style.frame.format(", and ".join(clauses) + exceptions)

    return list(map(worded, _STYLES))


def _lettered(kind: str, count: int) -> list[str]:
    return [f"{kind} {letter}" for letter in ascii_uppercase[:count]]


def listed(parts: Sequence[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}" if len(parts) > 1 else parts[0]
