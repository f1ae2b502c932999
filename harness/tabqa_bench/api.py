"""`tabqa_bench.run`: the `run` command as a function."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.models import Model
from tabqa_bench.results.reading import Run

if TYPE_CHECKING:
    from tabqa_bench.loading.model_objects import GivenModel

Value = TypeVar("Value")
OneOrMore: TypeAlias = Value | Iterable[Value] | None
File = str | Path


def run(
    model: "OneOrMore[str | GivenModel] | Mapping[str, str | GivenModel]" = None,
    *,
    config: File | None = None,
    name: str | None = None,
    options: Mapping[str, object] | None = None,
    suite: OneOrMore[str] = None,
    split: OneOrMore[str | int] = None,
    task: OneOrMore[str | int] = None,
    perturb: OneOrMore[str] = None,
    seed: OneOrMore[int] = None,
    profile: OneOrMore[str] = None,
    limit: OneOrMore[int] = None,
    dev: bool | None = None,
    metric: OneOrMore[str] = None,
    train_perturb: OneOrMore[str] = None,
    train_suite: OneOrMore[str] = None,
    plugin: OneOrMore[File] = None,
    data: OneOrMore[File] = None,
    tables: OneOrMore[File] = None,
    train_tables: OneOrMore[File] = None,
    train_data: OneOrMore[File] = None,
    encoding: str | None = None,
    column: Mapping[str, str] | None = None,
    separator: str | None = None,
    finding_weights: str | None = None,
    answers: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    out: File | None = None,
    cache: bool | None = None,
    resume: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Run]:
    """Train where needed, predict, score and store; return a run for each job of the grid.

    A model is a name, a `Model`'s class or instance, or a function from a query to an answer. Give
    one, a list, or a dict from each row's name to its model. Only named models use the cache.

    The other parameters are the command's options, and a list is a grid. `options` is `-M`,
    `cache=False` is `--no-cache`, and `None` leaves the choice to the study file in `config`, or
    else to the command's default. It raises `TabqaError` where the command prints an error, but
    only after the other models have run. Queries on which a model failed are counted in each
    run's `info.errors`.
    """
    arguments = {key: value for key, value in locals().items() if key not in ("model", "cache")}
    # Imported here, so that a plugin's `import tabqa_bench` stays cheap.
    from tabqa_bench.cli.run_options import parameter_by_key, setting
    from tabqa_bench.cli.study import wanted_by
    from tabqa_bench.running.runner import run_requests

    if cache is not None:
        arguments["no_cache"] = not cache
    call = {
        str(parameter_by_key()[key].name): setting(key, value, Path())
        for key, value in arguments.items()
        if _is_given(value)
    }
    # An empty list of these has a meaning of its own, which outranks a study's.
    for key in ("perturb", "task"):
        if arguments[key] is not None:
            call.setdefault(str(parameter_by_key()[key].name), ())
    if isinstance(model, Mapping):
        named = ((str(row), each) for row, each in model.items())
        rows = [{"name": row, "models": _models([each], row)} for row, each in named]
    else:
        rows, call["models"] = [], _models(_listed(model), name)
    if model is not None and not (rows or call.get("models")):
        raise UsageError("The list of models is empty.")
    wanted = wanted_by(call, rows)
    if wanted.dry_run:
        raise UsageError(f"{config} has dry_run = true, which only the command can do.")
    runs, failures = run_requests(wanted.requests, wanted.setup)
    if len(failures) > 1:
        raise TabqaError(" ".join(map(str, failures))) from failures[0]
    if failures:
        raise failures[0]
    return runs


def _is_given(value: object) -> bool:
    is_empty_list = isinstance(value, Sized) and not isinstance(value, str) and len(value) == 0
    return value is not None and not is_empty_list


def _listed(model: object) -> list[Any]:
    if model is None:
        return []
    if isinstance(model, Iterable) and not (isinstance(model, str | Model) or callable(model)):
        return list(model)
    return [model]


def _models(given: Iterable[Any], row_name: str | None) -> tuple[object, ...]:
    from tabqa_bench.loading.model_objects import ModelObject

    models = tuple(each if isinstance(each, str) else ModelObject(each, row_name) for each in given)
    labels = Counter(each.label for each in models if isinstance(each, ModelObject))
    for label, count in labels.items():
        if count > 1:
            raise UsageError(
                f"{count} of the models are called {label}. Give them as a dict, from a name "
                "of your choice to each model."
            )
    return models
