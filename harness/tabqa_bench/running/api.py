"""`tabqa_bench.run`: the `run` command as a function."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.suites import Sources
from tabqa_bench.questions.selection import Selection
from tabqa_bench.results.reading import Run
from tabqa_bench.running.request import Request, Setup

Names = str | int | Iterable[str | int]
File = str | Path


def run(
    model: str | Iterable[str],
    *,
    split: Names = Selection.splits,
    perturb: Names = (),
    task: Names = (),
    seed: int | Iterable[int] = Request.seeds,
    suite: Names = Selection.suites,
    profile: str = Selection.profile,
    limit: int | None = None,
    dev: bool = False,
    train_perturb: str | None = None,
    train_suite: str | None = None,
    options: Mapping[str, object] | None = None,
    plugin: File | Iterable[File] = (),
    data: File | None = None,
    tables: File | None = None,
    train_tables: File | None = None,
    train_data: File | None = None,
    encoding: str | None = None,
    column: Mapping[str, str] | None = None,
    device: str = Setup.device,
    precision: str = Setup.precision,
    out: File = Setup.out,
    cache: bool = Setup.cache,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Run]:
    """Train where needed, predict, score and store; return a run for each job of the grid.

    The parameters are the command's options: a repeatable one takes a value or a list, `options`
    is `-M`, and `cache=False` is `--no-cache`. It raises `TabqaError` where the command prints an
    error, but only after the other models have run. Queries on which a model failed are counted in
    each run's `info.errors`.
    """
    # Imported here, so that a plugin's `import tabqa_bench` stays cheap.
    from tabqa_bench.running.runner import run_requests

    selection = Selection(
        suites=_texts(suite) or Selection.suites,
        splits=_texts(split) or Selection.splits,
        tasks=_texts(task),
        profile=profile,
        limit=limit,
        dev=dev,
        sources=Sources(_path(data), _path(tables), _path(train_tables), encoding, column or {}),
        train_suite=train_suite,
        train_data=_path(train_data),
    )
    request = Request(
        models=_texts(model),
        selection=selection,
        options={name: _option_text(value) for name, value in (options or {}).items()},
        seeds=tuple(map(int, _texts(seed))) or Request.seeds,
        perturbations=_texts(perturb),
        train_perturbation=train_perturb,
    )
    plugins = tuple(map(Path, _texts(plugin)))
    setup = Setup(Path(out), plugins, device, precision, cache, resume, workers, scheduler)
    runs, failures = run_requests([request], setup)
    if len(failures) > 1:
        raise TabqaError(" ".join(map(str, failures))) from failures[0]
    if failures:
        raise failures[0]
    return runs


def _texts(values: object) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values)) if several else (str(values),)  # type: ignore[call-overload]


def _option_text(value: object) -> str:
    return json.dumps(dict(value)) if isinstance(value, Mapping) else str(value)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)
