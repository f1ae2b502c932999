"""Filling a question template with findings that exactly one row of a table fits."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, islice, permutations, product
from random import Random
from string import Formatter

from tabqa_bench import ROW_LOOKUP, Question, Table, Task
from tabqa_tasks.diagnosis.findings import Finding, Index, IndexedRow, index_of
from tabqa_tasks.diagnosis.prompts import paper_prompts
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns
from tabqa_tasks.diagnosis.speech import go_together, lacks, said, suits
from tabqa_tasks.diagnosis.templates import TEMPLATES

# By how many findings a question affirms. It keeps a row to a few thousand combinations.
MOST_FINDINGS_OF_A_KIND = {1: 2000, 2: 48, 3: 18}
FEW_CHOICES = 100


class TemplateTask(Task):
    """In `template`, {a}, {b} and {c} are symptoms, {x} and {y} signs, {n} a negated symptom."""

    keeps_answers = ROW_LOOKUP

    def __init__(self, template: str, train_size: int) -> None:
        slots = {slot for _, slot, _, _ in Formatter().parse(template)}
        self.template = self.__doc__ = template
        self.train_size = train_size
        self.symptoms = len(slots & set("abc"))
        self.signs = len(slots & set("xy"))
        self.negated = "n" in slots
        named = self.symptoms + self.signs + (1 if self.negated else 0)
        self._metadata = {"findings": named, "negated": self.negated}
        self.prompt, *others = paper_prompts(self.symptoms, self.signs, self.negated)
        self.paraphrases = {self.prompt: others}

    def questions(self, table: Table, rng: Random) -> Iterable[Question]:
        if not table.has_diagnoses or len(table.rows) < 2:
            return iter(())
        index = self.index(table)
        return take_turns(
            take_turns(self._by_finding_set(row, index, rng)) for row in shuffled(index.rows, rng)
        )

    def index(self, table: Table) -> Index:
        """The findings, with the words that a question has for them."""
        return index_of(table)

    def can_name(self, finding: Finding) -> bool:
        return suits(finding, self.template)

    def _pool(self, findings: list[Finding], rng: Random) -> list[Finding]:
        """Those of a row's symptoms, or signs, that questions draw on."""
        findings = list(filter(self.can_name, findings))
        most = MOST_FINDINGS_OF_A_KIND[self.symptoms + self.signs]
        if len(findings) <= most:
            return findings
        return sorted(shuffled(findings, rng), key=lambda finding: len(finding.holders))[:most]

    def _negations(
        self,
        row: IndexedRow,
        affirmed: Sequence[Finding],
        fitting: set[int],
        index: Index,
        rng: Random,
    ) -> Iterator[Finding]:
        """Symptoms that `row` lacks, and that rule out every other row in `fitting`."""
        rivals = fitting - {row.position}
        for symptom in shuffled(
            index.rows[min(rivals)].symptoms if rivals else index.symptoms, rng
        ):
            if (
                rivals <= symptom.listed
                and self.can_name(symptom)
                and lacks(row, symptom)
                and go_together([*affirmed, symptom])
            ):
                yield symptom

    def _by_finding_set(
        self, row: IndexedRow, index: Index, rng: Random
    ) -> Iterator[Iterator[Question]]:
        symptoms, signs = self._pool(row.symptoms, rng), self._pool(row.signs, rng)
        findings = symptoms + signs
        choices = _choices(len(symptoms), self.symptoms, len(signs), self.signs)
        if len(choices) > FEW_CHOICES and self._has_double(row, findings, index):
            return
        for choice in shuffled(choices, rng):
            affirmed = [findings[at] for at in choice]
            if not go_together(affirmed):
                continue
            fitting = affirmed[0].holders
            for finding in islice(affirmed, 1, None):
                fitting = fitting & finding.holders
            if self.negated:
                negations = self._negations(row, affirmed, fitting, index, rng)
                yield self._worded(row, affirmed, map(said, negations), rng)
            elif len(fitting) == 1:
                yield self._worded(row, affirmed, ("",), rng)

    def _has_double(self, row: IndexedRow, findings: list[Finding], index: Index) -> bool:
        """Whether some other row would fit every question about these findings."""
        rivals = set.intersection(*(finding.holders for finding in findings)) - {row.position}
        return any(
            not self.negated
            or not any(symptom.absent_from(row.position) for symptom in index.rows[at].symptoms)
            for at in rivals
        )

    def _worded(
        self, row: IndexedRow, affirmed: Sequence[Finding], negations: Iterable[str], rng: Random
    ) -> Iterator[Question]:
        """Each negation with the findings in one order, and only then with the other orders."""
        texts = list(map(said, affirmed))
        answers, orders = (row.name,), self._orders
        first = int(rng.random() * len(orders))
        for turn in range(first, first + len(orders)):
            used = []
            for number, negation in enumerate(negations, turn):
                text = orders[number % len(orders)].format(negation, *texts)
                yield Question(text, answers, metadata=self._metadata)
                used.append(negation)
            negations = used

    @cached_property
    def _orders(self) -> list[str]:
        """A format string for each order of the findings. Field 0 is the negated one."""
        slots = "abc"[: self.symptoms] + "xy"[: self.signs]
        fields = [f"{{{number}}}" for number in range(1, len(slots) + 1)]
        return [
            self.template.format(n="{0}", **dict(zip(slots, symptoms + signs, strict=True)))
            for symptoms, signs in product(
                permutations(fields[: self.symptoms]), permutations(fields[self.symptoms :])
            )
        ]


def paper_tasks() -> dict[str, Task]:
    """The paper's 22 tasks, by number."""
    return {name: TemplateTask(*template) for name, template in TEMPLATES.items()}


@cache
def _choices(
    symptoms: int, symptom_slots: int, signs: int, sign_slots: int
) -> list[tuple[int, ...]]:
    """Every way to fill the slots, as positions among a row's symptoms followed by its signs."""
    return [
        first + second
        for first in combinations(range(symptoms), symptom_slots)
        for second in combinations(range(symptoms, symptoms + signs), sign_slots)
    ]
