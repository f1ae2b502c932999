"""From a call, and the study file that it may name, to requests.

The call outranks a row of the file, and a row outranks the top of the file.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tabqa_bench.cli.options import request_of, setup_of
from tabqa_bench.cli.run_options import Settings, defaults, parameters, takes_pairs
from tabqa_bench.cli.study_file import Study, read_study
from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.running.request import PassedOver, Request, Setup


class Wanted(NamedTuple):
    """All that a call asks for."""

    requests: list[Request]
    setup: Setup
    dry_run: bool
    output_format: str


def wanted_by(call: Settings, called_rows: Sequence[Settings] = ()) -> Wanted:
    """`call` holds only what the user gave. From Python, it may come with rows of its own."""
    study = read_study(call["config"]) if "config" in call else Study(Path(), {}, {})
    in_file = list(study.rows.values())
    if "models" in study.top:
        in_file.insert(0, {key: study.top[key] for key in ("models", "name") if key in study.top})
    elif "name" in study.top:
        raise UsageError(f"{call['config']} has a name at its top, but no model beside it.")
    rows = [*called_rows, *_rows_named(call.get("models", ()), study)] or in_file
    if not rows and "config" in call:
        raise UsageError(
            f'{call["config"]} names no model. Add model = "overlap" at its top, or a row.'
        )
    if "name" in call and len(rows) > 1:
        raise UsageError("--name is for one row. Choose it with --model.")
    top = defaults() | _without(study.top, "models", "name")
    call = _without(call, "models")
    passed_over = PassedOver(
        _not_among(top, "models", in_file, rows),
        _not_among(top, "suites", in_file, [row | call for row in rows]),
    )
    requests: list[Request] = []
    for row in rows or [{}]:
        values = _layered(top, row, call)
        options, called = values["options"].keys(), call.get("options", {})
        values |= {
            "shared_options": frozenset(options - row.get("options", {}).keys()),
            "option_folders": dict.fromkeys(options - called.keys(), study.folder),
            "model_folder": study.folder if any(row is each for each in in_file) else Path(),
            "passed_over": passed_over,
        }
        for swept in _combinations(values["options"]):
            requests += map(request_of, _combinations(values | {"options": swept}))
    values = _layered(top, call)
    setup = replace(setup_of(values), is_study="config" in call)
    return Wanted(requests, setup, values["dry_run"], values["output_format"])


def _rows_named(models: Sequence[Any], study: Study) -> list[Settings]:
    """The study's rows that have these names. The other names are models, and share one."""
    for model in models:
        if isinstance(model, str) and model.endswith(".toml") and ":" not in model:
            raise UsageError(f"{model} is not a model. Give a study as --config, or as config=.")
    rows = [row for name, row in study.rows.items() if name in models]
    if others := tuple(model for model in models if model not in study.rows):
        rows.append({"models": others})
    return rows


def _without(settings: Settings, *names: str) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def _not_among(
    top: Settings, name: str, in_file: Sequence[Settings], chosen: Sequence[Settings]
) -> tuple[str, ...]:
    """The models or suites that the file's rows have, and the chosen rows do not."""
    kept = {each for row in chosen for each in (top | row)[name]}
    named = dict.fromkeys(each for row in in_file for each in (top | row)[name])
    return tuple(each for each in named if each not in kept)


def _layered(*layers: Settings) -> Settings:
    """A later layer replaces a value. It adds to the plugins, and to the pairs such as `-M`."""
    paired = {parameter.name for parameter in parameters() if takes_pairs(parameter)}
    values: Settings = {}
    for layer in layers:
        for name, value in layer.items():
            if name in paired:
                values[name] = values.get(name, {}) | value
            elif name == "plugins":
                values[name] = values.get(name, ()) + value
            else:
                values[name] = value
    return values


def _combinations(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """One for each way of choosing from the values that are lists."""
    choices = (value if isinstance(value, list) else [value] for value in values.values())
    return (dict(zip(values, chosen, strict=True)) for chosen in product(*choices))
