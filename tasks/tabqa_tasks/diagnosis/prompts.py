"""The paper's prompts, and paraphrases of them. Letters follow the order of mention."""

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


def wordings(roles: Sequence[str]) -> list[str]:
    """The paper's wording first. A role is `symptom`, `negated` (a symptom) or `sign`."""
    symptom_roles = [role for role in roles if role != "sign"]
    lettered = list(zip(symptom_roles, ascii_uppercase, strict=False))
    affirmed = [f"symptom {letter}" for role, letter in lettered if role == "symptom"]
    negated = [f"symptom {letter}" for role, letter in lettered if role == "negated"]
    signs = [f"sign {letter}" for letter in ascii_uppercase[: roles.count("sign")]]

    def worded(style: _Style) -> str:
        clauses = [style.one.format(names=sign, kind="sign") for sign in signs]
        if affirmed:
            clause = style.one if len(affirmed) == 1 else style.several
            clauses.insert(0, clause.format(names=listed(affirmed), kind="symptom"))
        exceptions = "".join(f", but {style.negated.format(names=name)}" for name in negated)
        return style.frame.format(", and ".join(clauses) + exceptions)

    return list(map(worded, _STYLES))


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]
