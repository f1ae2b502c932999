"""Training examples."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter

from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.queries import Example
from tabqa_bench.questions.drawing import at_most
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

    @property
    def suggested(self) -> int | None:
        """These tasks' share of the examples that the suite suggests under `quick`."""
        questions = self.questions
        if questions.corpus.quick_examples is None or questions.selection.profile != "quick":
            return None
        whole = replace(self, tasks=questions.training_tasks).available
        return round(questions.corpus.quick_examples * self.available / (whole or 1))

    def examples(self) -> Iterator[Example]:
        """Mixed so that any prefix keeps the tasks' proportions."""
        mixed = (
            items for _, items in heapq.merge(*map(self._spaced, self.tasks), key=itemgetter(0))
        )
        items, names = (
            chain.from_iterable(at_most(self.size, mixed)),
            [self.perturbation or CONTROL],
        )
        for item, _, query in perturbed(self.questions, items, names, self.seed, training=True):
            yield Example(query, item.question.answers)

    def _spaced(self, task: str) -> Iterator[tuple[float, list[Item]]]:
        size, before = self.questions.task(task).train_size, 0
        for items in self.questions.training_items(task, self.seed):
            yield (before + len(items) / 2) / size, items
            before += len(items)
