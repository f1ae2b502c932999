"""Which questions the user asks for."""

from dataclasses import dataclass, field

from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.contracts.models import DEFAULT_PROFILE
from tabqa_bench.contracts.suites import Sources

PROFILE_LIMITS = {"quick": 20, "paper": 1000}
"""The test questions of each generated task."""
LARGEST_LIMIT = 1_000_000_000
DEFAULT_SPLIT = "1"


@dataclass(frozen=True)
class Selection:
    """Each suite is asked on each split that it has."""

    suites: tuple[str, ...] = ("biotabqa",)
    splits: tuple[str, ...] = (DEFAULT_SPLIT,)
    tasks: tuple[str, ...] = ()
    profile: str = DEFAULT_PROFILE
    limit: int | None = None
    dev: bool = False
    sources: Sources = field(default_factory=Sources)
    train_suite: str | None = None
    """A suite to train on, in place of the one that is tested."""

    def __post_init__(self) -> None:
        if self.profile not in PROFILE_LIMITS:
            raise unknown_name("profile", self.profile, PROFILE_LIMITS)
        if self.limit is not None and not 1 <= self.limit <= LARGEST_LIMIT:
            raise UsageError(f"--limit must be at least 1, and at most {LARGEST_LIMIT:,}.")
        if self.dev and self.sources.tables:
            raise UsageError("--dev and --tables both choose the tables to test on. Give one.")
        if self.train_suite and self.sources.train_tables:
            raise UsageError("--train-suite and --train-tables both choose the training. Give one.")
