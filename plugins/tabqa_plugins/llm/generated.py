"""The one place where a language model's text is reduced to an answer."""

import re
from collections.abc import Mapping

from tabqa_bench import Answer

THINK, END_THINK = "<think>", "</think>"

_TAG = re.compile(r"<(/?)think>", re.IGNORECASE)
_LABEL = re.compile(r"(\*\*)?(?:final )?answer(?(1)(?::\*\*|\*\*:)|:)\s*", re.IGNORECASE)
_EMPHASIS = re.compile(r"(\*{1,3})([^*]+)\1(\.?)")


def to_answer(
    raw: str,
    *,
    usage: Mapping[str, int] | None = None,
    one_line: bool = False,
    cut_off: bool = False,
) -> Answer:
    """Drop reasoning, an "Answer:" label and enclosing emphasis; keep every other word.

    A wordy reply stays wordy, so that exact match sees its format and row accuracy its knowledge.
    `one_line` is for a model that continues the prompt and has no way to end its reply.
    """
    text, thinking = _outside_reasoning(raw)
    if one_line:
        text = text.partition("\n")[0].rstrip()
    text = _plain(text)
    if label := _LABEL.match(text):
        text = _plain(text[label.end() :])
    if text:
        return Answer(text, raw=raw, usage=usage)
    if cut_off:
        reason = "the token limit came before the answer"
    else:
        reason = "the reasoning was never closed" if thinking else "the reply was empty"
    return Answer(None, raw=raw, reason=reason, usage=usage)


def line_is_complete(raw: str) -> bool:
    """Whether generation can stop, for a reply that will be read with `one_line`."""
    return "\n" in _outside_reasoning(raw + ".")[0]  # the stop keeps a final break from stripping


def is_reasoning(text: str) -> bool:
    """Whether `text` ends inside `<think>`."""
    return _outside_reasoning(text)[1]


def _outside_reasoning(raw: str) -> tuple[str, bool]:
    kept, inside, start = "", False, 0
    for tag in _TAG.finditer(raw):
        if not tag[1]:
            kept += "" if inside else raw[start : tag.start()]
            inside = True
        elif inside:
            inside = False
        else:
            kept = ""  # the opening tag was in the prompt, so all before this was reasoning
        start = tag.end()
    return (kept if inside else kept + raw[start:]).strip(), inside


def _plain(text: str) -> str:
    emphasis = _EMPHASIS.fullmatch(text)
    return (emphasis[2] + emphasis[3]).strip() if emphasis else text
