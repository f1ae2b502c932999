"""What the user asks to have run, and how. The defaults of `run` are stated here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.loading.model_objects import ModelObject
from tabqa_bench.questions.selection import Selection
from tabqa_bench.results.run_folder import check_row_name


class PassedOver(NamedTuple):
    """What a study file names, but the call has left out. The file's keys may be meant for it."""

    models: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """A grid: models, seeds and question sets to run in every combination."""

    models: tuple[str | ModelObject, ...]
    selection: Selection = field(default_factory=Selection)
    options: Mapping[str, str] = field(default_factory=dict)
    seeds: tuple[int, ...] = (0,)
    perturbations: tuple[str, ...] = ()
    train_perturbation: str | None = None
    name: str | None = None
    """Of the row that its runs have in a leaderboard."""
    shared_options: frozenset[str] = frozenset()
    """Those of `options` that other requests have too, and that may be meant for their models."""
    option_folders: Mapping[str, Path] = field(default_factory=dict)
    """For each option that comes from a study file: that file's folder."""
    model_folder: Path = Path()
    """Likewise for `models`, whose names may hold a path."""
    passed_over: PassedOver = field(default_factory=PassedOver)

    def __post_init__(self) -> None:
        if not self.models:
            raise UsageError(
                "Name a model with --model, or a study with --config. "
                "`tabqa-bench list models` shows the models."
            )
        if self.name is not None:
            check_row_name(self.name)
            if len(set(self.models)) > 1:
                raise UsageError(
                    f"The name {self.name!r} is for one model. To name several, give each a "
                    "table of its own in a study file."
                )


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
    is_study: bool = False
    """Whether a study file is being run, so that what it has finished before is kept."""

    def __post_init__(self) -> None:
        if self.resume and not self.cache:
            raise UsageError("--resume needs the cache; leave out --no-cache.")
        if self.scheduler and self.workers is not None:
            raise UsageError("Give --workers or --scheduler, not both.")
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers must be at least 1.")
