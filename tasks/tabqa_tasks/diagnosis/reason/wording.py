"""Putting lists and conditions into English in which the scope of every word is plain."""

from collections.abc import Sequence

from tabqa_tasks.diagnosis.prompts import listed
from tabqa_tasks.diagnosis.reason.conditions import Condition
from tabqa_tasks.diagnosis.reason.levels import Quota
from tabqa_tasks.diagnosis.reason.vocabulary import SHARED_BY_A_MIMIC
from tabqa_tasks.diagnosis.speech import natural_case


def series(labels: Sequence[str], conjunction: str) -> str:
    """Findings, as in "fever, cough and headache"."""
    return listed(list(map(natural_case, labels)), conjunction)


def described(condition: Condition) -> str:
    """What follows "a disease with", up to and including the last full stop."""
    if condition.minor:
        sentences = [
            ", or with ".join(map(_quota, condition.quotas)),
            f"The major findings are {series(condition.major, 'and')}",
            f"The minor findings are {series(condition.minor, 'and')}",
        ]
        if condition.forbidden:
            sentences.append(f"A disease is ruled out by {_any_of(condition.forbidden)}")
    else:
        denied = f", but {_none_of(condition.forbidden)}" if condition.forbidden else ""
        sentences = [f"at least one of {series(condition.major, 'and')}{denied}"]
    if condition.mimics:
        sentences.append(
            f"To qualify, a disease must also have from {condition.mimics[0]} to "
            f"{condition.mimics[-1]} mimics, inclusive: other diseases, anywhere in the table, "
            f"that each share at least {SHARED_BY_A_MIMIC} findings with it, counting all the "
            "findings in their rows"
        )
    return f"{'. '.join(sentences)}."


def _quota(quota: Quota) -> str:
    if quota.minor:
        return f"at least {quota.major} major and at least {quota.minor} minor findings"
    return f"at least {quota.major} major findings"


def _any_of(labels: Sequence[str]) -> str:
    opening = {1: "", 2: "either "}.get(len(labels), "any of ")
    return opening + series(labels, "or")


def _none_of(labels: Sequence[str]) -> str:
    if len(labels) == 2:
        return f"neither {series(labels, 'nor')}"
    opening = "not " if len(labels) == 1 else "none of "
    return opening + series(labels, "or")
