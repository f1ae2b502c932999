"""A suite: its tables, the tasks that are asked about them, and how they are scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tabqa_bench.contracts.perturbations import TableChange
from tabqa_bench.contracts.queries import Query
from tabqa_bench.contracts.questions import QuestionList, Task
from tabqa_bench.contracts.tables import Table

Average = Literal["tasks", "questions"]
Part = Literal["train", "dev", "test"]
ALL = "all"
"""Every task together, and the one group of a suite that has no split."""


@dataclass(frozen=True)
class Split:
    """The tasks to train on, which are the iid group, and those held out, the cross group."""

    train: tuple[str, ...]
    cross: tuple[str, ...]

    def __post_init__(self) -> None:
        # The paper's tasks are numbered, so their names are easily written as numbers.
        for group, names in (("train", self.train), ("cross", self.cross)):
            several = (names,) if isinstance(names, str | int) else names
            object.__setattr__(self, group, tuple(dict.fromkeys(map(str, several))))


@dataclass(frozen=True)
class Sources:
    """The user's files, as named on the command line."""

    data: Path | None = None
    tables: Path | None = None
    train_tables: Path | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--column ROLE=NAME`, by role."""
    parts: tuple[Part, ...] = ("train", "dev", "test")
    """Those that are in use. A suite may leave out the others, and need not have their files."""
    separator: str | None = None
    """The characters that divide a list in a cell, or `none`."""
    answers: str | None = None
    """Whether a list of answers means `any` of them, or `all` of them."""
    finding_weights: str | None = None
    """Whether to `drop` or `keep` a number after a finding, as in "fever (0.61)"."""


@dataclass(frozen=True)
class Corpus:
    """A suite's tables, by id, and what is asked about them."""

    train: Mapping[str, Table] = field(default_factory=dict)
    dev: Mapping[str, Table] = field(default_factory=dict)
    test: Mapping[str, Table] = field(default_factory=dict)
    tasks: Mapping[str, Task] = field(default_factory=dict)
    """The suite's own tasks. A split's other task names are looked up among the plugins."""
    split: Split | None = None
    """The suite's only split, if those that `--split` names do not apply."""
    written: Mapping[str, QuestionList] = field(default_factory=dict)
    """Tasks whose questions are written. If there are any, only they are tested."""
    metric: str = "exact_match"
    """The metric that ranks."""
    notes: tuple[str, ...] = ()
    """How the user's files were read, and anything left out. Every run prints them."""
    other_metrics: tuple[str, ...] = ()
    """Those to report even though they are `suite_only`."""
    average: Average = "tasks"
    """What counts equally in a score: each task, or each question."""
    keeps_answers: tuple[TableChange, ...] = ()
    """The changes to a table that keep the answers of its own tasks, unless a task has its say."""
    splits: Mapping[str, Split] = field(default_factory=dict)
    """The suite's own choice for `--split`, whose default is "1"."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """In a suite without a split: by task, the group that it is reported in, such as its level."""
    quick_examples: int | None = None
    """How many training examples it suggests under `quick`, if the usual few are not enough."""
    quick_questions: int | None = None
    """How many test questions each generated task has under `quick`, in place of 20."""
    is_as_published: bool | None = None
    """Whether its files were found to be those of the suite's `revision`, if it can tell."""
    perturbed: Mapping[str, Mapping[str, Query]] = field(default_factory=dict)
    """Perturbations that are already written, and always asked: by name, then by question id."""
    unused_options: tuple[str, ...] = ()
    """Fields of `Sources` that had no effect on its files. One that no file needs is refused."""


class Suite(ABC):
    """A named set of tables and tasks. Constructing one must be cheap."""

    takes: tuple[str, ...] = ()
    """The fields of `Sources` that it reads. The harness refuses the others."""

    size: str | None = None
    """For `list suites`, such as "4,344 test questions"."""

    # Stored with every run.
    revision: str | None = None
    licence: str | None = None
    citation: str | None = None

    @abstractmethod
    def load(self, sources: Sources) -> Corpus:
        """Read the tables. Raise `UsageError` for a file that is missing or wrong."""

    def refuse_near_copies(self, train: Mapping[str, Table], tested: Mapping[str, Table]) -> None:  # noqa: B027
        """Under `--train-suite`, raise `UsageError` for a tested table too like one of its own.

        The harness itself refuses exact copies.
        """
