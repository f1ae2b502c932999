"""Metrics that compare a prediction's text with the answer's."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain

from tabqa_bench import ITEM_SEPARATOR, AnswerKind, as_number, normalize

# A number keeps its sign and its point. A trailing plus or minus belongs to a word, as in "CD4+".
_WORD = re.compile(
    r"(?<![\w.])-?[$€£¥₹]?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?![\w+])|\w+(?:\+|-(?!\w))?"
)


def exact_match(prediction: str, answers: tuple[str, ...], kind: AnswerKind = "text") -> float:
    """The prediction is an answer, apart from case, typography and the spelling of a number."""
    if kind != "list":
        return float(any(_is_same(prediction, answer, kind) for answer in answers))
    said = _items(prediction)
    return float(
        any(len(said) == len(right) == _shared(said, right) for right in map(_items, answers))
    )


def f1(prediction: str, answers: tuple[str, ...], kind: AnswerKind = "text") -> float:
    """The F1 of the words, or of a list's items, that are shared with the closest answer."""
    if exact_match(prediction, answers, kind):
        return 1.0
    if kind in ("number", "label") or (as_number(prediction) and all(map(as_number, answers))):
        return 0.0  # no part of a wrong one is right
    said = _items(prediction) if kind == "list" else words(prediction)
    scores = []
    for answer in answers:
        right = _items(answer) if kind == "list" else words(answer)
        shared = _shared(said, right) if kind == "list" else _shared_words(said, right)
        scores.append(2 * shared / (len(said) + len(right) or 1))
    return max(scores)


@lru_cache(maxsize=1 << 14)
def words(text: str) -> tuple[str, ...]:
    """As exact match would compare them."""
    return tuple(chain.from_iterable(map(_words_between_spaces, text.split())))


@lru_cache(maxsize=1 << 14)
def _words_between_spaces(part: str) -> tuple[str, ...]:
    found = _WORD.findall(normalize(part))
    return tuple(word if word.isalpha() else _plain(word) for word in found)


def _shared_words(said: tuple[str, ...], right: tuple[str, ...]) -> int:
    if set(right).isdisjoint(said):
        return 0
    return (Counter(said) & Counter(right)).total()


def _plain(text: str) -> str:
    """A number in its shortest spelling."""
    if not (number := as_number(text)):
        return normalize(text)
    digits = format(number.value, "f")
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _is_same(prediction: str, answer: str, kind: AnswerKind = "text") -> bool:
    if normalize(prediction) == normalize(answer):
        return True
    right = as_number(answer, padded=kind == "number")
    said = right and as_number(prediction, padded=kind == "number")
    return bool(right and said and said.matches(right))


def _items(text: str) -> tuple[str, ...]:
    return tuple(item for item in text.split(ITEM_SEPARATOR) if normalize(item))


def _shared(said: tuple[str, ...], right: tuple[str, ...]) -> int:
    """How many items can be paired off, in any order."""
    left: dict[str, list[str]] = {}
    for item in right:
        left.setdefault(_plain(item), []).append(item)
    for item in said:
        alike = left.get(_plain(item), [])
        if same := [other for other in alike if _is_same(item, other)]:
            alike.remove(same[0])
    return len(right) - sum(map(len, left.values()))
