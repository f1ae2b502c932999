"""Keeping a user's folders, files and prompts out of the rows' labels on a page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from tabqa_bench import RunInfo
from tabqa_leaderboards.analysis.naming import grouped, model_of, public_options, traits
from tabqa_leaderboards.analysis.own_text import numbered
from tabqa_leaderboards.analysis.rows import ModelRow

_PROMPTS = ("system", "prompt")
_PATH = re.compile(r"(/|\\|~|\.\.?[/\\]|[a-zA-Z]:[/\\])")
_SETTING = re.compile(r"[\w.+-]*(/[\w.+-]+)?")
"""One word, or a name on the Hub."""


def hide_in_labels(rows: Sequence[ModelRow]) -> bool:
    """Rewrite the labels, and return whether any changed. Labels that differed still do."""
    infos = [row.info for row in rows if not row.reference]
    values = [pair for info in infos for pair in _values(info)]
    paths = {text for _, text in values if _PATH.match(text)}
    stand_ins = _last_parts(paths) | numbered(
        "own text",
        (t for name, t in values if name in _PROMPTS or not (t in paths or _SETTING.fullmatch(t))),
    )
    files = numbered("own training file", filter(None, (info.training_file for info in infos)))
    before = [row.label for row in rows]
    for row in rows:
        if not row.reference:
            _relabel(row, _public_info(row.info, stand_ins, files))
    return before != [row.label for row in rows]


def _values(info: RunInfo) -> Iterator[tuple[str, str]]:
    """Each text in its options, with the option's name, and the path in a name like hf:PATH."""

    def texts(value: Any) -> list[str]:
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            return [text for part in parts for text in texts(part)]
        return [value] if value and isinstance(value, str) else []

    for name, value in public_options(info).items():
        yield from ((name, text) for text in texts(value))
    if _PATH.match(argument := model_of(info).partition(":")[2]):
        yield "name", argument


def _last_parts(paths: set[str]) -> dict[str, str]:
    """A model's own folder is its name. PureWindowsPath takes both kinds of slash."""
    found: dict[str, str] = {}
    for name, same in grouped(paths, lambda path: f"…/{PureWindowsPath(path).name}").items():
        found |= numbered(name, same) if len(same) > 1 else {same[0]: name}
    return found


def _public_info(info: RunInfo, stand_ins: Mapping[str, str], files: Mapping[str, str]) -> RunInfo:
    def public(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: public(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(public, value))
        return stand_ins.get(value, value) if isinstance(value, str) else value

    kind, colon, argument = model_of(info).partition(":")
    return replace(
        info,
        model=kind + colon + public(argument),
        options=public(public_options(info)),
        training_file=files.get(info.training_file or ""),
    )


def _relabel(row: ModelRow, public: RunInfo) -> None:
    """The label keeps the words that were chosen for it, each in its public form."""
    words = dict(zip(traits(row.info).values(), traits(public).values(), strict=True))
    words[f"model={model_of(row.info)}"] = f"model={model_of(public)}"
    any_word = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    rest = re.sub(any_word, lambda word: words[word[0]], row.label.removeprefix(row.name))
    row.label = (row.given_name or model_of(public)) + rest
