"""Training examples."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.queries import Example
from tabqa_bench.questions.perturbing import perturbed
from tabqa_bench.questions.question_set import Item, QuestionSet


@dataclass(frozen=True)
class Training:
    """The examples for one fit. They are made on demand, since a grid's do not fit in memory."""

    questions: QuestionSet
    tasks: tuple[str, ...]
    seed: int
    size: int | None = None
    """`None` for all that there are."""
    perturbation: str | None = None

    @property
    def available(self) -> int:
        """The most examples that the tasks give."""
        return sum(self.questions.task(name).train_size for name in self.tasks)

    def examples(self) -> Iterator[Example]:
        """Mixed so that any prefix keeps the tasks' proportions."""
        mixed = (item for _, item in heapq.merge(*map(self._spaced, self.tasks), key=itemgetter(0)))
        items, names = islice(mixed, self.size), [self.perturbation or CONTROL]
        for item, _, query in perturbed(self.questions, items, names, self.seed, training=True):
            yield Example(query, item.question.answers)

    def _spaced(self, task: str) -> Iterator[tuple[float, Item]]:
        size = self.questions.task(task).train_size
        for number, item in enumerate(self.questions.training_items(task, self.seed)):
            yield (number + 0.5) / size, item
