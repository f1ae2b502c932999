"""The scoring rules of TAT-QA (Zhu et al., 2021), oddities included.

Officially an answer is a list of spans and a scale. Here it is text, such as "1.5|2 million".
"""

import math
import re
import string
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tabqa_bench import ITEM_SEPARATOR, AnswerKind

_FACTORS = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "percent": 0.01}
_LAST_WORD_IS_SCALE = re.compile(r"(?is)(.*\S)\s+(thousand|million|billion|percent)\.?")
_WITHOUT_SIGNS = str.maketrans("", "", "'\"\\$€£¥%(),[]")
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)

Words = tuple[str, ...]


def tatqa_exact_match(prediction: str, answers: tuple[str, ...]) -> float:
    """The official TAT-QA exact match, of an answer with its scale."""
    return float(any(said == right for said, right in _pairs(prediction, answers)))


def tatqa_f1(prediction: str, answers: tuple[str, ...], kind: AnswerKind = "text") -> float:
    """The official TAT-QA F1, of sets of words. A calculated number has no partial credit."""
    if kind == "number":
        return tatqa_exact_match(prediction, answers)
    pairs = _pairs(prediction, answers)
    return max((_f1(set(said), set(right)) for said, right in pairs), default=0.0)


tatqa_exact_match.suite_only = tatqa_f1.suite_only = True  # type: ignore[attr-defined]
tatqa_exact_match.revision = tatqa_f1.revision = "1"  # type: ignore[attr-defined]


def answer_text(spans: Sequence[str], scale: str) -> str:
    """The official pair as text. Where it matters, a final "|" says that there is no scale."""
    text = f"{ITEM_SEPARATOR.join(spans)} {scale}".strip()
    # Officially the span "(9.8) million" is -9.8, but "(9.8)" in millions is -9,800,000.
    if not scale and _readings(text)[0] != _readings(text + ITEM_SEPARATOR)[0]:
        return text + ITEM_SEPARATOR
    return text


def _pairs(prediction: str, answers: tuple[str, ...]) -> Iterator[tuple[Words, Words]]:
    for answer in answers if prediction else ():
        # A model cannot know that an answer needs the final "|".
        ending = ITEM_SEPARATOR if answer.endswith(ITEM_SEPARATOR) else ""
        for said in _readings(prediction + ending):
            yield said, _readings(answer)[0]


def _spans_and_scale(text: str) -> tuple[list[str], str]:
    *spans, last = (span.strip() for span in text.split(ITEM_SEPARATOR))
    if spans and not last:
        return spans, ""
    if not (match := _LAST_WORD_IS_SCALE.fullmatch(last)):
        return [*spans, last], ""
    # In "$4 million|$5 million" each has its own word, and the last is not for both.
    has_own = _LAST_WORD_IS_SCALE.fullmatch
    if any(map(has_own, spans)) and not has_own(match[1]):
        return [*spans, last], ""
    return [*spans, match[1]], match[2].lower()


@lru_cache(maxsize=1 << 12)
def _readings(text: str) -> tuple[Words, ...]:
    """The words that are compared. A bare number is also tried unrounded, as a share."""
    spans, scale = _spans_and_scale(text)
    forms = [" ".join(_scaled(span, scale) for span in sorted(spans))]
    if len(spans) == 1 and not scale and "%" not in text and (value := _value(text)) is not None:
        forms.append(f"{value:.4f}")
    return tuple(
        tuple(word for token in form.split(" ") for word in _words(token)) for form in forms
    )


def _scaled(span: str, scale: str) -> str:
    value = _value(span)
    if value is None:
        return f"{span} {scale}"
    return f"{value if '%' in span else round(value, 2) * _factor(scale):.4f}"


def _words(token: str) -> list[str]:
    token = token.lower()
    if not _is_numeric(token):
        token = token.translate(_WITHOUT_PUNCTUATION)
    if _is_numeric(token):
        token = str(_value(token))  # so 5 is not 5.0, and ".5" equals any unreadable number
    return re.sub(r"\b(?:a|an|the)\b", " ", token).split()


def _factor(text: str) -> float:
    return next((factor for word, factor in _FACTORS.items() if word in text.lower()), 1)


def _is_numeric(text: str) -> bool:
    """Whether it starts with a number, followed by a scale or by nothing."""
    words = text.translate(_WITHOUT_SIGNS).split()
    try:
        return not math.isnan(float(words[0])) and (len(words) == 1 or _factor(words[1]) != 1)
    except (IndexError, ValueError):
        return False


def _value(text: str) -> float | None:
    """With its own scale word, per cent sign or brackets. "(134)" is negative, "(1,234)" not."""
    if not _is_numeric(text):
        return None
    first = re.search(r"(\.?)([+-]?\d+(\.\d+)?)", text.translate(_WITHOUT_SIGNS))
    # Beyond what a float can hold, a model is only repeating itself.
    if not first or first[1] or len(first[2].partition(".")[0]) > 250:
        return None
    value = float(first[2]) if first[3] else int(first[2])
    if word := re.search(r"[\d.]\s?[a-zA-Z]+", text):
        value *= _factor(word[0])
    if re.search(r"\([\d.\s]+\)", text):
        value *= -1
    if re.search(r"[\d.\s]%", text.strip()):
        value *= 0.01
    return round(value, 4)


def _f1(said: set[str], right: set[str]) -> float:
    if not (shared := len(said & right)):
        return float(said == right)
    precision, recall = shared / len(said), shared / len(right)
    # Rounded as NumPy does, which differs from round(f1, 2) on some halves.
    return round(2 * precision * recall / (precision + recall) * 100) / 100
