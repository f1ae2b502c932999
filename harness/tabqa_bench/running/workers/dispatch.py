"""Handing out a grid's trainings and questions, and committing what comes back."""

import math
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from importlib import metadata
from itertools import islice
from typing import Any, TypeAlias
from uuid import uuid4

import cloudpickle
from distributed import Future, KilledWorker, as_completed
from msgspec.structs import replace

from tabqa_bench.cache.dependencies import place_of
from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.keys import model_key
from tabqa_bench.cache.provenance import Provenance
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.models import Progress
from tabqa_bench.contracts.queries import Query
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.loading.registry import Plugin
from tabqa_bench.messages import progress, say
from tabqa_bench.running.asking import Breaker, next_batch_size, spread_first
from tabqa_bench.running.jobs import Job, Variant
from tabqa_bench.running.model_runner import ModelRunner
from tabqa_bench.running.workers import remote
from tabqa_bench.running.workers.cluster import MUST_MATCH, Cluster

Pending: TypeAlias = "Future[Any]"  # in quotes, since older releases of Dask take no parameter
Submitted = tuple[Pending, Variant, Callable[[Variant, Any], None]]
"""A task, the variant that it is for, and what to do with its result."""


def fill_cache(cluster: Cluster, jobs: Sequence[Job], runner: ModelRunner) -> None:
    """Have the workers train every checkpoint and answer every query that the cache lacks."""
    dispatcher = _Dispatcher(cluster, jobs, runner)
    # A query may hold a perturbation's own kind of table, and workers load only the model's file.
    names = {name for job in jobs for name in job.spec.registry.user_modules.loaded()}
    modules = [sys.modules[name] for name in names if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        with ExitStack() as locks:
            dispatcher.drain(dispatcher.trainings(locks))
        with progress("Asking the workers") as show:
            dispatcher.drain(dispatcher.questions(show))
    except CancelledError as error:
        raise TabqaError("Lost the scheduler. The work that came back is in the cache.") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
        with suppress(Exception):  # the cluster may be gone
            cluster.client.run(remote.release, assignment_ids=dispatcher.assignment_ids())


class _Dispatcher:
    def __init__(self, cluster: Cluster, jobs: Sequence[Job], runner: ModelRunner) -> None:
        self._cluster, self._jobs = cluster, jobs
        self._errors, self._failed = runner.errors_on_workers, runner.failed_on_workers
        variants = {variant.entry: variant for job in jobs for variant in job.variants}
        self._variants = sorted(variants.values(), key=lambda variant: variant.entry.folder)
        self._assignments = {
            entry: self._assignment(variant) for entry, variant in variants.items()
        }
        self._in_flight: defaultdict[CacheEntry, set[bytes]] = defaultdict(set)
        self._breakers: defaultdict[ModelSpec, Breaker] = defaultdict(Breaker)
        self._batch_sizes: dict[ModelSpec, int] = {}
        self._asked = self._answered = 0

    def assignment_ids(self) -> list[str]:
        return [assignment.id for assignment in self._assignments.values()]

    def drain(self, tasks: Iterator[Submitted]) -> None:
        """Keep two tasks a worker under way: Dask places them, and repeats a dead worker's."""
        pending: dict[Pending, Submitted] = {}
        finished = as_completed(loop=self._cluster.client.loop)
        while True:
            for task in islice(tasks, max(0, 2 * self._cluster.size() - len(pending))):
                pending[task[0]] = task
                finished.add(task[0])
            if not pending:
                return
            future, variant, store = pending.pop(next(finished))
            try:
                store(variant, future.result())
            except TabqaError as error:
                self._failed.setdefault(variant.spec, error)
            except KilledWorker:
                self._failed[variant.spec] = TabqaError(
                    f"Model {variant.spec.label} killed every worker that tried one of its tasks; "
                    "their logs say why (often memory)."
                )

    def trainings(self, locks: ExitStack) -> Iterator[Submitted]:
        for variant in self._variants:
            entry, assignment = variant.entry, self._assignments[variant.entry]
            if not variant.training or variant.spec in self._failed or not entry.drop_if_damaged():
                continue
            locks.enter_context(entry.training_lock())
            if entry.train_seconds() is None:
                entry.scratch.mkdir(exist_ok=True)
                for marker in entry.scratch.glob(f"*{assignment.marker.suffix}"):
                    marker.unlink()  # a killed run's, whose worker may still be at it
                assignment.marker.touch()
                locks.callback(assignment.marker.unlink, missing_ok=True)
                future = self._submit(partial(remote.train, assignment, variant.examples()))
                yield future, variant, self._store_checkpoint

    def questions(self, show: Progress) -> Iterator[Submitted]:
        for job in self._jobs:
            # What goes wrong in making a job's queries does so again when it is scored.
            with suppress(TabqaError):
                for chunk in job.chunks():
                    for variant, queries in job.by_variant(chunk)[1].items():
                        yield from self._batches(variant, queries, show)

    def _batches(
        self, variant: Variant, queries: dict[bytes, Query], show: Progress
    ) -> Iterator[Submitted]:
        entry, spec = variant.entry, variant.spec
        cached = entry.known_answers(sorted(queries))
        self._breakers[spec].has_answered |= bool(cached)
        taken = cached.keys() | self._in_flight[entry] | self._errors[entry].keys()
        keys = spread_first([key for key in queries if key not in taken])
        if not keys or spec in self._failed:
            return
        self._asked += len(keys)
        self._in_flight[entry].update(keys)
        checkpoint = None
        if variant.training:
            checkpoint = self._submit(partial(bytes, entry.pack_checkpoint()))
        fair_share = math.ceil(len(keys) / self._cluster.size())
        waiting = iter(keys)
        while spec not in self._failed:
            size = min(fair_share, self._batch_sizes.get(spec, spec.sample.min_batch) or 1)
            if not (batch := [(key, queries[key]) for key in islice(waiting, size)]):
                return
            work = partial(remote.answer, self._assignments[entry], queries=batch)
            yield self._submit(work, checkpoint), variant, partial(self._store_answers, show)

    def _submit(self, work: Callable[..., object], *futures: "Pending | None") -> Pending:
        # Pickled here, so that Dask neither searches the data for tasks nor hangs on a fault in it.
        task = partial(_run_pickled, cloudpickle.dumps(work))
        future: Pending = self._cluster.client.submit(task, *futures, key=f"tabqa-{uuid4()}")
        return future

    def _store_checkpoint(self, variant: Variant, result: tuple[bytes, float, Provenance]) -> None:
        archive, seconds, provenance = result
        _note(variant, provenance)
        variant.entry.unpack_checkpoint(archive, seconds)
        say(f"A worker has trained {variant.title} (seed {variant.seed}) in {seconds:.0f} s.")

    def _store_answers(
        self, show: Progress, variant: Variant, result: tuple[dict[bytes, TimedAnswer], Provenance]
    ) -> None:
        entry, spec = variant.entry, variant.spec
        batch, provenance = result
        _note(variant, provenance)
        entry.add_answers(batch)
        self._errors[entry] |= {k: t for k, t in batch.items() if t.answer.error is not None}
        self._in_flight[entry] -= batch.keys()
        with spec.blame():
            self._breakers[spec].note(list(batch.values()))
        self._batch_sizes[spec] = next_batch_size(spec.sample, list(batch.values()))
        self._answered += len(batch)
        show(self._answered, self._asked)

    def _assignment(self, variant: Variant) -> remote.Assignment:
        spec = variant.spec
        return remote.Assignment(
            id=uuid4().hex,
            label=spec.label,
            option_texts=spec.option_texts,
            title=variant.title,
            seed=variant.seed,
            profile=spec.profile,
            precision=variant.precision,
            device=self._cluster.hardware.device,
            worker_device=self._cluster.worker_device,
            files=_plugin_files(spec),
            plugins=tuple(plugin.file.path for plugin in _file_plugins(spec)),
            model_key=model_key(spec, variant.precision, self._cluster.hardware.device),
            shots=variant.shots,
            modules={
                name: file.content for name, file in spec.registry.user_modules.helpers().items()
            },
            versions={package: metadata.version(package) for package in MUST_MATCH},
            scratch=variant.entry.scratch,
        )


def _run_pickled(work: bytes, *inputs: object) -> object:
    return cloudpickle.loads(work)(*inputs)


def _note(variant: Variant, provenance: Provenance) -> None:
    """A worker has the plugin's folder somewhere else, but its files are ours."""
    here = place_of(variant.spec)
    moved = (replace(each, place=here) if each.path else each for each in provenance.dependencies)
    variant.entry.note(replace(provenance, dependencies=frozenset(moved)))


def _file_plugins(spec: ModelSpec) -> list[Plugin]:
    return list({p.file.path: p for p in spec.plugins if not p.distribution}.values())


def _plugin_files(spec: ModelSpec) -> dict[str, bytes]:
    """The `--plugin` files, the modules and packages beside them, and others imported so far."""
    if not (plugins := [plugin.file for plugin in _file_plugins(spec)]):
        return {}
    files = {plugin.path.name: plugin.content for plugin in plugins}
    for name, (path, content) in spec.registry.user_modules.helpers().items():
        if path.suffix == ".py":
            suffix = "/__init__.py" if path.name == "__init__.py" else ".py"
            files.setdefault(name.replace(".", "/") + suffix, content)
    for folder in dict.fromkeys(plugin.path.parent for plugin in plugins):
        for module in pkgutil.iter_modules([str(folder)]):
            pattern = f"{module.name}/**/*.py" if module.ispkg else f"{module.name}.py"
            for path in folder.glob(pattern):
                files.setdefault(path.relative_to(folder).as_posix(), path.read_bytes())
    return files
