"""From requests to jobs. Whatever can be refused is refused here, before any work starts.

A model or a perturbation that does not suit a suite is left out there, and the user is told. It is
refused only if it suits nothing that was asked for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tabqa_bench.cache.reuse import Cache
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Trainable, check_tables
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.model_spec import (
    ModelSpec,
    check_options,
    class_of,
    located_in,
    resolve_model,
)
from tabqa_bench.loading.registry import Registry
from tabqa_bench.messages import say
from tabqa_bench.questions.choosing_perturbations import (
    Refusals,
    expanded,
    leaving_out,
    refuse_unsuitable,
    suitable,
    tried_out,
)
from tabqa_bench.questions.opening import open_question_sets
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.questions.selection import Selection
from tabqa_bench.questions.training import Training
from tabqa_bench.results.recording import scorer_for
from tabqa_bench.running.hardware import Hardware
from tabqa_bench.running.jobs import Job
from tabqa_bench.running.request import Request


class _Entrant(NamedTuple):
    """One model of a request."""

    request: Request
    spec: ModelSpec
    title: str

    @property
    def learns(self) -> bool:
        return isinstance(self.spec.sample, Trainable) or bool(self.spec.shot_count)

    @property
    def train_perturbation(self) -> str | None:
        return _train_perturbation(self.request) if self.learns else None

    @property
    def is_from_part_of_a_study(self) -> bool:
        """If so, what suits nothing here may suit what was passed over."""
        return any(self.request.passed_over)


class _Pairing(NamedTuple):
    """A model, and a question set that it can be asked."""

    entrant: _Entrant
    questions: QuestionSet
    refusals: Refusals


def plan(
    registry: Registry, requests: Sequence[Request], hardware: Hardware, cache: Cache
) -> tuple[list[Job], list[TabqaError]]:
    """The jobs, and the failures of models that could not be constructed.

    This reads the suites, which may download their data, but loads no weights.
    """
    entrants, failures = _entrants(registry, requests)
    if not entrants:
        return [], failures
    _check_names(registry, requests)
    _check_training_is_used(registry, entrants)
    pairings = _pairings(registry, entrants)
    jobs = [
        _job(pairing, seed, hardware, cache)
        for entrant in entrants
        for seed in dict.fromkeys(entrant.request.seeds)
        for pairing in pairings
        if pairing.entrant is entrant
    ]
    return _distinct(jobs), failures


def _entrants(
    registry: Registry, requests: Sequence[Request]
) -> tuple[list[_Entrant], list[TabqaError]]:
    everyone = [model for each in requests for model in (*each.models, *each.passed_over.models)]
    entrants, failures = [], []
    for request in requests:
        options, shared = request.options, request.shared_options
        check_options(registry, request.models, [name for name in options if name not in shared])
        check_options(registry, everyone, options)
        for model in dict.fromkeys(request.models):
            profile = request.selection.profile
            located = located_in(request.model_folder, registry, model)
            spec = resolve_model(registry, located, options, profile, request.option_folders)
            try:
                spec.check()
                entrants.append(_Entrant(request, spec, request.name or spec.label))
            except UsageError:
                raise
            except TabqaError as error:
                failures.append(error)
    return _with_titles_apart(entrants), failures


def _check_names(registry: Registry, requests: Sequence[Request]) -> None:
    """Before any download."""
    for request in requests:
        for suite in request.selection.suites:
            registry.get("suite", suite)
        expanded(registry, request.perturbations)
        in_training = _train_perturbation(request)
        if in_training and list(expanded(registry, [in_training])) != [in_training]:
            raise UsageError("--train-perturb takes one perturbation, and no list or group.")


def _train_perturbation(request: Request) -> str | None:
    return None if request.train_perturbation == CONTROL else request.train_perturbation


def _check_training_is_used(registry: Registry, entrants: Sequence[_Entrant]) -> None:
    passed_over = (model for each in entrants for model in each.request.passed_over.models)
    if any(entrant.learns for entrant in entrants) or any(
        issubclass(class_of(registry, model), Trainable | LanguageModel) for model in passed_over
    ):
        return
    for request, spec, _ in entrants:
        trainings = {
            "perturb": _train_perturbation(request),
            "suite": request.selection.train_suite,
            "data": request.selection.train_data,
        }
        for option, value in trainings.items():
            if value:
                raise UsageError(
                    f"--train-{option} needs a model that trains or has shots; "
                    f"{spec.label} does not."
                )


def _pairings(registry: Registry, entrants: Sequence[_Entrant]) -> list[_Pairing]:
    pairings, left_out = [], []
    for entrant, question_sets in zip(entrants, _question_sets(registry, entrants), strict=True):
        request, spec, title = entrant
        unsuitable = {each: error for each in question_sets if (error := _misfit(spec, each))}
        if len(unsuitable) == len(question_sets) and not entrant.is_from_part_of_a_study:
            raise unsuitable[question_sets[0]]
        for questions in question_sets:
            if questions in unsuitable:
                left_out.append(leaving_out(title, questions, unsuitable[questions]))
                continue
            check = partial(_check_perturbed_table, spec)
            refusals = tried_out(questions, request.perturbations, request.seeds[0], check)
            pairings.append(_Pairing(entrant, questions, refusals))
    if not pairings:
        raise UsageError(f"There is nothing to run. {left_out[0]}")
    trials = [pairing.refusals for pairing in pairings]
    for entrant in entrants:
        if not entrant.is_from_part_of_a_study:
            refuse_unsuitable(registry, entrant.request.perturbations, trials)
    for message in dict.fromkeys([*left_out, *_perturbations_left_out(pairings)]):
        say(message)
    return pairings


def _perturbations_left_out(pairings: Sequence[_Pairing]) -> Iterator[str]:
    for entrant, questions, refusals in pairings:
        others = [pairing.refusals for pairing in pairings if pairing.questions is questions]
        for name, error in refusals.items():
            if error:
                suits_another = any(name in suitable(each) for each in others)
                what = f"{name} for {entrant.title}" if suits_another else name
                yield leaving_out(what, questions, error)


def _question_sets(registry: Registry, entrants: Sequence[_Entrant]) -> list[list[QuestionSet]]:
    """For each entrant. Those that are asked the same share them, so that a suite is read once."""
    requests = [entrant.request for entrant in entrants]
    suites = {name for each in requests for name in each.selection.suites + each.passed_over.suites}
    opened: list[tuple[Selection, list[QuestionSet]]] = []
    for request in requests:
        asked = request.selection
        if (question_sets := next((sets for s, sets in opened if s == asked), None)) is None:
            selection = replace(
                asked,
                needs_training=any(e.learns for e in entrants if e.request.selection == asked),
                other_suites=tuple(sorted(suites.difference(asked.suites))),
            )
            question_sets = open_question_sets(registry, selection)
            for questions in question_sets:
                scorer_for(questions)
        opened.append((asked, question_sets))
    return [question_sets for _, question_sets in opened]


def _misfit(spec: ModelSpec, questions: QuestionSet) -> UsageError | None:
    """Why the model cannot be asked these questions, if it cannot."""
    try:
        with spec.blame():
            source = f"the suite {questions.suite_name!r}"
            check_tables(spec.sample, questions.tables.values(), source)
        _check_training(spec, questions)
    except UsageError as error:
        return error
    return None


def _job(pairing: _Pairing, seed: int, hardware: Hardware, cache: Cache) -> Job:
    entrant = pairing.entrant
    request, spec, title = entrant
    return Job(
        spec=spec,
        questions=pairing.questions,
        seed=seed,
        perturbations=suitable(pairing.refusals),
        train_perturbation=entrant.train_perturbation,
        device=hardware.device,
        precision=_precision(spec, hardware),
        cache=cache.throwaway if spec.given else cache,
        title=title,
        name=request.name,
    )


def _distinct(jobs: Sequence[Job]) -> list[Job]:
    """A sweep repeats a model that does not take the option which is swept."""
    names: dict[object, str] = {}
    distinct: dict[object, Job] = {}
    for job in jobs:
        spec, questions = job.spec, job.questions
        model = spec.given or spec.label, repr(spec.choices), job.train_perturbation
        how_asked = replace(
            questions.selection, suites=(), splits=(), other_suites=(), needs_training=False
        )
        splits = questions.split_name, questions.trains_on.split_name
        row = model, questions.suite_name, splits, repr(how_asked)
        if job.name and names.setdefault(row, job.name) != job.name:
            raise UsageError(
                f"The rows {names[row]!r} and {job.name!r} are the same model with the same "
                "options, which a leaderboard shows as one row, whatever their seeds and "
                "perturbations. Leave one out."
            )
        run = row, job.seed, job.perturbations
        if run not in distinct or job.name:
            distinct[run] = job
    return list(distinct.values())


def _with_titles_apart(entrants: Sequence[_Entrant]) -> list[_Entrant]:
    """Add to each title what differs among the entrants that share it, as in a sweep."""

    def settings(entrant: _Entrant) -> dict[str, object]:
        selection = entrant.request.selection
        others = {
            "profile": selection.profile,
            "limit": selection.limit,
            "data": selection.sources.data,
            "tables": selection.sources.tables,
            "train_suite": selection.train_suite,
            "train_perturb": entrant.train_perturbation,
        }
        return entrant.spec.options | {key: value for key, value in others.items() if value}

    titled, with_settings = [], [(entrant, settings(entrant)) for entrant in entrants]
    for entrant, own in with_settings:
        alike = [theirs for other, theirs in with_settings if other.title == entrant.title]
        differing = (key for key in own if any(each.get(key) != own[key] for each in alike))
        words = [entrant.title, *(f"{key}={own[key]}" for key in differing)]
        titled.append(entrant._replace(title=" ".join(words)))
    return titled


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
    only_tests = f"the suite {source.suite_name!r} only tests."
    if spec.shot_count and not Training(source, source.training_tasks, seed=0).available:
        raise UsageError(
            f"Model {spec.label}: shots come from a training part, and {only_tests} "
            "To take them from another, name it with --train-suite."
        )
    if not isinstance(model, Trainable):
        return
    if model.per_task and source is not questions:
        raise UsageError(
            f"Model {spec.label}: it trains on each tested task; leave out --train-suite."
        )
    tasks = tuple(questions.tasks) if model.per_task else source.training_tasks
    if not Training(source, tasks, seed=0).available and spec.examples_wanted(0):
        advice = "" if model.per_task else " To train on another, name it: --train-suite biotabqa"
        raise UsageError(f"Model {spec.label}: it trains, and {only_tests}{advice}")
