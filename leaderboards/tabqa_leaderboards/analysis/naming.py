"""What models, question sets and their parts are called, and the order that they come in."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TypeVar

from tabqa_bench import Run, RunInfo

REFERENCE = Path(__file__).parents[1] / "reference"
PAPER_PERTURBATIONS = ("mismatched", "repeat", "random_string", "random_words")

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


def label_of(info: RunInfo) -> str:
    """A model's name, with what was set on it."""
    words = [info.model]
    for name, value in sorted(info.options.items()):
        words.append(f"{name}={value if isinstance(value, str) else json.dumps(value)}")
    if info.profile and not info.sized_by_profile:
        words.append(f"({info.profile})")
    how = {"on": info.training_file or info.training_suite, "with": info.train_perturbation}
    if training := [f"{word} {name}" for word, name in how.items() if name]:
        words += ["trained", *training]
    return " ".join(words)


def source(info: RunInfo) -> str:
    """The suite, and the user's file if the questions come from one."""
    named = info.test_file and info.test_file != info.suite
    return f"{info.suite} on {info.test_file}" if named else info.suite


def setting(info: RunInfo) -> str:
    """The suite, with its revision, split, profile and limit where they make a difference."""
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
    return ", ".join(parts)


def questions_profile(info: RunInfo) -> str | None:
    """The profile, if it belongs to the question set and not to the model alone."""
    return info.profile if info.sized_by_profile else None


def is_reference(run: Run) -> bool:
    """Whether the run is one of those that ship with the package."""
    return run.path.absolute().parent == REFERENCE
