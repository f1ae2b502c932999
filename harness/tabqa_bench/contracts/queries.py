"""What a model is given, and what it gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import TYPE_CHECKING

from tabqa_bench.contracts.calls import Call
from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.table_formats import TABLE_WRITERS, TableFormat
from tabqa_bench.contracts.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Query:
    """A question about a table. Use `dataclasses.replace` to make a changed copy."""

    question: str
    table: Table
    instruction: str
    # Factories, because a plain default would also stand in for the field in a view that lacks it.
    passages: tuple[str, ...] = field(default_factory=tuple)
    """Text that comes with the table."""
    table_format: TableFormat | None = field(default_factory=lambda: None)
    """How the table is to be written. `None` leaves it to the model."""

    @property
    def table_text(self) -> str:
        """The caption, then the table in `table_format`, or else in the paper's."""
        text = TABLE_WRITERS[self.table_format or "paper"](self.table)
        return f"{self.table.caption}\n{text}" if self.table.caption else text

    def view(self, reads: Iterable[str]) -> "Query":
        """The query with only the fields in `reads`."""
        if reads == QUERY_FIELDS and type(self) is Query:
            return self
        view = object.__new__(Query)
        for name in reads:
            object.__setattr__(view, name, getattr(self, name))
        return view

    if not TYPE_CHECKING:  # to a type checker, this would make every misspelt field valid

        def __getattr__(self, name):
            if name in QUERY_FIELDS:
                raise UsageError(f"it used query.{name}; add {name!r} to its `reads`.")
            raise AttributeError(f"A Query has {', '.join(QUERY_FIELDS)}, but no {name!r}")

    # The generated methods would touch the fields that a view lacks.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Query) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        return f"Query({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


QUERY_FIELDS = tuple(each.name for each in fields(Query))


@dataclass(frozen=True, slots=True)
class Example:
    """A query and the answers that count as right."""

    query: Query
    answers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """What `predict` may yield in place of bare text, when there is more to record."""

    text: str | None
    raw: str | None = None
    """The generated text that `text` was taken from."""
    reason: str | None = None
    """Why there is no answer, when the model worked but gave none."""
    error: str | None = None
    """Why the model failed on this query. It counts as wrong, and is not cached."""
    usage: Mapping[str, int] | None = None
    """Counts to add up over the run, such as tokens."""
    calls: tuple[Call, ...] = ()
    """Those that a strategy made. The harness fills this in."""


@lru_cache(maxsize=1 << 12)
def bare_answer(text: str | None) -> Answer:
    """One that is nothing but its text. A table has few of them, which its questions share."""
    return Answer(text)
