"""Choosing the entry to work in: an earlier one if that can be trusted, or else a new one."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tabqa_bench.cache.dependencies import changed_since, imported_so_far
from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.generated import (
    RememberedDigest,
    questions_key,
    questions_store,
    training_key,
)
from tabqa_bench.cache.keys import ExamplesDigest, examples_digest, variant_key
from tabqa_bench.cache.model_folders import ModelFolder, model_folder
from tabqa_bench.cache.provenance import Provenance
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.messages import progress, say
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.questions.training import Training


class _Claim(NamedTuple):
    spec: ModelSpec
    key: str
    needs_same_code: bool = True
    is_quiet: bool = False


class Cache:
    """One command's use of the cache. Until it is closed, its models cannot be cleared."""

    def __init__(self, root: Path, *, resume: bool, read_only: bool = False) -> None:
        self._root, self._resume, self._read_only = root, resume, read_only
        self._attempt = f"{time.time_ns():016x}"
        self._weights_ids: dict[ModelFolder, str] = {}
        self._chosen: dict[tuple[str, str], CacheEntry] = {}
        self._drawn: set[QuestionSet] = set()
        self._said: set[str] = set()
        self._marks = ExitStack()

    def close(self) -> None:
        self._marks.close()

    @cached_property
    def throwaway(self) -> "Cache":
        """An empty cache that goes when this one closes, for work that nothing may reuse."""
        root = self._marks.enter_context(tempfile.TemporaryDirectory(prefix="tabqa-"))
        return self._marks.enter_context(closing(Cache(Path(root), resume=False)))

    def entry(self, spec: ModelSpec, model_key: str, seed: int, examples: str | None) -> CacheEntry:
        """Where the model keeps its work with this seed, and with the examples of this digest."""
        # A language model's answers are quickly made again from its replies, so only those matter.
        claim = _Claim(spec, variant_key(seed, examples), is_quiet=spec.prompting is not None)
        return self._entry(model_key, claim)

    def back_end_entry(self, spec: ModelSpec, back_end_key: str, seed: int) -> CacheEntry:
        """Where a language model keeps its replies."""
        key, needs_same_code = variant_key(seed, None), not spec.runs_elsewhere
        return self._entry(back_end_key, _Claim(spec.back_end, key, needs_same_code))

    def examples_digest(
        self, spec: ModelSpec, model_key: str, training: Training
    ) -> ExamplesDigest:
        """Examples are slow to make, so it is remembered wherever it cannot go stale."""
        folder, key = model_folder(self._root, model_key), training_key(training, spec)
        known = folder.examples_digests.get([key]).get(key) if key else None
        if known and not changed_since(known.dependencies, spec):
            return known.digest
        digest = examples_digest(training.examples(), spec.reads)
        if key and not self._read_only:
            with self._writing():
                self._hold(folder, spec)
            folder.examples_digests.put([(key, RememberedDigest(digest, imported_so_far(spec)))])
        return digest

    def draw(self, questions: QuestionSet) -> None:
        """Give our own tasks the test questions that they made before, or else keep them now."""
        if questions in self._drawn:
            return
        store = questions_store(self._root)
        keys = {task: key for task in questions.tasks if (key := questions_key(questions, task))}
        known = store.get(list(keys.values()))
        with progress(f"Making the questions of {questions.suite_name}") as show:
            for done, (task, key) in enumerate(keys.items()):
                show(done, len(keys), "tasks")
                if key in known:
                    questions.restore(task, known[key])
                elif not self._read_only:
                    drawn = list(questions.tested(task))
                    with self._writing():
                        self._root.mkdir(parents=True, exist_ok=True)
                    store.put([(key, drawn)])
        self._drawn.add(questions)

    def weights_id(self, model_key: str) -> str:
        """Stands for the weights of a model without a revision. `--resume` keeps the newest one."""
        return self._weights_ids[model_folder(self._root, model_key)]

    def _entry(self, model_key: str, claim: _Claim) -> CacheEntry:
        if (model_key, claim.key) not in self._chosen:
            folder = model_folder(self._root, model_key)
            with self._writing():
                self._chosen[model_key, claim.key] = self._claim(claim, folder)
        return self._chosen[model_key, claim.key]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TabqaError(
                f"Cannot write to the cache at {self._root}: {error.strerror}. "
                "Set TABQA_CACHE to another folder."
            ) from error

    def _hold(self, folder: ModelFolder, spec: ModelSpec) -> None:
        if folder not in self._weights_ids:
            self._marks.enter_context(folder.in_use(spec.label))
            earlier = (e.folder.name.rpartition("-")[2] for e in folder.entries() if e.holds_work())
            self._weights_ids[folder] = max(earlier if self._resume else (), default=self._attempt)

    def _claim(self, claim: _Claim, folder: ModelFolder) -> CacheEntry:
        if self._read_only:
            return self._choose(claim, folder)
        self._hold(folder, claim.spec)
        with folder.guard():
            entry = self._choose(claim, folder)
            if not entry.holds_work():
                entry.note(Provenance(dependencies=imported_so_far(claim.spec)))
        return entry

    def _choose(self, claim: _Claim, folder: ModelFolder) -> CacheEntry:
        spec, trusted, reasons = claim.spec, [], []
        for entry in folder.entries(claim.key):
            if not (doubt := self._doubt(claim, entry)):
                trusted.append(entry)
            elif entry.holds_work():
                reasons.append(doubt)
        # An empty one may be that of a run which has just begun, and whose training can be shared.
        if usable := [entry for entry in trusted if entry.holds_work()] or trusted:
            if spec.revision is None and len(usable) > 1 and not claim.is_quiet:
                self._say_once(
                    f"--resume mixes the answers of {len(usable)} earlier commands. If "
                    f"{spec.label} has changed since the first of them, run it without --resume."
                )
            return CacheEntry(usable[0].folder, tuple(usable[1:]))
        if reasons and not claim.is_quiet:
            self._say_once(f"{spec.label} starts afresh: {reasons[0]}")
        name = f"{claim.key}-{self._attempt}-{self._weights_ids.get(folder)}"
        return CacheEntry(folder.path / name)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)

    def _doubt(self, claim: _Claim, entry: CacheEntry) -> str | None:
        spec = claim.spec
        if spec.revision is None and not self._resume:
            lack = "-M revision=NAME" if spec.prompting else "revision()"
            return f"it has no {lack}. If it has not changed, --resume reuses its earlier work."
        if not claim.needs_same_code:
            return None
        if (provenance := entry.provenance()) is None:
            return "the record of what its earlier work depended on is damaged."
        if changed := changed_since(provenance.dependencies, spec):
            return f"its earlier work used another version of {', '.join(changed[:5])}."
        return None
