"""From a request to jobs. Whatever can be refused is refused here, before any work starts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from tabqa_bench.cache.reuse import Cache
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.models import Trainable, check_tables
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.model_spec import ModelSpec, resolve_models
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.choosing_perturbations import expanded, perturbations_for
from tabqa_bench.questions.opening import open_question_sets
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.questions.training import Training
from tabqa_bench.results.recording import scorer_for
from tabqa_bench.running.hardware import Hardware
from tabqa_bench.running.jobs import Job
from tabqa_bench.running.request import Request


def plan(
    registry: Registry, requests: Sequence[Request], hardware: Hardware, cache: Cache
) -> tuple[list[Job], list[TabqaError]]:
    """The jobs, and the failures of models that could not be constructed.

    This reads the suites, which may download their data, but loads no weights.
    """
    jobs, failures = [], []
    for request in requests:
        specs = []
        profile = request.selection.profile
        for spec in resolve_models(registry, request.models, request.options, profile):
            try:
                spec.check()
                specs.append(spec)
            except UsageError:
                raise
            except TabqaError as error:
                failures.append(error)
        if specs:
            jobs += _jobs(registry, request, specs, hardware, cache)
    return jobs, failures


def _jobs(
    registry: Registry, request: Request, specs: list[ModelSpec], hardware: Hardware, cache: Cache
) -> list[Job]:
    expanded(registry, request.perturbations)  # refuses a wrong name before any download
    in_training = None if request.train_perturbation == CONTROL else request.train_perturbation
    if in_training and list(expanded(registry, [in_training])) != [in_training]:
        raise UsageError("--train-perturb takes one perturbation, and no list or group.")
    learners = [spec for spec in specs if isinstance(spec.sample, Trainable) or spec.shot_count]
    selection = replace(request.selection, needs_training=bool(learners))
    trainings = {
        "perturb": in_training,
        "suite": selection.train_suite,
        "data": selection.train_data,
    }
    for option, value in trainings.items():
        if value and not learners:
            raise UsageError(
                f"--train-{option} needs a model that trains or has shots; "
                f"{specs[0].label} does not."
            )
    question_sets = open_question_sets(registry, selection)
    perturbations = {}
    for questions in question_sets:
        scorer_for(questions)
        for spec in specs:
            with spec.blame():
                check_tables(
                    spec.sample, questions.tables.values(), f"the suite {questions.suite_name!r}"
                )
            _check_training(spec, questions)
            check = partial(_check_perturbed_table, spec)
            perturbations[spec, questions] = perturbations_for(
                questions, request.perturbations, request.seeds[0], check
            )
    return [
        Job(
            spec=spec,
            questions=questions,
            seed=seed,
            perturbations=perturbations[spec, questions],
            train_perturbation=in_training if spec in learners else None,
            device=hardware.device,
            precision=_precision(spec, hardware),
            cache=cache,
        )
        for spec, seed, questions in product(specs, dict.fromkeys(request.seeds), question_sets)
    ]


def _check_perturbed_table(spec: ModelSpec, name: str, table: Table) -> None:
    with spec.blame():
        check_tables(spec.sample, [table], name)


def _precision(spec: ModelSpec, hardware: Hardware) -> str:
    model, given = spec.sample, hardware.precision if hardware.is_users_precision else None
    if spec.runs_elsewhere:
        return "unknown"
    if given and "precision" in spec.arguments and model.precision not in (None, given):
        raise UsageError(f"--precision is {given}, but -M precision is {model.precision}.")
    with spec.blame():
        return (
            model.precision or given or model.usual_precision(hardware.device, hardware.precision)
        )


def _check_training(spec: ModelSpec, questions: QuestionSet) -> None:
    model, source = spec.sample, questions.trains_on
    if spec.shot_count and not Training(source, source.training_tasks, seed=0).available:
        raise UsageError(
            f"Shots come from a training part, and the suite {source.suite_name!r} only tests. "
            "To take them from another, name it with --train-suite."
        )
    if not isinstance(model, Trainable):
        return
    if model.per_task and source is not questions:
        raise UsageError(f"Model {spec.label} trains on each tested task; leave out --train-suite.")
    tasks = tuple(questions.tasks) if model.per_task else source.training_tasks
    if not Training(source, tasks, seed=0).available and spec.examples_wanted(0):
        advice = "" if model.per_task else " To train on another, name it: --train-suite biotabqa"
        raise UsageError(
            f"Model {spec.label} trains, and the suite {source.suite_name!r} only tests.{advice}"
        )
