"""What models, question sets and their parts are called, and the order that they come in."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from tabqa_bench import Run, RunInfo

REFERENCE = Path(__file__).parents[1] / "reference"
PAPER_PERTURBATIONS = ("mismatched", "repeat", "random_string", "random_words")
LONGEST_VALUE = 48
"""A longer option, such as a system message, is cut short in a name."""

_ADDRESS = re.compile(
    r"""[a-z][a-z0-9+.-]*://[^\s"']+|\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)[^\s"']*""",
    re.IGNORECASE,
)
_ADDRESS_OPTION = re.compile("(.*_)?(url|host|port|endpoint|address)")
_HIDDEN = "(address)"
_SPELLINGS = {"bleu": "BLEU", "em": "exact match", "f1": "F1", "rouge": "ROUGE"}

Thing = TypeVar("Thing")
Key = TypeVar("Key", bound=Hashable)


def grouped(things: Iterable[Thing], key: Callable[[Thing], Key]) -> dict[Key, list[Thing]]:
    """The things by key, in the order in which they came."""
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def natural(name: str) -> str:
    """A sort key that puts task 2 before task 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def in_usual_order(perturbations: set[str]) -> list[str]:
    """Those of the paper in its order, then the others."""
    usual = [name for name in PAPER_PERTURBATIONS if name in perturbations]
    return usual + sorted(perturbations.difference(usual))


def without_addresses(text: str) -> str:
    """A server's address is private, and says nothing about the model that it serves."""
    return _ADDRESS.sub(_HIDDEN, text)


def public_options(info: RunInfo) -> dict[str, Any]:
    """The model's options, less those that are an address."""
    return _public_only(info.options)


def _public_only(given: Mapping[str, Any]) -> dict[str, Any]:
    options = {
        name: _public(value)
        for name, value in sorted(given.items())
        if not _ADDRESS_OPTION.fullmatch(name)
    }
    return {name: value for name, value in options.items() if value != _HIDDEN}


def _public(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _public(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_public, value))
    return without_addresses(value) if isinstance(value, str) else value


def model_of(info: RunInfo) -> str:
    return without_addresses(info.model)


def traits(info: RunInfo, defaults: Mapping[str, str] | None = None) -> dict[str, str]:
    """The words for each thing that was set on a model, in the order in which they are printed.

    `defaults` are the values to print for options that the run did not change.
    """
    options = _public_only({**(defaults or {}), **info.options})
    words = {f"option {name}": f"{name}={_brief(value)}" for name, value in options.items()}
    if info.profile and not info.sized_by_profile:
        words["profile"] = f"({info.profile})"
    how = {"on": info.training_file or info.training_suite, "with": info.train_perturbation}
    if training := [f"{word} {name}" for word, name in how.items() if name]:
        words["training"] = " ".join(["trained", *training])
    return words


def label_of(info: RunInfo) -> str:
    """The name of a run's model, with all that was set on it."""
    return " ".join([info.name or model_of(info), *traits(info).values()])


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) <= LONGEST_VALUE:
        return text
    return f"{text[: LONGEST_VALUE // 2]}…#{sha256(text.encode()).hexdigest()[:6]}"


def metric_name(info: RunInfo) -> str:
    """The ranking metric in words. A data set's own is named without the data set."""
    words = info.metric.removeprefix(f"{info.suite}_").split("_")
    return " ".join(_SPELLINGS.get(word, word) for word in words).replace("macro F1", "macro-F1")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def source(info: RunInfo) -> str:
    """The suite, and the user's file if the questions come from one."""
    named = info.test_file and info.test_file != info.suite
    return f"{info.suite} on {info.test_file}" if named else info.suite


def setting(info: RunInfo) -> str:
    """The suite, with its revision, split, profile and limit where they make a difference."""
    return ", ".join(setting_parts(info))


def setting_parts(info: RunInfo) -> list[str]:
    parts = [source(info)]
    if info.suite_revision not in (None, "1"):
        parts.append(f"revision {info.suite_revision}")
    if info.split:
        parts.append(f"split {info.split}")
    if profile := questions_profile(info):
        parts.append(profile)
    elif info.limit:
        parts.append(f"limit {info.limit}")
    if info.part == "dev":
        parts.append("dev")
    return parts


def questions_profile(info: RunInfo) -> str | None:
    """The profile, if it belongs to the question set and not to the model alone."""
    return info.profile if info.sized_by_profile else None


def is_reference(run: Run) -> bool:
    """Whether the run is one of those that ship with the package."""
    return run.path.absolute().parent == REFERENCE
