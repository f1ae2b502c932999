"""The one place where a language model's text is reduced to an answer."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from tabqa_bench.contracts.questions import ITEM_SEPARATOR, AnswerKind

_REASONING = r"(?:seed:)?think(?:ing)?|thought|reasoning"
_REASONING_MARK = re.compile(
    rf"(?P<opening><(?:{_REASONING})>|\[think\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>(?:analysis|commentary)|<\|channel>thought)"
    rf"|</(?:{_REASONING})>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<channel\|>"
    r"|(?:<\|start\|>)?(?:assistant(?:<\|channel\|>)?|<\|channel\|>)final(?:<\|message\|>)?",
    re.IGNORECASE,
)
_END_OF_TURN = re.compile(r"<\|(?:end|return|begin_of_solution|end_of_solution)\|>")

# At the start of a line or of a sentence, or as a heading with no colon.
_LABEL = re.compile(
    r"(?:^[ \t>#*_-]{0,12}|(?<=[.!?] )[*_]{0,3}|[*_]{0,3}\b(?=final))"
    r"(?:(?:the |my )?(?:final|correct) )?answer[*_]{0,3}[ \t]{0,3}(?:[:：]|$)"
    r"(?:[*_]{1,3}(?=\s|$))?",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(r"\bthe (?:final |correct )?answers? (?:is|are)(?::|(?=\s))", re.IGNORECASE)
_TAGS = re.compile(r"<((?:final_)?answer)>((?:(?!<\1>).)*?)</\1>", re.IGNORECASE | re.DOTALL)
_JSON_FIELD = re.compile(r'"(?:final[_ ]?)?answers?"\s*:\s*', re.IGNORECASE)
_BOX = re.compile(r"\\boxed\s*\{")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")
_BULLET = re.compile(r"\s*(?:[-*•]|[0-9]+[.)])\s+(.+)")
_WRAPPED = re.compile(r"(\*{1,3}|__|`{1,3})((?:(?!\1).)+)\1(\.?)", re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_JSON = json.JSONDecoder(parse_float=str, parse_int=str)
MOST_MARKS = 20
"""Only the last so many of a kind are read, since a model may repeat one without end."""


class _Marked(NamedTuple):
    end: int
    length: int
    """Of two marks that end together, the longer holds the other."""
    text: str


def without_reasoning(reply: str) -> str:
    """What stands outside the marks of reasoning. Reasoning that never closes is dropped too."""
    kept, inside, start = "", False, 0
    for mark in _REASONING_MARK.finditer(reply):
        if mark["opening"]:
            kept += "" if inside else reply[start : mark.start()]
            inside = True
        elif inside:
            inside = False
        else:
            kept = ""  # the opening mark was in the prompt, so all before this was reasoning
        start = mark.end()
    return _END_OF_TURN.sub("", kept if inside else kept + reply[start:]).strip()


def extract_answer(reply: str, kind: AnswerKind = "text") -> str | None:
    """The last answer that the reply marks, or else all of it. `None` if that is empty."""
    text = without_reasoning(reply)
    if kind == "free_text":
        marks = [*_labelled(text, to_the_end=True), *_tagged(text), *_json_fields(text)]
        return _unwrapped(max(marks).text if marks else text) or None
    for _ in range(3):  # one mark may hold another, as in "Answer: \boxed{7}"
        marks = [*_labelled(text), *_tagged(text), *_json_fields(text), *_boxed(text)]
        # "The answer is" also occurs in an explanation after a label.
        if not (marks := marks or list(_after(_PHRASE, text))):
            break
        text = max(marks).text
    return _unwrapped(text) or None


def _last(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return list(pattern.finditer(text))[-MOST_MARKS:]


def _labelled(text: str, to_the_end: bool = False) -> Iterator[_Marked]:
    if not to_the_end:
        yield from _after(_LABEL, text)
    elif labels := [label for label in _last(_LABEL, text) if text[label.end() :].strip()]:
        yield _Marked(len(text), 0, _closed(labels[-1], text[labels[-1].end() :]))


def _after(pattern: re.Pattern[str], text: str) -> Iterator[_Marked]:
    """The rest of each match's line; or else the next line, list of bullets, or block."""
    for match in _last(pattern, text):
        rest = text[match.end() :].lstrip()
        start = len(text) - len(rest)
        lines = rest.split("\n")
        value = taken = lines[0]
        if "\n" in text[match.end() : start]:
            if block := re.match(r"(?s)```.*?```|\\\[.*?\\\]|\$\$.*?\$\$", rest):
                value = taken = block[0]
            elif _BULLET.fullmatch(lines[0]):
                count = next((n for n, line in enumerate(lines) if not _BULLET.match(line)), None)
                taken = "\n".join(lines[:count])
                items = (_unwrapped(_BULLET.sub(r"\1", line)) for line in lines[:count])
                value = ITEM_SEPARATOR.join(items)
        end = start + len(taken)
        if value or match[0].rstrip("*_").endswith(":"):
            yield _Marked(end, end - match.start(), _closed(match, value))


def _closed(label: re.Match[str], value: str) -> str:
    """Without the end of an emphasis that began before the label, as in "**Answer: 7**"."""
    if label[0].count("**") == 1:
        value = re.sub(r"^\*\*|\*\*(?=\.?\s*$)", "", value, count=1)
    return value


def _tagged(text: str) -> Iterator[_Marked]:
    for match in _last(_TAGS, text):
        yield _Marked(match.end(), len(match[0]), match[2].strip())


def _json_fields(text: str) -> Iterator[_Marked]:
    for match in _last(_JSON_FIELD, text):
        try:
            value, end = _JSON.raw_decode(text, match.end())
        except (ValueError, RecursionError):
            continue
        items = value if isinstance(value, list) else [] if value is None else [value]
        texts = (item if isinstance(item, str) else json.dumps(item) for item in items)
        yield _Marked(end, end - match.start(), ITEM_SEPARATOR.join(texts))


def _boxed(text: str) -> Iterator[_Marked]:
    for match in _last(_BOX, text):
        depth = 1
        for brace in re.compile(r"(?<!\\)[{}]").finditer(text, match.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                inside = _LATEX_TEXT.sub(r"\1", text[match.end() : brace.start()])
                plain = re.sub(r"\\([$%&#_ ])|\{(,)\}", lambda sign: sign[1] or sign[2], inside)
                yield _Marked(brace.end(), brace.end() - match.start(), plain)
                break


def _unwrapped(text: str) -> str:
    """Without Markdown's marks around the whole of it."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    while wrapped := _WRAPPED.fullmatch(text):
        text = (wrapped[2] + wrapped[3]).strip()
    return text
