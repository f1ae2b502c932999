"""What a request would cost, without running it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.replies import ReplyCache
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Estimate, Trainable, ignore_progress
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.running.finished import finished_runs
from tabqa_bench.running.hardware import choose_hardware
from tabqa_bench.running.jobs import Job
from tabqa_bench.running.language.preview import Preview
from tabqa_bench.running.model_runner import ModelRunner
from tabqa_bench.running.planning import plan
from tabqa_bench.running.request import Request, Setup
from tabqa_bench.running.runner import open_cache


@dataclass(frozen=True)
class Remaining:
    """The part of a job that is neither cached nor done by an earlier job of the grid."""

    job: Job
    trainings: int
    questions: int
    cached: bool
    estimate: Estimate | None
    preview: Preview | None = None
    """Of a language model's calls."""


def remaining_work(requests: Sequence[Request], setup: Setup) -> list[Remaining]:
    """A line for each job."""
    with open_registry(setup.plugins) as registry, open_cache(setup, read_only=True) as cache:
        runner = ModelRunner(choose_hardware(setup.device, setup.precision))
        jobs, failures = plan(registry, requests, runner.hardware, cache)
        if failures:
            raise failures[0]
        planned: dict[CacheEntry, set[bytes]] = {}
        finished = finished_runs(jobs, setup)
        return [
            Remaining(job, 0, 0, True, None)
            if job in finished
            else _remaining(job, runner, planned)
            for job in jobs
        ]


def total(estimates: Iterable[Estimate | None]) -> Estimate | None:
    """Of those that are known, if any is."""
    if not (known := list(filter(None, estimates))):
        return None
    return Estimate(sum(each.seconds for each in known), sum(each.disk_bytes for each in known))


def _remaining(job: Job, runner: ModelRunner, planned: dict[CacheEntry, set[bytes]]) -> Remaining:
    examples = {
        variant: variant.example_count
        for variant in job.variants
        if variant.training
        and variant.entry.train_seconds() is None
        and variant.entry not in planned
    }
    questions: Counter[CacheEntry] = Counter()
    cached, model = True, job.spec.sample
    preview = Preview() if job.spec.prompting else None
    replies_in = cache(ReplyCache)
    for chunk in job.chunks():
        for variant, queries in job.by_variant(chunk)[1].items():
            entry = variant.entry
            missing = queries.keys() - entry.known_answers(list(queries)).keys()
            cached = cached and not missing
            new = sorted(missing - planned.setdefault(entry, set()))
            questions[entry] += len(new)
            if (
                new
                and preview
                and isinstance(model, LanguageModel)
                and (paid := variant.back_end_entry)
            ):
                counted = planned.setdefault(paid, set())
                with job.spec.blame(), replies_in(paid).kept_open():
                    asked = (queries[key] for key in new)
                    preview.add(variant.script(model), asked, replies_in(paid), counted)
            planned[entry] |= missing
    estimates = []
    if isinstance(model, Trainable):
        for each in job.variants:
            context = runner.context(each, each.entry.checkpoint, ignore_progress)
            estimates.append(model.estimate(examples.get(each, 0), questions[each.entry], context))
    estimate = total(estimates) if all(estimates) else None
    return Remaining(job, len(examples), questions.total(), cached, estimate, preview)
