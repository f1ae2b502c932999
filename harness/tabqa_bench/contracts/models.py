"""The classes that a model plugin extends."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.queries import QUERY_FIELDS, Answer, Example, Query
from tabqa_bench.contracts.tables import Table

DEFAULT_PROFILE = "quick"


class Progress(Protocol):
    """Reports how far a fit has come. The harness works out the time left."""

    def __call__(self, done: int, total: int, note: str = "") -> None: ...


def ignore_progress(done: int, total: int, note: str = "") -> None:
    """A `Progress` that shows nothing."""


@dataclass(frozen=True)
class Context:
    """Where and how a model runs."""

    seed: int
    device: str
    """A torch device name: `cpu`, `mps`, `cuda` or `cuda:N`."""
    precision: str
    """`fp32`, `bf16` or `fp16`."""
    profile: str
    """`quick` or `paper`."""
    checkpoint: Path
    """The folder that `fit` writes and `load` reads. It is empty when `fit` starts."""
    scratch: Path
    """A folder that outlives an interrupted `fit`, for the state to resume from."""
    progress: Progress
    left_out: Callable[[int, str], None] = lambda count, why: None
    """For `fit` to say how many of its examples it cannot learn from, and why."""


@dataclass(frozen=True)
class Estimate:
    """What some work will roughly take."""

    seconds: float
    disk_bytes: int


class Model(ABC):
    """Answers queries. The constructor's parameters are its `-M` options, and it must be cheap."""

    reads: tuple[str, ...] = QUERY_FIELDS
    """The fields of a query that the model uses. It gets no others."""

    needs_diagnoses: bool = False
    """Refuse a suite of other tables before any training or download."""

    min_batch: int = 4
    """Batches are sized by time, but hold at least this many queries while there are enough."""

    precision: str | None = None
    """Set by a model that keeps to one precision, whatever the hardware offers."""

    profile: str = DEFAULT_PROFILE
    """The run's profile, which the harness sets right after constructing the model."""

    uses_profile: bool = False
    """Whether the profile changes its answers, and so belongs in the name of each of its runs."""

    transport_options: tuple[str, ...] = ()
    """Options that cannot change an answer, such as a time-out. They make no other model."""

    option_synonyms: tuple[tuple[str, str], ...] = ()
    """Pairs of another name that users know an option by, and the option's own."""

    def defaults(self) -> Mapping[str, object]:
        """What each option that defaults to `None` comes to. Giving that makes no other model."""
        return {}

    def settings(self) -> Mapping[str, str]:
        """What the model takes from its environment, to be stored like options. Never a secret."""
        return {}

    def revision(self) -> str | None:
        """Text that changes whenever something outside the plugin's source changes its answers.

        Returning text opts in to reuse across runs. `None` means unknown.
        """
        return None

    def usual_precision(self, device: str, fastest: str) -> str:
        """The one to use if neither `precision` nor `--precision` says."""
        return fastest

    def rounds_by_batch(self, device: str, precision: str) -> bool:
        """Whether its answers may then depend on their batch. Such work is cached apart."""
        return False

    def load(self, context: Context) -> None:  # noqa: B027 (optional)
        """Import heavy libraries and read weights. A fully cached run never calls this."""

    @abstractmethod
    def predict(self, queries: Sequence[Query]) -> Iterable[str | Answer | None]:
        """Yield one answer per query, in order; `None` for no answer."""


class Trainable(Model):
    """A model that learns from examples. A fresh instance loads what `fit` wrote."""

    uses_profile: bool = True

    per_task: bool = False
    """Train one checkpoint for each task, the cross tasks included."""

    def training_size(self, available: int, profile: str) -> int:
        """How many of the `available` examples `fit` wants. Tasks keep their proportions.

        If it has a parameter `suggested`, that gets the suite's advice under `quick`, or `None`.
        """
        return available

    def estimate(self, examples: int, questions: int, context: Context) -> Estimate | None:
        """For `--dry-run`: the cost of a fit on `examples` (none if 0) and of `questions`."""
        return None

    @abstractmethod
    def fit(self, examples: Sequence[Example], context: Context) -> None:
        """Learn from `examples`, and write the result into `context.checkpoint`."""


def check_tables(model: Model, tables: Iterable[Table], source: str) -> None:
    """Refuse tables that the model has said it cannot read."""
    if model.needs_diagnoses and not all(table.has_diagnoses for table in tables):
        raise UsageError(f"it needs diagnosis tables, and {source} gives other tables.")
