"""Training models and getting their answers in this process, through the cache."""

import gc
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from tabqa_bench.cache.dependencies import imported_so_far
from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.provenance import Provenance
from tabqa_bench.cache.replies import ReplyCache
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Context, Model, Progress, Trainable
from tabqa_bench.contracts.queries import Example, Query
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.messages import progress, say
from tabqa_bench.questions.perturbing import Asked
from tabqa_bench.running.asking import Breaker, ask_in_batches, spread_first
from tabqa_bench.running.garbage import collecting_seldom
from tabqa_bench.running.hardware import Hardware, check_gpus
from tabqa_bench.running.jobs import Job, Variant


class CheckpointLost(TabqaError):
    """A checkpoint turned out to be damaged or deleted, and must be trained again."""


class ModelRunner:
    """Keeps one model loaded at a time."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        # What went wrong on workers is not tried again here.
        self.errors_on_workers: defaultdict[CacheEntry, dict[bytes, TimedAnswer]] = defaultdict(
            dict
        )
        self.failed_on_workers: dict[ModelSpec, TabqaError] = {}
        self._loaded: tuple[CacheEntry, Model] | None = None
        self._replies: ReplyCache | None = None
        """Those of the loaded model."""
        self._noted: tuple[CacheEntry, int] | None = None

    def train(
        self,
        variant: Variant,
        examples: Sequence[Example] | None = None,
        check_in: Callable[[], None] = lambda: None,
    ) -> None:
        """Make sure that the variant has its checkpoint.

        `check_in` is called whenever the fit reports progress, and may raise to stop it.
        """
        entry = variant.entry
        if entry.train_seconds() is not None:
            return
        with entry.training_lock():
            if entry.train_seconds() is not None:
                return
            if examples is None:
                with collecting_seldom():
                    examples = variant.examples()
            self._unload()
            model = variant.spec.create_unchanged()
            assert isinstance(model, Trainable)
            entry.begin_checkpoint()
            where = f"{self.hardware.device}, {variant.precision}"
            say(f"Training {variant.title} on {len(examples):,} examples ({where}).")
            stopwatch = _Stopwatch(entry.scratch / ".seconds")
            with progress(f"Training {variant.title}") as show, variant.spec.blame():

                def report(done: int, total: int, note: str = "") -> None:
                    check_in()
                    self._note_provenance(variant)
                    stopwatch.tick()
                    show(done, total, note)

                try:
                    context = self.context(variant, entry.draft, report)
                    model.fit(examples, replace(context, left_out=entry.note_left_out))
                finally:  # a fit that is stopped leaves its state behind too
                    self._note_provenance(variant)
            entry.commit_checkpoint(stopwatch.seconds())

    def answered(self, job: Job) -> Iterator[tuple[Asked, TimedAnswer]]:
        """Each of the job's queries with its answer, from the cache where it is there."""
        breaker = Breaker()
        for chunk in job.chunks():
            keys, groups = job.by_variant(chunk)
            found = {
                each: self._complete(each, queries, breaker) for each, queries in groups.items()
            }
            for asked, key in zip(chunk, keys, strict=True):
                answers = found[job.variant_by_task[asked.item.task]]
                answer, seconds = timed = answers[key]
                breaker.has_answered |= answer.error is None
                yield asked, timed
                if answer.usage:
                    # Perturbations that look alike to the model share an answer, which cost once.
                    answers[key] = TimedAnswer(replace(answer, usage=None), seconds)

    def ask(
        self, variant: Variant, queries: Mapping[bytes, Query]
    ) -> Generator[dict[bytes, TimedAnswer]]:
        """Ask the model, and yield checked answers batch by batch."""
        model = self._load(variant)
        if isinstance(model, LanguageModel):
            yield from self._converse(variant, model, queries)
            return
        order = spread_first(list(queries))
        reads, keys = variant.spec.reads, iter(order)
        views = [queries[key].view(reads) for key in order]
        with variant.spec.blame():
            for batch in ask_in_batches(model, views):
                yield {next(keys): answer for answer in batch}

    def provenance(self, variant: Variant) -> Provenance:
        """That of the work which this process has just done."""
        device, processor = self.hardware.device, self.hardware.processor
        return Provenance(
            frozenset([device]), frozenset([processor]), imported_so_far(variant.spec)
        )

    def context(self, variant: Variant, checkpoint: Path, report: Progress) -> Context:
        """What the variant's `fit` or `load` is told."""
        seed, precision, scratch = variant.seed, variant.precision, variant.entry.scratch
        return Context(
            seed, self.hardware.device, precision, variant.spec.profile, checkpoint, scratch, report
        )

    def _converse(
        self, variant: Variant, model: LanguageModel, queries: Mapping[bytes, Query]
    ) -> Iterator[dict[bytes, TimedAnswer]]:
        from tabqa_bench.running.language.answering import converse  # asyncio is slow to import

        assert variant.back_end_entry
        self._note_provenance(variant)
        self._replies = self._replies or ReplyCache(variant.back_end_entry)
        with variant.spec.blame():
            yield from converse(variant.script(model), queries, self._replies)

    def _note_provenance(self, variant: Variant) -> None:
        # Only another import can add to it.
        modules = variant.spec.registry.user_modules
        state = variant.entry, len(sys.modules) + len(modules.imported) + len(modules.not_found)
        if self._noted != state:
            variant.entry.note(self.provenance(variant))
            if variant.back_end_entry:
                dependencies = imported_so_far(variant.spec.back_end)
                variant.back_end_entry.note(Provenance(dependencies=dependencies))
            self._noted = state

    def _complete(
        self, variant: Variant, queries: Mapping[bytes, Query], breaker: Breaker
    ) -> dict[bytes, TimedAnswer]:
        entry = variant.entry
        known = entry.known_answers(sorted(queries))
        # On a second run, all that is left may be the queries on which a sound model fails.
        still_works = partial(self._answers_any, variant, {k: queries[k] for k in islice(known, 1)})
        known |= self.errors_on_workers[entry]
        if missing := {key: query for key, query in queries.items() if key not in known}:
            # Closed at once, so that a failure or Ctrl-C here stops the calls in flight.
            asking = closing(self.ask(variant, missing))
            with progress(f"Asking {variant.title}") as show, asking as batches:
                done = 0
                for batch in batches:
                    self._note_provenance(variant)
                    with variant.spec.blame():
                        check_gpus(batch.values())
                    entry.add_answers(batch)
                    known |= batch
                    with variant.spec.blame():
                        breaker.note(list(batch.values()), still_works)
                    show(done := done + len(batch), len(missing))
        return known

    def _answers_any(self, variant: Variant, queries: Mapping[bytes, Query]) -> bool:
        if variant.back_end_entry:  # it would only find the replies in the cache
            return bool(queries)
        batches = self.ask(variant, queries)
        return any(each.answer.error is None for batch in batches for each in batch.values())

    def _load(self, variant: Variant) -> Model:
        entry = variant.entry
        if self._loaded and self._loaded[0] == entry:
            return self._loaded[1]
        self._unload()
        trained = isinstance(variant.spec.sample, Trainable)
        if trained and entry.drop_if_damaged():
            raise CheckpointLost(f"The checkpoint of {variant.title} in {entry.folder} is damaged.")
        model = variant.spec.create() if trained else variant.spec.create_unchanged()
        with progress(f"Loading {variant.title}") as show, variant.spec.blame():
            model.load(self.context(variant, entry.checkpoint, show))
        self._loaded = entry, model
        return model

    def _unload(self) -> None:
        if self._loaded:
            self._loaded = self._replies = None
            gc.collect()  # a model that refers to itself would keep its memory from the next


class _Stopwatch:
    """Counts the time of a fit across interruptions, so that a resumed one does not look fast."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._started = self._saved = time.monotonic()
        with suppress(OSError, ValueError):
            self._started -= int(path.read_text())

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def tick(self) -> None:
        """Save the time if a second has passed."""
        if time.monotonic() - self._saved > 1:
            self._saved = time.monotonic()
            self._path.write_text(str(int(self.seconds())))
