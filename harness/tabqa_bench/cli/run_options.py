"""The options of `run`. They are also the keys of a study file, and those of `tabqa_bench.run`.

A new option that is added here reaches all three, with its type and its default.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.suites import Sources
from tabqa_bench.questions.selection import Selection
from tabqa_bench.running.request import Request

Settings = dict[str, Any]
"""By the name of a parameter: what was given for it, as click would pass it to the command.

Where a list of alternatives was given for something that takes one value, a `list` holds them.
"""


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="Repeatable; `list models` shows the names. With --config, also the name of a row.",
)
@click.option(
    "--config", type=options.PATH, metavar="FILE", help="Run a study: these options, in TOML."
)
@click.option("--name", metavar="TEXT", help="What leaderboards call this model's row.")
@options.model_options
@options.perturb_option
@click.option(
    "--train-perturb",
    "train_perturbation",
    metavar="NAME",
    help="Apply a perturbation in training.",
)
@options.seeds_option
@options.question_options
@options.out_option
@options.format_option()
@options.setup_options
def _declaration(**values: Any) -> None:
    """Only holds the options."""


def parameters() -> list[click.Parameter]:
    """For the command."""
    return list(_declaration.params)


@cache
def parameter_by_key() -> dict[str, click.Parameter]:
    """`--train-suite` has the key `train_suite`, and `-M`, which has no long form, `options`."""
    return {_key_of(parameter): parameter for parameter in parameters()}


def defaults() -> Settings:
    """Of every parameter."""
    return dict(_declaration.make_context("run", []).params)


def may_differ_between_runs(parameter: click.Parameter) -> bool:
    """False for those such as `--out`, which hold for all the runs of a call."""
    records: tuple[Any, ...] = Request, Selection, Sources
    return any(parameter.name == field.name for record in records for field in fields(record))


def takes_pairs(parameter: click.Parameter) -> bool:
    """Whether it is typed as `KEY=VALUE`."""
    return "=" in (parameter.metavar or "")


def setting(key: str, value: object, folder: Path) -> Any:
    """Check and convert a value from TOML or from Python. A relative path starts in `folder`."""
    parameter = parameter_by_key()[key]
    if takes_pairs(parameter):
        return _pairs(key, value)
    if not _is_list(value):
        one = _converted(key, value, folder)
        return (one,) if parameter.multiple else one
    assert isinstance(value, Iterable)
    if not (values := [_converted(key, each, folder) for each in value]):
        raise UsageError(f"{key} is an empty list. Give it a value, or leave it out.")
    if parameter.multiple:
        return tuple(values)
    if not may_differ_between_runs(parameter) or key == "name":
        raise UsageError(f"{key} takes one value, and not a list.")
    return values


def _key_of(parameter: click.Parameter) -> str:
    long_forms = (form[2:].replace("-", "_") for form in parameter.opts if form.startswith("--"))
    return next(long_forms, str(parameter.name))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _converted(key: str, value: object, folder: Path) -> Any:
    parameter = parameter_by_key()[key]
    if isinstance(parameter.type, click.Path):
        if not isinstance(value, str | os.PathLike) or "\0" in str(value):
            raise _wrong_type(key, "a path, in quotes", value)
        return folder / os.path.expanduser(value)  # noqa: PTH111 (Path's raises for a wrong ~name)
    if isinstance(parameter.type, click.types.BoolParamType):
        if value not in (True, False):  # as 1, 0 and NumPy's booleans also are
            raise _wrong_type(key, "true or false", value)
        return bool(value)
    # Splits and tasks have names such as 1, so a whole number also serves as text.
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        is_number = isinstance(parameter.type, click.types.IntParamType)
        raise _wrong_type(key, "a whole number" if is_number else "text, in quotes", value)
    try:
        return parameter.type(str(value))
    except click.BadParameter as error:
        raise UsageError(f"{key}: {error.message}") from error


def _pairs(key: str, given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise UsageError(f"{key} must be a table of names and values: {key} = {{ NAME = VALUE }}")
    pairs: dict[str, Any] = {}
    for name, value in given.items():
        if not _is_list(value):
            pairs[name] = _pair_text(name, value)
        elif name == "price":  # one price has two parts, and changes no answer
            pairs[name] = ",".join(map(str, value))
        elif key == "options" and (texts := [_pair_text(name, each) for each in value]):
            pairs[name] = texts
        else:
            raise UsageError(f"{name} in {key} needs one value.")
    return pairs


def _pair_text(name: str, value: object) -> str:
    if _is_list(value):
        raise UsageError(f"{name} has a list inside a list. A sweep is one list of values.")
    if isinstance(value, Mapping):
        try:
            return json.dumps(dict(value), default=float)  # a study's fractions are decimals
        except (TypeError, ValueError) as error:
            raise UsageError(f"{name} holds a value that JSON cannot, such as a date.") from error
    return str(value)


def _wrong_type(key: str, expected: str, value: object) -> UsageError:
    given = "a table" if isinstance(value, Mapping) else f"{value!s:.80}"
    if isinstance(value, str):
        given = f"the text {value!r:.80}"
    return UsageError(f"{key} must be {expected}, and not {given}.")
