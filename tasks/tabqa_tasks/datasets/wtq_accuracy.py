"""The scoring rules of WikiTableQuestions (Pasupat and Liang, 2015), evaluator version 1.0.2."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_TOLERANCE = 1e-6
_PLAIN_PUNCTUATION = str.maketrans("‘’´`“”‐‑‒–—−", "''''\"\"------")
_CITATION_MARKS = "•♦†‡*#+"
_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}

Date = tuple[int | None, int | None, int | None]


class Value(NamedTuple):
    """One item of an answer."""

    text: str
    meaning: float | Date | None
    """The number or the date that it stands for, if any."""

    def matches(self, other: "Value") -> bool:
        """Whether the two have the same text, number or date."""
        if self.text == other.text:
            return True
        if isinstance(self.meaning, float) and isinstance(other.meaning, float):
            return abs(self.meaning - other.meaning) < _TOLERANCE
        return self.meaning is not None and self.meaning == other.meaning


def wtq_accuracy(prediction: str, answers: tuple[str, ...]) -> float:
    """The official WikiTableQuestions accuracy: the same set of texts, numbers and dates.

    `answers` is the list as published and in its canonical form, each joined with "|".
    """
    predicted = _distinct((item, item) for item in _items(prediction))
    targets = [_items(answer) for answer in answers]
    if len(targets) == 2 and _is_canonical(*targets):
        accepted = [_distinct(zip(*targets, strict=True))]
    else:  # another suite's answers, of which each is right
        accepted = [_distinct((item, item) for item in items) for items in targets]
    return float(
        any(
            len(values) == len(predicted)
            and all(any(map(value.matches, predicted)) for value in values)
            for values in accepted
        )
    )


wtq_accuracy.suite_only = True  # type: ignore[attr-defined]
wtq_accuracy.revision = "1"  # type: ignore[attr-defined]


def unescape(text: str) -> str:
    """Undo the escapes of the data set's TSV files."""
    return re.sub(r"\\([np\\])", lambda escape: _ESCAPES[escape[1]], text)


def _items(text: str) -> list[str]:
    return [unescape(item) for item in re.split(r"[|\t]", text.strip())]


def _is_canonical(items: list[str], canonical: list[str]) -> bool:
    return len(items) == len(canonical) and all(
        item == form or _meaning(form) is not None
        for item, form in zip(items, canonical, strict=True)
    )


def _distinct(items: Iterable[tuple[str, str]]) -> list[Value]:
    values: dict[object, Value] = {}
    for text, canonical in items:
        value = Value(plain_text(text), _meaning(canonical))
        values.setdefault(value.text if value.meaning is None else value.meaning, value)
    return list(values.values())


def _meaning(text: str) -> float | Date | None:
    if "_" in text:  # Python reads 1_000 as a number; it did not when the rules were written
        return None
    try:
        number = float(text)
    except ValueError:
        return _date(text)
    return number if math.isfinite(number) else None


def _date(text: str) -> float | Date | None:
    """Read year-month-day, with xx for a part that is unknown. A year alone is a number."""
    parts = re.sub("^xxxx-", "xx-", text.lower()).split("-")
    try:
        year, month, day = (None if part == "xx" else int(part) for part in parts)
        if month is None and day is None:
            return None if year is None else float(year)
    except (ValueError, OverflowError):
        return None
    is_valid = month in (None, *range(1, 13)) and day in (None, *range(1, 32))
    return (year, month, day) if is_valid else None


def plain_text(text: str) -> str:
    """Without accents, case, enclosing quotes, trailing notes or a final full stop."""
    letters = unicodedata.normalize("NFKD", text)
    text = "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")
    text, before = text.translate(_PLAIN_PUNCTUATION), None
    while text != before:
        before = text
        text = _without_note(text.strip().rstrip(_CITATION_MARKS), "[", "]")
        text = _without_note(text, " (", ")")
        if text.count('"') == 2 and text[0] == text[-1] == '"':
            text = text[1:-1]
    return " ".join(text.removesuffix(".").lower().split())


def _without_note(text: str, opening: str, closing: str) -> str:
    """Drop a bracketed note from the end. It is the whole text only if that is like "[3]"."""
    if not text.endswith(closing):
        return text
    start = text.find(opening, max(text.rfind(closing, 0, -1), 1))
    if start < 0:
        return "" if re.fullmatch(r"\[\d+\]", text) else text
    return text[:start]
