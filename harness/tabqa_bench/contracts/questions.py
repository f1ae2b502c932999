"""Questions, and the two kinds of task: one generates its questions, and one lists them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from random import Random
from types import MappingProxyType
from typing import Literal, get_args

from tabqa_bench.contracts.errors import unknown_name
from tabqa_bench.contracts.perturbations import TableChange
from tabqa_bench.contracts.tables import Table
from tabqa_bench.contracts.text import normalize, texts_of

AnswerKind = Literal["text", "number", "label", "list", "free_text"]
ITEM_SEPARATOR = "|"
"""Joins the items of a list answer."""

Metadata = Mapping[str, str | int | float | bool]
_KINDS = get_args(AnswerKind)


@dataclass(frozen=True, slots=True)
class Question:
    """A question about one table, with every answer that counts as right."""

    text: str
    answers: tuple[str, ...]
    """Alternatives, each of which is right. One of a list is its items, or them joined with `|`."""
    findings: int | None = None
    """Short for the metadata `findings` and `negated`, as a diagnosis question has them."""
    negated: bool = False
    id: str | None = None
    """Unique in the suite. By default it is made from the task, the table and the text."""
    instruction: str | None = None
    """Replaces the task's instruction for this question."""
    kind: AnswerKind = "text"
    labels: tuple[str, ...] = ()
    """For the kind `label`: every answer that could be given."""
    passages: tuple[str, ...] = ()
    """Text that comes with the table."""
    metadata: Metadata = field(default_factory=dict, hash=False)
    """What `show` slices the scores by. No model sees it."""
    prompt: str | None = None
    """Replaces the task's prompt. The worked example is a training question with the same one."""

    def __post_init__(self) -> None:
        if type(self.answers) is not tuple or self.kind == "list":
            object.__setattr__(self, "answers", _alternatives(self.answers, self.kind))
        if not (self.answers and isinstance(self.answers[0], str) and isinstance(self.text, str)):
            raise TypeError(
                f"The question {self.text!r:.80} must be text, with its answers as text"
            )
        if self.kind not in _KINDS:
            raise unknown_name("kind of answer", self.kind, _KINDS)
        if self.labels != () or self.passages != ():
            object.__setattr__(self, "labels", texts_of(self.labels))
            object.__setattr__(self, "passages", texts_of(self.passages))
        if self.kind == "label" and not set(self.answers) <= set(self.labels):
            raise ValueError(f"The answers {self.answers} are not among the labels {self.labels}")
        for value in self.metadata.values():
            if not (isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))):
                raise TypeError(f"Metadata must be text, a number, True or False, not {value!r}")
        if self.findings is not None or self.negated:
            counted = {} if self.findings is None else {"findings": self.findings}
            object.__setattr__(
                self, "metadata", {**counted, "negated": self.negated, **self.metadata}
            )


KeepingRule = Callable[[Question, Table], tuple[TableChange, ...]]
"""The changes to its table that keep one question's answer."""


@dataclass(frozen=True)
class ContrastSet:
    """Questions about one table that differ in one thing, such as the prompt, and in their answers.

    They are always asked together, in training too.
    """

    questions: tuple[Question, ...]

    def __post_init__(self) -> None:
        questions = tuple(self.questions)
        object.__setattr__(self, "questions", questions)
        if len(questions) < 2 or not all(isinstance(each, Question) for each in questions):
            raise TypeError(f"A contrast set is two or more Questions, not {questions!r:.80}")
        if any(each.instruction is not None for each in questions):
            raise ValueError("In a contrast set, give a question its `prompt`, not `instruction`")
        if len({each.prompt is None for each in questions}) > 1:
            raise ValueError("In a contrast set, give a `prompt` to every question or to none")
        if len({(each.text, each.prompt) for each in questions}) < len(questions):
            raise ValueError("The questions of a contrast set must differ in text or in prompt")
        answers = [text for each in questions for text in set(map(normalize, each.answers))]
        if len(set(answers)) < len(answers):
            raise ValueError(f"Two questions of a contrast set share an answer: {answers!r:.200}")


class _Lists(tuple[str, ...]):
    """Alternatives that are known to be whole lists, as `dataclasses.replace` passes them on."""


def _alternatives(answers: str | Iterable[str | Iterable[str]], kind: str) -> tuple[object, ...]:
    given = [answers] if isinstance(answers, str) else list(answers)
    if kind != "list":
        return tuple(given)
    single_items = all(isinstance(each, str) and ITEM_SEPARATOR not in each for each in given)
    if single_items and len(given) > 1 and not isinstance(answers, _Lists):
        raise ValueError(
            f"The answers {given} could be one list or alternatives. "
            f"Write {[given]} if all are needed, or {[[each] for each in given]} if any will do"
        )
    return _Lists(ITEM_SEPARATOR.join(texts_of(each)) for each in given)


class Task(ABC):
    """Makes questions about any table that it is shown."""

    prompt: str = ""
    """The start of the task's instruction. The harness adds a worked example."""

    paraphrases: Mapping[str, Sequence[str]] = MappingProxyType({})
    """By prompt, other wordings of it, for the `paraphrase` perturbation."""

    train_size: int = 1000
    """The most training examples that the task contributes."""

    keeps_answers: tuple[TableChange, ...] | None = None
    """The changes to a table that keep its answers. `None` leaves it to the task's own suite."""

    @abstractmethod
    def questions(self, table: Table, rng: Random) -> Iterable[Question | ContrastSet]:
        """Yield distinct questions lazily, none if the table does not fit the task.

        The harness may stop after any of them, so every prefix should be a fair sample.
        """


@dataclass(frozen=True)
class QuestionList:
    """A task whose questions are already written, each with the id of its table."""

    questions: Sequence[tuple[str, Question]]
    """The test part, about tables in `Corpus.test`."""
    prompt: str = ""
    train: Sequence[tuple[str, Question]] = ()
    dev: Sequence[tuple[str, Question]] = ()
    keeps_answers: tuple[TableChange, ...] | KeepingRule | None = None
    """As in `Task`, or a rule that says it for each question."""
    paraphrases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """As in `Task`."""
