"""Questions whose answer depends on which finding is negated."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from random import Random
from typing import NamedTuple

from tabqa_bench import ROW_LOOKUP, ContrastSet, Question, Table, Task
from tabqa_tasks.diagnosis.findings import Finding, Index, IndexedRow, index_of
from tabqa_tasks.diagnosis.prompts import listed, negation_prompts
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns
from tabqa_tasks.diagnosis.speech import go_together, lacks, said, suits

Case = Sequence[tuple[Finding, IndexedRow]]
"""Symptoms in the order of mention, each with the row that a question about it picks."""

# It keeps a row to a few thousand combinations.
MOST_SYMPTOMS_OF_A_ROW = 16


class Clauses(NamedTuple):
    """Each finding has a clause of its own, so that a negation can stand at any place."""

    findings: int
    frame: str
    affirming: str
    negating: str

    def text(self, findings: Sequence[str], negated: int) -> str:
        clauses = [
            (self.negating if place == negated else self.affirming).format(finding)
            for place, finding in enumerate(findings)
        ]
        return self.frame.format(listed(clauses))


# Training negates only with "not" and "no".
IID_CLAUSES = {
    "n1": Clauses(3, "{}, what is my potential diagnosis?", "I have {}", "I do not have {}"),
    "n2": Clauses(4, "{}, what is causing this?", "I have {}", "I have no {}"),
    "n3": Clauses(3, "A patient {}, what could be causing this?", "shows {}", "shows no {}"),
    "n4": Clauses(4, "What disease {}?", "can cause {}", "does not cause {}"),
    "n5": Clauses(3, "Which disease is {}?", "associated with {}", "not associated with {}"),
    "n6": Clauses(4, "The patient {}, diagnose her.", "has {}", "has no {}"),
    "n7": Clauses(4, "{}, why is this?", "I am experiencing {}", "I am not experiencing {}"),
    "n8": Clauses(4, "My friend {}, what is his diagnosis?", "has {}", "does not have {}"),
}
CROSS_CLAUSES = {
    "n9": Clauses(4, "This is a patient {}, what is wrong with them?", "with {}", "without {}"),
    "n10": Clauses(3, "A patient {}, what could it be?", "presents with {}", "presents without {}"),
    "n11": Clauses(4, "The patient {}, diagnose him.", "reports {}", "denies {}"),
    "n12": Clauses(3, "The patient {}, what is the diagnosis?", "admits to {}", "denies {}"),
    "n13": Clauses(4, "{}, what disease may I have?", "I have had {}", "I have never had {}"),
    "n14": Clauses(4, "My friend {}, what is her diagnosis?", "has had {}", "has never had {}"),
    "n15": Clauses(3, "In this case {}, which disease is it?", "{} is present", "{} is absent"),
    "n16": Clauses(4, "A patient {}, what illness is this?", "suffers from {}", "is free of {}"),
}


class NegationTask(Task):
    """A contrast set names the same symptoms in the same order, and negates each in turn."""

    keeps_answers = ROW_LOOKUP
    train_size = 2000

    def __init__(self, clauses: Clauses) -> None:
        self._clauses = clauses
        self.template = self.__doc__ = clauses.text(["{}"] * clauses.findings, negated=1)
        self.prompt, *others = negation_prompts(clauses.findings)
        self.paraphrases = {self.prompt: others}

    def questions(self, table: Table, rng: Random) -> Iterable[ContrastSet]:
        if not table.has_diagnoses:
            return ()
        cases = one_short_of(index_of(table), self._clauses.findings, self.template, rng)
        return map(self._contrast_set, cases)

    def _contrast_set(self, case: Case) -> ContrastSet:
        named = [said(finding) for finding, _ in case]
        return ContrastSet(
            tuple(
                Question(
                    self._clauses.text(named, place),
                    (row.name,),
                    metadata={"findings": len(case), "negated": True, "negated_place": place + 1},
                )
                for place, (_, row) in enumerate(case)
            )
        )


def one_short_of(index: Index, size: int, template: str, rng: Random) -> Iterator[Case]:
    """Symptoms that some row has in full, each with the one row that lacks it alone.

    Every such set comes once before any comes in another order.
    """
    cores = _cores(index, size, template, rng)
    return take_turns(shuffled(list(permutations(core)), rng) for core in cores)


def _cores(index: Index, size: int, template: str, rng: Random) -> Iterator[Case]:
    seen: set[frozenset[Finding]] = set()
    for full in shuffled(index.rows, rng):
        shared = [s for s in full.symptoms if len(s.listed) >= size and suits(s, template)]
        for core in shuffled(list(combinations(shared[:MOST_SYMPTOMS_OF_A_ROW], size)), rng):
            if frozenset(core) in seen:
                continue
            seen.add(frozenset(core))
            pairs = [(each, row) for each in core if (row := _lacking_alone(each, core, index))]
            if len(pairs) == size and go_together(core):
                yield pairs


def _lacking_alone(symptom: Finding, core: Sequence[Finding], index: Index) -> IndexedRow | None:
    rest = [other for other in core if other is not symptom]
    fitting = set.intersection(*(other.holders for other in rest)) - symptom.listed
    if len(fitting) != 1:
        return None
    row = index.rows[fitting.pop()]
    return (
        row if all(row.position in each.listed for each in rest) and lacks(row, symptom) else None
    )
