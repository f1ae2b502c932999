"""Finding the runs that a study has finished before, so that it does only what is missing.

The cache does that for a model with a revision. A served model without one may have changed behind
its name, so its cached replies cannot be mixed with new ones. But a run that was finished is a
whole measurement of the model as it then was, and to make it again would cost money.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from tabqa_bench.cache.dependencies import Dependency, changed_since, imported_so_far
from tabqa_bench.cache.keys import (
    ControlFingerprints,
    model_fingerprint,
    perturbation_fingerprint,
)
from tabqa_bench.cache.metric_keys import metric_fingerprint
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.messages import say
from tabqa_bench.results.costs import CostMeter
from tabqa_bench.results.reading import Run, find_runs
from tabqa_bench.results.recording import scorer_for
from tabqa_bench.results.records import FORMAT, RunInfo
from tabqa_bench.results.run_folder import amend_run
from tabqa_bench.running.jobs import Job
from tabqa_bench.running.request import Setup


def finished_runs(jobs: Sequence[Job], setup: Setup) -> dict[Job, Run]:
    """The newest run in `setup.out` of each job that need not be done again."""
    # --resume says that the model has not changed, so the cache can serve, as under a revision.
    if not (setup.is_study and setup.cache) or setup.resume:
        return {}
    seeds_of_a_row = defaultdict(list)
    for job in filter(_is_served_without_revision, jobs):
        seeds_of_a_row[job.spec, job.questions].append(job)
    stored = find_runs([setup.out])[0] if seeds_of_a_row else []
    stored.sort(key=lambda run: run.info.recency, reverse=True)
    finished: dict[Job, Run] = {}
    for seeds in seeds_of_a_row.values():
        found = {job: run for job in seeds if (run := _newest_run_of(job, stored))}
        if len(found) == len(seeds) and _still_count([r.info for r in found.values()], stored):
            finished |= found
    _say_what_is_kept(finished, jobs)
    return finished


def kept(job: Job, run: Run) -> Run:
    """A finished run, with the name and the price that the study now gives."""
    assert job.spec.prompting
    price, cost = job.spec.prompting.dollars, run.info.cost
    if cost and cost.tokens_per_question is not None and cost.price != price:
        meter = CostMeter()
        for record in run.predictions():
            if record["perturbation"] == CONTROL:
                meter.add(record)
        run = amend_run(run, cost=meter.cost(price))
    if job.name and job.name != run.info.name:
        run = amend_run(run, name=job.name)
    return run


def _is_served_without_revision(job: Job) -> bool:
    spec = job.spec
    if spec.given or not spec.runs_elsewhere:
        return False
    with suppress(TabqaError):  # which fails this job alone, as it claims its place in the cache
        return spec.revision is None
    return False


def _newest_run_of(job: Job, stored: Sequence[Run]) -> Run | None:
    return next((run for run in stored if run.has_predictions and _is_of(job, run.info)), None)


def _still_count(seeds: Sequence[RunInfo], stored: Sequence[Run]) -> bool:
    """A leaderboard counts only the runs that had the weights of the model's newest run."""

    def model_and_questions(info: RunInfo) -> tuple[object, ...]:
        return info.family_fingerprint, info.suite, info.split, info.questions_fingerprint

    newest = next(
        run.info
        for run in stored
        if model_and_questions(run.info) == model_and_questions(seeds[0])
        and run.info.has_same_code(seeds[0])
    )
    are_of_one_model = bool(set.intersection(*(set(info.weights_ids) for info in seeds)))
    return are_of_one_model and any(
        set(info.weights_ids).intersection(newest.weights_ids)
        or (info.seed, info.answers_fingerprint) == (newest.seed, newest.answers_fingerprint)
        for info in seeds
    )


def _is_of(job: Job, info: RunInfo) -> bool:
    """Whether all that the harness can see of the job is as it was for the stored run."""
    questions, corpus = job.questions, job.questions.corpus
    perturbations = job.perturbations[1:]
    return (
        info.format == FORMAT
        and (info.suite, info.split) == (questions.suite_name, questions.split_name)
        and info.model_fingerprint == model_fingerprint(job.model_key, job.seed, [job.shots_digest])
        and (info.metric, info.average) == (corpus.metric, corpus.average)
        and info.metric_fingerprints.get(corpus.metric)
        == metric_fingerprint(questions.registry, corpus.metric)
        and info.questions_fingerprint == _questions_fingerprint(job)
        and all(
            info.perturbation_fingerprints.get(name) == perturbation_fingerprint(questions, name)
            for name in perturbations
        )
        and _has_same_code(job, info)
    )


def _questions_fingerprint(job: Job) -> str:
    fingerprints = ControlFingerprints(job.questions, scorer_for(job.questions).ranking.takes)
    for item in job.items():
        fingerprints.add(item, None)
    return fingerprints.questions.hexdigest()


def _has_same_code(job: Job, info: RunInfo) -> bool:
    now = {each.name: each.digest for each in imported_so_far(job.spec)}
    others = (Dependency(*pair) for pair in info.code.items() if pair not in now.items())
    return not changed_since(frozenset(others), job.spec)


def _say_what_is_kept(finished: dict[Job, Run], jobs: Sequence[Job]) -> None:
    asked_now = {job.name or job.spec.label for job in jobs if job not in finished}
    by_row: dict[str, list[RunInfo]] = {}
    for job, run in finished.items():
        by_row.setdefault(job.name or job.spec.label, []).append(run.info)
    for row, infos in by_row.items():
        count = "its finished run" if len(infos) == 1 else f"{len(infos)} finished runs"
        since = min(info.created for info in infos)[:10]
        say(
            f"{row} keeps {count}, made since {since}. If the server's model has changed, give "
            "it a revision among its options, and it is asked again."
        )
        if row in asked_now:
            say(f"The other runs of {row} are asked now, so its scores are from different times.")
        if errors := sum(info.errors for info in infos):
            say(
                f"The kept scores of {row} count failed queries as wrong ({errors:,} in all). If "
                "the model has not changed, --resume asks only those again."
            )
