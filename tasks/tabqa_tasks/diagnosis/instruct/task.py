"""One question about one table, asked under four instructions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, permutations
from random import Random

from tabqa_bench import ROW_LOOKUP, ContrastSet, Question, Table, TableChange, Task, normalize
from tabqa_tasks.diagnosis.findings import Finding, Index, IndexedRow, index_of
from tabqa_tasks.diagnosis.instruct.rules import ORDINALS, Rule, Wording
from tabqa_tasks.diagnosis.negation import Case, one_short_of
from tabqa_tasks.diagnosis.prompts import listed
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns
from tabqa_tasks.diagnosis.speech import go_together, said, suits

TOGETHER = "I have {}, what is the answer?"
ONE_BY_ONE = "My {}, what is the answer?"
DRAWS_FROM_A_TABLE = 100
MOST_SYMPTOMS_OF_A_ROW = 20


class InstructTask(Task):
    """Four rules in one wording. They have the same `fit`, and so the same question."""

    train_size = 4000

    def __init__(self, rules: Sequence[Rule], wording: int, among: Mapping[int, Wording]) -> None:
        """Paraphrases come from `among`, so that none brings a held-out wording into training."""
        self._wording, self._fit = wording, rules[0].fit
        self._prompts = {rule: among[wording].prompt(rule) for rule in rules}
        self.__doc__ = f"One question under four prompts, such as: {self._prompts[rules[0]]}"
        others = [each for number, each in among.items() if number != wording]
        self.paraphrases = {
            prompt: [other.prompt(rule) for other in others]
            for rule, prompt in self._prompts.items()
        }
        harmed: set[TableChange] = {"transposition"}  # the prompts speak of rows
        if any(rule.step for rule in rules):
            harmed |= {"row_order", "added_rows", "empty_rows"}
        if any(rule.cell != "disease" for rule in rules):
            harmed.add("list_order")
        self.keeps_answers = tuple(change for change in ROW_LOOKUP if change not in harmed)

    def questions(self, table: Table, rng: Random) -> Iterable[ContrastSet]:
        if not table.has_diagnoses:
            return ()
        cases = {"all": _of_one_row, "one": _of_four_rows, "all but one": _of_rows_one_short}
        made = (self._contrast_set(table, case) for case in cases[self._fit](index_of(table), rng))
        return filter(None, made)

    def _contrast_set(self, table: Table, case: Case) -> ContrastSet | None:
        named = [finding for finding, _ in case]
        rules = self._prompts
        answers = [
            rule.answer(table.diagnoses, case[rule.place][1].position) or "" for rule in rules
        ]
        # An answer must exist, differ from the others, and not be one to copy from the question.
        distinct = set(map(normalize, answers)) - {"", *(normalize(each.label) for each in named)}
        if len(distinct) < len(rules) or not go_together(named):
            return None
        text = self._text(list(map(said, named)))
        facts = {"wording": self._wording}
        return ContrastSet(
            tuple(
                Question(text, (answer,), prompt=prompt, metadata={"rule": rule.name, **facts})
                for (rule, prompt), answer in zip(rules.items(), answers, strict=True)
            )
        )

    def _text(self, complaints: Sequence[str]) -> str:
        if self._fit == "all":
            return TOGETHER.format(listed(complaints))
        first, *rest = complaints
        later = (
            f"my {ordinal} is {each}" for ordinal, each in zip(ORDINALS[1:], rest, strict=True)
        )
        return ONE_BY_ONE.format(listed([f"first complaint is {first}", *later]))


def _own_symptoms(row: IndexedRow) -> list[Finding]:
    """Those that pick the row on their own."""
    own = (each for each in row.symptoms if len(each.holders) == 1 and suits(each, TOGETHER))
    return list(islice(own, MOST_SYMPTOMS_OF_A_ROW))


def _of_one_row(index: Index, rng: Random) -> Iterator[Case]:
    def pairs(row: IndexedRow) -> Iterator[Case]:
        for pair in shuffled(list(permutations(_own_symptoms(row), 2)), rng):
            yield [(symptom, row) for symptom in pair]

    return take_turns(map(pairs, shuffled(index.rows, rng)))


def _of_four_rows(index: Index, rng: Random) -> Iterator[Case]:
    rows = [(own, row) for row in index.rows if len(own := _own_symptoms(row)) > 1]
    for _ in range(DRAWS_FROM_A_TABLE if len(rows) >= len(ORDINALS) else 0):
        chosen = list(islice(shuffled(rows, rng), len(ORDINALS)))
        yield [(next(shuffled(own, rng)), row) for own, row in chosen]


def _of_rows_one_short(index: Index, rng: Random) -> Iterator[Case]:
    return one_short_of(index, len(ORDINALS), TOGETHER, rng)
