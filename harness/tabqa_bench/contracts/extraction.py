"""The one place where a language model's text is reduced to an answer."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from tabqa_bench.contracts.numbers import as_number
from tabqa_bench.contracts.questions import ITEM_SEPARATOR, AnswerKind

_REASONING = r"(?:seed:)?think(?:ing)?|thought|reasoning"
_REASONING_MARK = re.compile(
    rf"(?P<opening><(?:{_REASONING})>|\[think\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|start_thinking\|>"
    r"|<\|channel\|>(?:analysis|commentary)|<\|channel>thought)"
    rf"|</(?:{_REASONING})>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<channel\|>"
    r"|<\|end_thinking\|>"
    r"|(?:<\|start\|>)?(?:assistant(?:<\|channel\|>)?|<\|channel\|>)final(?:<\|message\|>)?",
    re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(r"<\|(?!(?:begin|end)_of_box)\w+\|>")

# After a line's decoration or a sentence's punctuation, or as a heading with no colon.
_LABEL = re.compile(
    r"(?:^[^\w\n\"'(]{0,12}_{0,2}|(?<=[.!?] )[*_]{0,3}|(?<=, )[*_]{0,3}(?=(?-i:A))"
    r"|[*_]{0,3}\b(?=final))"
    r"(?:(?:the |my )?(?:final|correct) )?answer[*_]{0,3}[ \t]{0,3}(?:[:：]|$)"
    r"(?:[*_]{1,3}(?=\s|$))?",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(r"\bthe answers? (?:is|are)(?::|(?=\s))", re.IGNORECASE)
_FINAL_PHRASE = re.compile(r"\bthe (?:final|correct) answers? (?:is|are)(?::|(?=\s))", re.I)
_EXPLANATION = re.compile(
    r"(?:in|on|at|from|also|based|found|derived|given|shown|listed|located|obtained|calculated|"
    r"determined|supported|taken|provided|correct|right|clear|because|not(?! enough))\b"
)
_AFTERWORD = re.compile(
    r"(?<=\.) I hope it is correct\.?$|(?<=\*\*)(?:\. [A-Z]|,? (?:because|since|as|which) )[^*]*$"
)
_TAGS = re.compile(
    r"<(?:(?:final_)?answer|\|begin_of_box\|)>((?:(?!<(?:final_)?answer>|<\|begin).)*?)"
    r"<(?:/(?:final_)?answer|\|end_of_box\|)>",
    re.IGNORECASE | re.DOTALL,
)
_JSON_FIELD = re.compile(r'"(?:final[_ ]?)?answers?"\s*:\s*', re.IGNORECASE)
_BOX = re.compile(r"\\boxed\s*\{")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")
_BULLET = re.compile(r"\s*(?:[-*•]|[0-9]+[.)])\s+(.+)")
_WRAPPED = re.compile(r"(\*{1,3}|__|`{1,3})(?P<inside>(?:(?!\1).)+)\1(?P<stop>\.?)", re.DOTALL)
_MATHS = re.compile(r"(?:\$\$?|\\[(\[])(?P<inside>[^$\\]+)(?:\$\$?|\\[)\]])(?P<stop>\.?)")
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
    return _SPECIAL_TOKEN.sub("", kept if inside else kept + reply[start:]).strip()


def extract_answer(reply: str, kind: AnswerKind = "text") -> str | None:
    """The last answer that the reply marks, or else all of it. `None` if that is empty."""
    text = without_reasoning(reply)
    if kind == "free_text":
        marks = [*_labelled(text, to_the_end=True), *_tagged(text), *_json_fields(text)]
        return _unwrapped(max(marks).text if marks else text) or None
    if len(text) < 100 and text.replace(" ", "").isalnum() and "answer" not in text.lower():
        return text  # the usual reply, which no rule below would change
    whole = text
    for _ in range(3):  # one mark may hold another, as in "Answer: \boxed{7}"
        marks = list(_json_fields(text))
        if not (marks and _is_one_object(text)):
            marks += [*_labelled(text), *_tagged(text), *_boxed(text)]
            marks += _phrased(text, has_other_marks=bool(marks))
        if not marks:
            break
        text = max(marks).text
    text = _unwrapped(text)
    if "**" in text and "\n" not in text:  # each item of a list may have its own emphasis
        text = ITEM_SEPARATOR.join(map(_unwrapped, text.split(ITEM_SEPARATOR)))
    # The stop is the sentence's, and official scorers would not read "52.1." as a number.
    if text != whole or as_number(text):
        text = re.sub(r"(?<=[^.])\.$", "", text)
    return text or None


def _phrased(text: str, has_other_marks: bool) -> list[_Marked]:
    """The words "the answer is" also start explanations, so they seldom override another mark."""
    plain = _after(_PHRASE, text)
    if has_other_marks:
        plain = (mark for mark in plain if as_number(_unwrapped(mark.text)))
    return [
        mark
        for mark in (*plain, *_after(_FINAL_PHRASE, text))
        if mark.length == len(text) or not _EXPLANATION.match(mark.text)
    ]


def _is_one_object(text: str) -> bool:
    """Then a label in another of its fields is no mark."""
    try:
        return isinstance(_JSON.decode(_unwrapped(text)), dict)
    except (ValueError, RecursionError):
        return False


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
            yield _Marked(end, end - match.start(), _AFTERWORD.sub("", _closed(match, value)))


def _closed(label: re.Match[str], value: str) -> str:
    """Without the end of an emphasis that began before the label, as in "**Answer: 7**"."""
    stars = re.findall(r"\*+(?!\s)", label[0].strip()) if not label[0].endswith("*") else []
    if len(stars) == 1:
        mark = re.escape(stars[0])
        value = re.sub(rf"^{mark}|{mark}(?=\.?\s*$)", "", value, count=1)
    return value


def _tagged(text: str) -> Iterator[_Marked]:
    for match in _last(_TAGS, text):
        yield _Marked(match.end(), len(match[0]), match[1].strip())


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
    """Without Markdown's or LaTeX's marks around the whole of it."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    while wrapped := _WRAPPED.fullmatch(text) or _MATHS.fullmatch(text):
        text = (wrapped["inside"] + wrapped["stop"]).strip()
    return text
