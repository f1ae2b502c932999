"""One split of a suite: its tasks, their instructions, and the items that are asked."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, count, islice

from msgspec import Struct
from msgspec.structs import replace

from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.perturbations import ROW_LOOKUP, TableChange
from tabqa_bench.contracts.queries import Query
from tabqa_bench.contracts.questions import KeepingRule, Question
from tabqa_bench.contracts.suites import ALL, Corpus, Split, Suite
from tabqa_bench.contracts.text import short_hash, texts_of
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.drawing import (
    Drawn,
    GeneratedQuestions,
    Tables,
    TaskQuestions,
    Together,
    WrittenQuestions,
)
from tabqa_bench.questions.instructions import TaskInstructions
from tabqa_bench.questions.selection import Selection

MOST_QUESTIONS_KEPT = 1000
"""Of one task, in memory."""


class Item(Struct, frozen=True, gc=False):
    """A question, with what the model must not see."""

    id: str
    task: str
    table_id: str
    question: Question
    query: Query
    contrast_set: str | None = None
    """The id of the first item of its contrast set, if it is in one."""
    siblings: tuple[Question, ...] = ()
    """The other questions of that set that have its very text, and so differ only in prompt."""


class QuestionSet:
    """The questions that runs must share in order to be compared, and those to train on."""

    def __init__(
        self,
        registry: Registry,
        selection: Selection,
        suite_name: str,
        corpus: Corpus,
        split_name: str | None,
    ) -> None:
        self.registry = registry
        self.selection = selection
        self.suite_name = suite_name
        self.suite: Suite = registry.get("suite", suite_name)
        self.corpus = corpus
        self.split_name = split_name
        """`None` if the suite has no choice of splits."""
        self.trains_on = self
        """Another suite's questions, under `--train-suite`."""
        self.tables = corpus.dev if selection.dev else corpus.test
        self.own_tasks: dict[str, TaskQuestions] = {
            **{name: GeneratedQuestions(name, task) for name, task in corpus.tasks.items()},
            **{name: WrittenQuestions(name, task) for name, task in corpus.written.items()},
        }
        self._plugin_tasks = dict.fromkeys(registry.names("task"))
        self._instructions: dict[str, TaskInstructions] = {}
        self._kept: dict[str, tuple[list[tuple[str, Together]], Drawn]] = {}
        """By task, the test questions that have been drawn so far, and the rest."""
        self._rivals: dict[str, tuple[Instruction, ...]] = {}
        self.split: Split | None = corpus.split
        if split_name:
            self.split = corpus.splits.get(split_name) or registry.get("split", split_name)
        if self.split and (both := set(self.split.train) & set(self.split.cross)):
            raise UsageError(f"The split has the task {min(both)!r} as both train and cross.")

    @cached_property
    def wanted_tasks(self) -> list[str]:
        """Those to test, in the suite's order."""
        known = list(self.corpus.written) or list({**self.own_tasks, **self._plugin_tasks})
        usual = self.corpus.written or self._in_split or self.own_tasks
        wanted = dict.fromkeys(self.selection.tasks or usual)
        for name in wanted.keys() - known:
            raise unknown_name("task", name, known)
        return [name for name in known if name in wanted]

    @cached_property
    def tasks(self) -> list[str]:
        """The wanted tasks that have any question."""
        return [name for name in self.wanted_tasks if next(self.tested(name), None)]

    @property
    def skipped_tasks(self) -> list[str]:
        asked = set(self.tasks)
        return [name for name in self.wanted_tasks if name not in asked]

    @cached_property
    def training_tasks(self) -> tuple[str, ...]:
        return self.split.train if self.split else tuple(self.own_tasks)

    @cached_property
    def profile_limit(self) -> int | None:
        """The profile's number of questions for each task, if it has a say in that."""
        return self._default_limit(self.wanted_tasks[0])

    @property
    def limit(self) -> int | None:
        return self.selection.limit or self.profile_limit

    def group(self, task: str) -> str:
        """`iid` if the split trains on the task, or `cross`. Without one, the suite's or `all`."""
        if not (self.split and self._split_divides_the_test):
            return self.corpus.groups.get(task, ALL)
        return "iid" if task in self.split.train else "cross"

    def task(self, name: str) -> TaskQuestions:
        """The suite's own task of that name, or else a plugin's."""
        if name in self._plugin_tasks and name not in self.corpus.written:
            registered = self.registry.get("task", name)  # refuses a name that two plugins claim
            return self.own_tasks.get(name) or GeneratedQuestions(name, registered)
        if name not in self.own_tasks:
            raise unknown_name("task", name, {**self.own_tasks, **self._plugin_tasks})
        return self.own_tasks[name]

    def items(self, most_per_task: int | None = None) -> Iterator[Item]:
        """The test questions, task by task. In `most_per_task`, a contrast set counts as one."""
        ids: set[str] = set()
        repeats: Counter[str] = Counter()
        for task in self.tasks:
            drawn = islice(self.tested(task), most_per_task)
            for item in chain.from_iterable(self._items(task, drawn, self.tables)):
                if item.id not in ids:
                    ids.add(item.id)
                    yield item
                elif item.question.id:
                    raise UsageError(f"Task {task}: two questions have the id {item.id!r}.")
                else:
                    repeats[item.id] += 1
                    yield replace(item, id=f"{item.id}-{repeats[item.id] + 1}")

    def tested(self, task: str) -> Drawn:
        """A task's test questions, before they are given ids and instructions."""
        if task not in self._kept:
            fresh = self.task(task).tested(self.tables, self.selection.dev, self.limit_of(task))
            if not self.keeps(task):
                return fresh
            self._kept[task] = [], fresh
        return self._replayed(task)

    def limit_of(self, task: str) -> int | None:
        return self.selection.limit or self._default_limit(task)

    def keeps(self, task: str) -> bool:
        """Whether its questions stay in memory. They may be slow to make, and every job asks."""
        limit = self.limit_of(task)
        return limit is not None and limit <= MOST_QUESTIONS_KEPT

    def restore(self, task: str, drawn: list[tuple[str, Together]]) -> None:
        """Take these for all that `tested` would give."""
        self._kept[task] = drawn, iter(())

    def split_fits(self) -> bool:
        """Whether any task of the split has a question on these tables."""
        return any(next(self.tested(name), None) for name in self._in_split)

    def training_items(self, task: str, seed: int) -> Iterator[list[Item]]:
        """A task's training questions, each alone or with the rest of its contrast set."""
        tables = self.corpus.train
        return self._items(task, self.task(task).training(tables, seed), tables)

    def keeps_answers(self, task: str) -> tuple[TableChange, ...] | KeepingRule:
        """The changes to a table that the task, or else its own suite, has declared harmless."""
        declared = self.task(task).task.keeps_answers
        if callable(declared):
            return declared
        if declared is None:
            declared = self.corpus.keeps_answers if task in self.own_tasks else ()
        for change in set(texts_of(declared)).difference(ROW_LOOKUP):
            raise unknown_name("change in `keeps_answers`:", change, ROW_LOOKUP)
        return tuple(change for change in ROW_LOOKUP if change in declared)

    def instructions(self, task: str) -> TaskInstructions:
        if task not in self._instructions:
            self._instructions[task] = TaskInstructions(self.task(task), self.corpus.train)
        return self._instructions[task]

    def rivals(self, item: Item) -> tuple[Instruction, ...]:
        """The instructions of its siblings, or else of the suite's tasks with another prompt."""
        own = self.instructions(item.task)
        if item.siblings:
            return tuple(map(own.of, item.siblings))
        prompt = item.question.prompt or own.usual.prompt
        if prompt not in self._rivals:
            usual = (self.instructions(name).usual for name in self.own_tasks)
            self._rivals[prompt] = tuple(
                each for each in usual if str(each) and each.prompt != prompt
            )
        return self._rivals[prompt]

    def _replayed(self, task: str) -> Drawn:
        drawn, rest = self._kept[task]
        for at in count():
            if at == len(drawn):
                try:
                    drawn.append(next(rest))
                except StopIteration:
                    return
                except BaseException:
                    self._kept.pop(task, None)  # or the next job would take this for its end
                    raise
            yield drawn[at]

    @property
    def _in_split(self) -> tuple[str, ...]:
        return (*self.split.train, *self.split.cross) if self.split else ()

    @cached_property
    def _split_divides_the_test(self) -> bool:
        """A split may name only the tasks that a suite trains on, and none that it tests."""
        return not self.corpus.written or not self.corpus.written.keys().isdisjoint(self._in_split)

    def _default_limit(self, task: str) -> int | None:
        profile = self.selection.profile
        usual = self.task(task).default_limit(profile)
        if usual and profile == "quick":
            return self.corpus.quick_questions or usual
        return usual

    def _items(self, task: str, drawn: Drawn, tables: Tables) -> Iterator[list[Item]]:
        instructions = self.instructions(task)
        usual = str(instructions.usual)
        for table_id, together in drawn:
            table, items = tables[table_id], []
            for question in together:
                text, instruction = question.text, question.instruction
                if instruction is None:
                    is_usual = question.prompt is None and not question.labels
                    instruction = usual if is_usual else str(instructions.of(question))
                if not (name := question.id):
                    content = f"{table_id} {table.digest} {text}{question.prompt or ''}"
                    name = f"{task}-{short_hash(content)}"
                query = Query(text, table, instruction, question.passages, None)
                items.append(Item(name, task, table_id, question, query))
            yield _as_contrast_set(items) if len(items) > 1 else items


def _as_contrast_set(items: list[Item]) -> list[Item]:
    def siblings(own: Question) -> tuple[Question, ...]:
        others = (item.question for item in items if item.question is not own)
        return tuple(other for other in others if other.text == own.text)

    return [
        replace(item, contrast_set=items[0].id, siblings=siblings(item.question)) for item in items
    ]
