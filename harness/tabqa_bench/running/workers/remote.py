"""What runs on a worker. It needs no file of the caller's: everything arrives with the task."""

import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from distributed import get_worker

from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.keys import model_key
from tabqa_bench.cache.provenance import Provenance
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.errors import TabqaError, describe
from tabqa_bench.contracts.queries import Example, Query
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.running.hardware import check_gpus, choose_hardware
from tabqa_bench.running.jobs import Variant
from tabqa_bench.running.model_runner import ModelRunner
from tabqa_bench.running.workers.cluster import check_version


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs to make a variant of its own."""

    id: str
    """New for every run, so that a worker never reuses an earlier run's model."""
    label: str
    option_texts: Mapping[str, str]
    title: str
    seed: int
    profile: str
    precision: str
    device: str
    """As the caller names it, which is what the model's key was made from."""
    worker_device: str
    files: Mapping[str, bytes]
    """The plugin files and the modules beside them; empty for installed plugins."""
    plugins: Sequence[Path]
    """Where the caller has the plugin files. There, they also find the data beside them."""
    model_key: str
    shots: tuple[Example, ...]
    modules: Mapping[str, bytes]
    """The text of the user's modules that the caller has imported."""
    versions: Mapping[str, str]
    scratch: Path
    """The caller's."""

    @property
    def marker(self) -> Path:
        """Exists while the caller waits for a fit. A worker that sees it shares the disk."""
        return self.scratch / f"{self.id}.waiting"


def train(assignment: Assignment, examples: Sequence[Example]) -> tuple[bytes, float, Provenance]:
    """The checkpoint, the seconds that it took, and how it was made."""
    with _workspace(assignment) as (runner, variant):
        entry = variant.entry

        def check_in() -> None:
            if entry.shared_scratch and not assignment.marker.exists():
                raise TabqaError("the run that asked for this fit has stopped.")

        runner.train(variant, examples, check_in)
        return entry.pack_checkpoint(), entry.train_seconds() or 0, runner.provenance(variant)


def answer(
    assignment: Assignment, checkpoint: bytes | None, queries: Sequence[tuple[bytes, Query]]
) -> tuple[dict[bytes, TimedAnswer], Provenance]:
    """An answer for each key, and how they were made."""
    with _workspace(assignment) as (runner, variant):
        if checkpoint is not None and variant.entry.train_seconds() is None:
            variant.entry.unpack_checkpoint(checkpoint, 0)
        batches = runner.ask(variant, dict(queries))
        answers = {key: answer for batch in batches for key, answer in batch.items()}
        with variant.spec.blame():
            check_gpus(answers.values())
        return answers, runner.provenance(variant)


def release(dask_worker: Any, assignment_ids: Sequence[str]) -> None:
    """Free the model and the files of a run that has ended."""
    workspace = _workspace_of(dask_worker)
    # A busy worker is not waited for; its next assignment clears the workspace.
    if workspace.lock.acquire(blocking=False):
        try:
            if workspace.assignment_id in assignment_ids:
                workspace.clear()
        finally:
            workspace.lock.release()


class _Workspace:
    """One worker's model, kept from task to task."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.assignment_id: str | None = None
        self.tools: list[tuple[ModelRunner, Variant]] = []
        self._stack = ExitStack()

    def clear(self) -> None:
        self.assignment_id = None
        self.tools.clear()
        self._stack.close()

    def set_up(self, assignment: Assignment, worker: Any) -> None:
        self.clear()
        for package, version in assignment.versions.items():
            check_version(worker.address, package, version, metadata.version(package))
        temporary = tempfile.TemporaryDirectory(dir=worker.local_directory)
        folder = Path(self._stack.enter_context(temporary))
        for name, text in assignment.files.items():
            path = folder / "plugin" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        plugins = []
        for original in assignment.plugins:
            copy = folder / "plugin" / original.name
            is_here = original.is_file() and original.read_bytes() == copy.read_bytes()
            plugins.append(original if is_here else copy)
        registry = self._stack.enter_context(open_registry(plugins))
        spec = ModelSpec(registry, assignment.label, assignment.option_texts, assignment.profile)
        loaded = registry.user_modules.loaded()
        edited = any(
            assignment.modules.get(n, file.content) != file.content for n, file in loaded.items()
        )
        if (
            edited
            or model_key(spec, assignment.precision, assignment.device) != assignment.model_key
        ):
            raise TabqaError(
                f"The worker {worker.address} has another version of {assignment.label}: "
                "its code, weights or settings differ from this machine's."
            )
        shared = assignment.marker.exists()
        entry = CacheEntry(folder / "model", shared_scratch=assignment.scratch if shared else None)
        variant = Variant(spec, assignment.title, assignment.seed, assignment.precision, entry)
        if spec.prompting:
            variant = replace(variant, back_end_entry=entry, shots=assignment.shots)
        self.tools.append((ModelRunner(choose_hardware(assignment.worker_device, "auto")), variant))
        self.assignment_id = assignment.id


def _workspace_of(worker: Any) -> _Workspace:
    workspace: _Workspace = vars(worker).setdefault("tabqa_bench", _Workspace())
    return workspace


@contextmanager
def _workspace(assignment: Assignment) -> Iterator[tuple[ModelRunner, Variant]]:
    worker = get_worker()
    workspace = _workspace_of(worker)
    # Models are not written for threads, and a worker may have several.
    with workspace.lock:
        try:
            if workspace.assignment_id != assignment.id:
                workspace.set_up(assignment, worker)
            yield workspace.tools[0]
        except (TabqaError, OSError) as error:
            # The cause may be of a class from the plugin, which the caller could not unpickle.
            kind = type(error) if isinstance(error, TabqaError) else TabqaError
            failure = kind(f"{describe(error)} (on the worker {worker.address})")
        else:
            return
    raise failure
