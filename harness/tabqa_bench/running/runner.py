"""Running requests: train where needed, predict, score and store."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tabqa_bench.cache.keys import family_fingerprint, model_fingerprint
from tabqa_bench.cache.model_folders import cache_root
from tabqa_bench.cache.provenance import merged
from tabqa_bench.cache.reuse import Cache
from tabqa_bench.contracts.errors import TabqaError, system_error
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.messages import say
from tabqa_bench.results.reading import Run
from tabqa_bench.results.recording import record_run
from tabqa_bench.results.run_folder import check_writable
from tabqa_bench.running.finished import finished_runs, kept
from tabqa_bench.running.garbage import collecting_seldom
from tabqa_bench.running.hardware import choose_hardware
from tabqa_bench.running.jobs import Job
from tabqa_bench.running.model_runner import CheckpointLost, ModelRunner
from tabqa_bench.running.planning import plan
from tabqa_bench.running.request import Request, Setup


class Finished(NamedTuple):
    """The runs that were stored, and why the others were not."""

    runs: list[Run]
    failures: list[TabqaError]


def run_requests(requests: Sequence[Request], setup: Setup) -> Finished:
    """Run every job. One that fails does not stop the others."""
    # Torch's threads spin while they wait for each other. With another program on one of their
    # cores, the default of 300,000 turns makes training up to ten times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    with ExitStack() as stack:
        registry = stack.enter_context(open_registry(setup.plugins))
        cache = stack.enter_context(open_cache(setup))
        cluster = None
        if setup.workers or setup.scheduler:
            from tabqa_bench.running.workers.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(setup))
        hardware = cluster.hardware if cluster else choose_hardware(setup.device, setup.precision)
        with collecting_seldom():
            jobs, failures = plan(registry, requests, hardware, cache)
        check_writable(setup.out)
        out = setup.out.absolute()  # a model may change the working directory
        runs = {job: kept(job, run) for job, run in finished_runs(jobs, setup).items()}
        claimed, runner = [], ModelRunner(hardware)
        # All at once, so that a model that cannot be found fails before another trains for hours.
        for job in jobs:
            with _noting_failure(failures, jobs, job), collecting_seldom():
                if job not in runs and job.variants:
                    claimed.append(job)
        try:
            if cluster:
                from tabqa_bench.running.workers.dispatch import fill_cache

                # A server is as fast from here, where each of its replies is stored as it comes.
                sent = [job for job in claimed if not (job.spec.runs_elsewhere or job.spec.given)]
                fill_cache(cluster, sent, runner)
            for job in claimed:
                with _noting_failure(failures, jobs, job), _advising(job, setup):
                    runs[job] = _run_job(job, runner, out, setup.command)
        except KeyboardInterrupt:
            say(f"Interrupted. {_how_to_carry_on(claimed, setup)}")
            raise
    in_order = [runs[job] for job in jobs if job in runs]
    return Finished(in_order, list({str(failure): failure for failure in failures}.values()))


@contextmanager
def open_cache(setup: Setup, read_only: bool = False) -> Iterator[Cache]:
    """The user's cache, or under `--no-cache` an empty one that is thrown away."""
    with ExitStack() as stack:
        root = cache_root()
        if not setup.cache:
            root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tabqa-")))
        yield stack.enter_context(closing(Cache(root, resume=setup.resume, read_only=read_only)))


@contextmanager
def _noting_failure(failures: list[TabqaError], jobs: Sequence[Job], job: Job) -> Iterator[None]:
    try:
        yield
    except TabqaError as error:
        if len(jobs) > 1 and str(error) not in map(str, failures):
            say(f"A run of {job.spec.label} has failed, and the others carry on. {error}")
        failures.append(error)


@contextmanager
def _advising(job: Job, setup: Setup) -> Iterator[None]:
    """A failure of a model without a revision says how to keep its work."""
    try:
        yield
    except (TabqaError, OSError) as cause:
        error = system_error(cause) if isinstance(cause, OSError) else cause
        if setup.cache and _needs_resume(job):
            error = type(error)(f"{error} {_how_to_carry_on([job], setup)}")
        if error is cause:
            raise
        raise error from cause


def _needs_resume(job: Job) -> bool:
    entries = (entry for variant in job.variants for entry in variant.entries)
    can_resume = job.spec.revision is None and not job.spec.given
    return can_resume and any(entry.holds_work() for entry in entries)


def _how_to_carry_on(jobs: Sequence[Job], setup: Setup) -> str:
    if not setup.cache:
        return "Nothing was kept of the unfinished run, because of --no-cache."
    if labels := sorted({job.spec.label for job in jobs if _needs_resume(job)}):
        return (
            f"To carry on, run the same command with --resume ({', '.join(labels)} has no "
            "revision, so the harness cannot tell whether it has changed)."
        )
    return "Run the same command again to carry on."


def _run_job(job: Job, runner: ModelRunner, out: Path, command: list[str] | None) -> Run:
    # Each of the job's checkpoints may turn out to be damaged, once.
    for _ in job.variants:
        try:
            return _attempt(job, runner, out, command)
        except CheckpointLost as error:
            say(f"{error} It will be trained again.")
    return _attempt(job, runner, out, command)


def _attempt(job: Job, runner: ModelRunner, out: Path, command: list[str] | None) -> Run:
    if failure := runner.failed_on_workers.get(job.spec):
        raise failure
    trained_tasks: set[str] = set()
    for variant in job.variants:
        if variant.training:
            runner.train(variant)
            count, why = variant.entry.left_out()
            if count:
                share = f"{count:,} of {variant.example_count:,}"
                say(f"{variant.title} left out {share} training examples: {why}")
            if variant.example_count and variant.training.questions is job.questions:
                trained_tasks.update(variant.training.tasks)
    return record_run(
        job.questions,
        runner.answered(job),
        out,
        reads=job.spec.reads,
        model_fields=partial(_model_fields, job, command),
        trained_tasks=trained_tasks,
        price=job.spec.prompting.dollars if job.spec.prompting else None,
    )


def _model_fields(job: Job, command: list[str] | None) -> dict[str, Any]:
    """What `RunInfo` says of the model, and of the work that it did."""
    spec, variants = job.spec, job.variants
    entries = [entry for each in variants for entry in (each.entry, *each.entry.earlier)]
    provenance = merged(entry.provenance() for entry in entries)
    dependencies = sorted(provenance.dependencies)
    trainings = [variant.training for variant in variants if variant.training]
    sources = [job.shot_source] if job.shot_source else trainings
    digests = [variant.examples_digest for variant in variants]
    fields: dict[str, Any] = {
        "command": command,
        "name": job.name,
        "model": spec.label,
        "options": spec.options,
        "restated_defaults": spec.restated_defaults,
        "revision": spec.revision,
        "seed": job.seed,
        "model_fingerprint": model_fingerprint(job.model_key, job.seed, digests),
        "family_fingerprint": family_fingerprint(job.model_key, sources, spec.reads),
        "code": {each.name: each.digest for each in dependencies},
        "weights_ids": [job.cache.weights_id(job.model_key)] if spec.revision is None else [],
        "device": " and ".join(sorted(provenance.devices)) or "unknown",
        "processor": " and ".join(sorted(provenance.processors)) or "unknown",
        "precision": job.precision,
        "rounds_by_batch": spec.sample.rounds_by_batch(job.device, job.precision),
        "versions": dict(pair for each in dependencies for pair in each.versions)
        | spec.registry.plugin_versions(),
    }
    if spec.sample.uses_profile:
        fields["profile"] = spec.profile
    if sources:
        source = job.questions.trains_on
        file = source.selection.train_data
        if "train_tables" in source.suite.takes:
            file = source.selection.sources.train_tables
        split = f", split {source.split_name}" if source.split_name else ""
        fields |= {
            "train_perturbation": job.train_perturbation,
            "training_suite": None if source is job.questions else source.suite_name + split,
            "training_file": file.name if file else None,
        }
    if trainings:
        fields |= {
            "training_examples": sum(variant.example_count for variant in variants),
            "examples_left_out": sum(each.entry.left_out()[0] for each in variants),
            "train_seconds": round(sum(each.entry.train_seconds() or 0 for each in variants), 2),
        }
    return fields
