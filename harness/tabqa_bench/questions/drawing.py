"""Drawing a task's questions. Generated and written tasks offer the same methods."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import Any, TypeVar

from tabqa_bench.contracts.errors import TabqaError, blame
from tabqa_bench.contracts.questions import ContrastSet, Question, QuestionList, Task
from tabqa_bench.contracts.tables import Table
from tabqa_bench.contracts.text import short_hash
from tabqa_bench.questions.selection import PROFILE_LIMITS

# A task that samples at random has run dry when it repeats itself this often in a row.
MOST_REPEATS = 100

Tables = Mapping[str, Table]
Together = tuple[Question, ...]
"""A question on its own, or a whole contrast set."""
Drawn = Iterator[tuple[str, Together]]
"""Each with the id of its table."""
Batch = TypeVar("Batch")


def at_most(
    most: int | None, batches: Iterable[Batch], size: Callable[[Any], int] = len
) -> Iterator[Batch]:
    """The first batches, with `most` things in all. None is cut, and the first always fits."""
    if most == 0:
        return
    total = 0
    for number, batch in enumerate(batches):
        total += size(batch)
        if number and most is not None and total > most:
            return
        yield batch
        if total == most:
            return


@dataclass(frozen=True)
class GeneratedQuestions:
    """A task that makes questions about whichever tables it is given."""

    name: str
    task: Task

    @property
    def train_size(self) -> int:
        return self.task.train_size

    def default_limit(self, profile: str) -> int | None:
        """How many test questions to ask if the user does not say."""
        return PROFILE_LIMITS[profile]

    def tested(self, tables: Tables, dev: bool, limit: int | None) -> Drawn:
        """The test or the development part. A smaller limit gives a prefix of a larger one."""
        return at_most(limit, self._spread(tables, "test"), _questions_in)

    def training(self, tables: Tables, seed: int) -> Drawn:
        """The training part, in an order that the seed decides."""
        return at_most(self.train_size, self._spread(tables, f"train {seed}"), _questions_in)

    def worked_examples(self, tables: Tables) -> Iterator[Question]:
        """Training questions for the instructions."""
        for table in tables.values():
            yield from chain.from_iterable(self._distinct(table, "example"))

    def _spread(self, tables: Tables, salt: str) -> Drawn:
        """One question from each table in turn, so that few questions cover many tables."""
        order = sorted(tables, key=lambda id: short_hash(f"{salt} {self.name} {tables[id].digest}"))
        turns = deque((id, self._distinct(tables[id], salt)) for id in order)
        while turns:
            table_id, rest = turns.popleft()
            if together := next(rest, None):
                yield table_id, together
                turns.append((table_id, rest))

    def _distinct(self, table: Table, salt: str) -> Iterator[Together]:
        seen: set[tuple[str, str | None]] = set()
        repeats = 0
        rng = Random(f"{salt} {self.name} {table.digest}")
        with blame(f"Task {self.name}"):
            for made in self.task.questions(table, rng):
                if not isinstance(made, Question | ContrastSet):
                    raise TabqaError(f"it must yield Question objects, not {made!r:.80}.")
                together = (made,) if isinstance(made, Question) else made.questions
                keys = [(question.text, question.prompt) for question in together]
                if seen.isdisjoint(keys):
                    seen.update(keys)
                    repeats = 0
                    yield together
                elif (repeats := repeats + 1) == MOST_REPEATS:
                    return


def _questions_in(drawn: tuple[str, Together]) -> int:
    return len(drawn[1])


@dataclass(frozen=True)
class WrittenQuestions:
    """A task that lists the questions of each part. Its methods are those above."""

    name: str
    task: QuestionList

    @property
    def train_size(self) -> int:
        return len(self.task.train)

    def default_limit(self, profile: str) -> int | None:
        return None

    def tested(self, tables: Tables, dev: bool, limit: int | None) -> Drawn:
        questions = self._checked(self.task.dev if dev else self.task.questions, tables)
        if limit is None:
            return questions

        def lot(drawn: tuple[str, Together]) -> str:
            """Every question has the same chance: a file's order often says what its answer is."""
            table_id, (question,) = drawn
            return short_hash(f"{table_id} {question.id} {question.text}")

        return iter(heapq.nsmallest(limit, questions, key=lot))

    def training(self, tables: Tables, seed: int) -> Drawn:
        rng = Random(f"train {seed} {self.name}")
        return iter(sorted(self._checked(self.task.train, tables), key=lambda _: rng.random()))

    def worked_examples(self, tables: Tables) -> Iterator[Question]:
        # Written questions share no template, so one without its table would show nothing.
        return iter(())

    def _checked(self, questions: Iterable[tuple[str, Question]], tables: Tables) -> Drawn:
        with blame(f"Task {self.name}"):
            for drawn in questions:
                match drawn:
                    case (table_id, Question() as question):
                        if table_id not in tables:
                            raise TabqaError(f"its part of the corpus has no table {table_id!r}.")
                        yield table_id, (question,)
                    case _:
                        raise TabqaError(f"it must list (table id, Question), not {drawn!r:.80}.")


TaskQuestions = GeneratedQuestions | WrittenQuestions
