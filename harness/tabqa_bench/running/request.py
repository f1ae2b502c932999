"""What the user asks to have run, and how. The defaults of `run` are stated here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.questions.selection import Selection


@dataclass(frozen=True)
class Request:
    """A grid: models, seeds and question sets to run in every combination."""

    models: tuple[str, ...]
    selection: Selection = field(default_factory=Selection)
    options: Mapping[str, str] = field(default_factory=dict)
    seeds: tuple[int, ...] = (0,)
    perturbations: tuple[str, ...] = ()
    train_perturbation: str | None = None


@dataclass(frozen=True)
class Setup:
    """Where and how requests run."""

    out: Path = Path("results")
    plugins: tuple[Path, ...] = ()
    device: str = "auto"
    precision: str = "auto"
    cache: bool = True
    resume: bool = False
    workers: int | None = None
    scheduler: str | None = None
    command: list[str] | None = None
    """The command line, to be stored."""

    def __post_init__(self) -> None:
        if self.resume and not self.cache:
            raise UsageError("--resume needs the cache; leave out --no-cache.")
        if self.scheduler and self.workers is not None:
            raise UsageError("Give --workers or --scheduler, not both.")
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers must be at least 1.")
