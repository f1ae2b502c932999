"""Which questions the user asks for."""

from dataclasses import dataclass, field
from pathlib import Path

from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.contracts.models import DEFAULT_PROFILE
from tabqa_bench.contracts.suites import Part, Sources

PROFILE_LIMITS = {"quick": 20, "paper": 1000}
"""The test questions of each generated task."""
LARGEST_LIMIT = 1_000_000_000
DEFAULT_SPLIT = "1"
MEANINGS_OF_A_LIST = ("any", "all")
USES_OF_A_WEIGHT = ("drop", "keep")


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
    train_data: Path | None = None
    """A file of questions and answers to train on, likewise."""
    needs_training: bool = False
    """Whether any training examples will be drawn."""
    metric: str | None = None
    """The metric that ranks, in place of the suite's own."""
    other_suites: tuple[str, ...] = ()
    """Those of the rest of a study, for which a file or a split may be meant."""

    def __post_init__(self) -> None:
        if self.profile not in PROFILE_LIMITS:
            raise unknown_name("profile", self.profile, PROFILE_LIMITS)
        if self.limit is not None and not 1 <= self.limit <= LARGEST_LIMIT:
            raise UsageError(f"--limit must be at least 1, and at most {LARGEST_LIMIT:,}.")
        if self.sources.answers not in (None, *MEANINGS_OF_A_LIST):
            raise unknown_name("--answers", str(self.sources.answers), MEANINGS_OF_A_LIST)
        if (weights := self.sources.finding_weights) not in (None, *USES_OF_A_WEIGHT):
            raise unknown_name("--finding-weights", str(weights), USES_OF_A_WEIGHT)
        separator = (self.sources.separator or "").replace("\\n", "")
        if separator != "none" and any(map(str.isalnum, separator)):
            raise UsageError("--separator takes characters such as ';' or ',;', \\n, or none.")
        if self.dev and self.sources.tables:
            raise UsageError("--dev and --tables both choose the tables to test on. Give one.")
        trainings = {
            "--train-suite": self.train_suite,
            "--train-tables": self.sources.train_tables,
            "--train-data": self.train_data,
        }
        given = [option for option, value in trainings.items() if value]
        if len(given) > 1:
            raise UsageError(f"{given[0]} and {given[1]} both choose the training. Give one.")

    def parts(self, suite: str) -> tuple[Part, ...]:
        """Those of a tested suite that are in use."""
        tested: Part = "dev" if self.dev else "test"
        if self.needs_training and not self.train_data and self.train_suite in (None, suite):
            return "train", tested
        return (tested,)
