"""What a perturbation is given: a change to a query that keeps its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal, get_args

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.queries import Query
from tabqa_bench.contracts.tables import Table

CONTROL = "none"
"""Stands where a perturbation's name would, for the query as it is."""

TableChange = Literal[
    "row_order", "column_order", "list_order", "added_rows", "empty_rows", "transposition"
]
ROW_LOOKUP: tuple[TableChange, ...] = get_args(TableChange)
"""What keeps the answer of a question that picks a row by its content: every change."""


class CouldChangeAnswer(UsageError):
    """Refuses a whole task, or leaves out one question if its task decides question by question."""


@dataclass(frozen=True)
class PerturbationContext:
    """What a perturbation may draw on."""

    rng: Random
    """Seeded from the run's seed, the perturbation's name and the example."""
    rivals: tuple[Instruction, ...]
    """The instructions with another prompt: of the query's contrast set, or of other tasks."""
    tables: tuple[Table, ...]
    """Tables to borrow rows from: training tables in training, and the others in testing."""
    keeps_answers: tuple[TableChange, ...]
    """The changes to the table that are known to keep this question's answer."""
    instruction: Instruction | None = None
    """The parts of the query's own. `None` if its question came with a whole instruction."""

    @property
    def instructions(self) -> tuple[str, ...]:
        """The rivals, as text."""
        return tuple(map(str, self.rivals))

    @property
    def row_lookup(self) -> bool:
        """Whether every change keeps the answer."""
        return set(ROW_LOOKUP) <= set(self.keeps_answers)

    def require(self, change: TableChange) -> None:
        """Refuse a change that could alter the answer."""
        if change not in self.keeps_answers:
            raise CouldChangeAnswer(
                "it could change the answers, which may depend on how the table is arranged. If "
                f"they do not, the task or its suite can say so with {change!r} in `keeps_answers`."
            )


Perturbation = Callable[[Query, PerturbationContext], Query]
"""A third parameter, with a default, takes what follows a colon, as in `pad_rows:100`. The
attribute `group` puts it into a group, such as `layout`."""
