"""Metrics that compare a prediction's text with the answer's."""

import re
from collections import Counter
from decimal import Decimal
from functools import lru_cache

from tabqa_bench import ITEM_SEPARATOR, AnswerKind, normalize

# A trailing plus or minus belongs to its word: "CD4+" is not "CD4-".
_WORD = re.compile(r"\w+(?:\+|-(?!\w))?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+|(?=\.))(?:\.[0-9]+)?")


def exact_match(prediction: str, answers: tuple[str, ...], kind: AnswerKind = "text") -> float:
    """The prediction is an answer, apart from case, spacing, quotes and a final stop."""
    return float(_meaning(prediction, kind) in (_meaning(answer, kind) for answer in answers))


def f1(prediction: str, answers: tuple[str, ...], kind: AnswerKind = "text") -> float:
    """The F1 of the words, or of a list's items, that are shared with the closest answer."""
    if exact_match(prediction, answers, kind):
        return 1.0
    if kind in ("number", "label"):
        return 0.0  # no part of a wrong one is right
    parts = _items if kind == "list" else words
    predicted = Counter(parts(prediction))
    return max(
        2 * (predicted & right).total() / (predicted.total() + right.total() or 1)
        for right in map(Counter, map(parts, answers))
    )


@lru_cache(maxsize=1 << 14)
def words(text: str) -> tuple[str, ...]:
    """As exact match would compare them."""
    return tuple(word for part in text.split() for word in _WORD.findall(normalize(part)))


def _items(text: str) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(normalize, text.split(ITEM_SEPARATOR)))))


def _meaning(text: str, kind: AnswerKind) -> object:
    """A list's items may come in any order, and a number in any spelling."""
    if kind == "list":
        return _items(text)
    plain = normalize(text)
    if kind == "number" and _NUMBER.fullmatch(plain):
        return Decimal(plain.replace(",", ""))
    return plain
