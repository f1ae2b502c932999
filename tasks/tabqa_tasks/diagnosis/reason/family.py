"""What the families of questions have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

from tabqa_bench import AnswerKind, Question, Table, Task
from tabqa_tasks.diagnosis.reason.levels import Level
from tabqa_tasks.diagnosis.reason.vocabulary import FindingPicker, Vocabulary, listed_terms
from tabqa_tasks.diagnosis.sampling import shuffled

BY_THE_TABLE = (
    "Go by the table alone: a disease has a finding only if its row lists that very term, "
    "as a symptom or as a sign."
)
AS_A_LIST = 'Answer with their names as the table has them, joined with "|".'
# The same two sentences in other words, for the `paraphrase` perturbation.
ONLY_AS_LISTED = (
    "Use nothing but the table. Count a finding for a disease only when that exact term is among "
    "the symptoms or signs in its row."
)
GIVE_A_LIST = 'Copy the names from the table, and put "|" between them.'

MOST_QUESTIONS_OF_A_TABLE = 40
MOST_FAILED_DRAWS = 500
"""After so many in a row, the table is taken to have no more questions."""


class Problem(NamedTuple):
    """A question that has no wording yet."""

    fields: Mapping[str, str]
    """What fills the gaps of a wording."""
    answer: str
    candidates: int = 0
    """The rows that the question names, if it names any."""


class FamilyTask(Task):
    """One family of questions at one level."""

    family: str
    paraphrase: str
    wordings: tuple[str, ...]
    kind: AnswerKind = "text"
    keeps_answers = ("row_order", "column_order", "list_order")

    def __init__(self, level: Level) -> None:
        self.level = level
        self.train_size = level.train_size
        self.paraphrases = {self.prompt: [self.paraphrase]}
        self.__doc__ = type(self).__doc__

    def questions(self, table: Table, rng: Random) -> Iterable[Question]:
        if len(table.rows) != self.level.rows or not table.has_diagnoses:
            return
        vocabulary = self.vocabulary(table)
        metadata = {"family": self.family}
        # The same findings in another order or wording would be the same question.
        asked: set[tuple[frozenset[str], int, str]] = set()
        failures = 0
        while len(asked) < MOST_QUESTIONS_OF_A_TABLE and failures < MOST_FAILED_DRAWS:
            picker = FindingPicker(vocabulary, rng)
            problem = self.draw(picker)
            failures += 1
            if problem is None:
                continue
            if (gist := (frozenset(picker.named), problem.candidates, problem.answer)) in asked:
                continue
            failures = 0
            asked.add(gist)
            text = next(shuffled(self.wordings, rng)).format_map(problem.fields)
            yield Question(text, (problem.answer,), kind=self.kind, metadata=metadata)

    def vocabulary(self, table: Table) -> Vocabulary:
        """Which rows count as having which findings."""
        return listed_terms(table)

    @abstractmethod
    def draw(self, picker: FindingPicker) -> Problem | None:
        """One try at a question, or `None` if it came out too easy or without one answer."""
