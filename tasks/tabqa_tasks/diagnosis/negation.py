"""Questions whose answer depends on which finding is negated."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from random import Random
from typing import NamedTuple

from tabqa_bench import ROW_LOOKUP, ContrastSet, Question, Table, Task
from tabqa_tasks.diagnosis.findings import Finding, Index, IndexedRow, index_of
from tabqa_tasks.diagnosis.prompts import listed, wordings
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns
from tabqa_tasks.diagnosis.speech import go_together, lacks, said, suits

# It keeps a row to a few thousand combinations.
MOST_SYMPTOMS_OF_A_ROW = 16


class Wording(NamedTuple):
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
IID_WORDINGS = {
    "n1": Wording(3, "{}, what is my potential diagnosis?", "I have {}", "I do not have {}"),
    "n2": Wording(4, "{}, what is causing this?", "I have {}", "I have no {}"),
    "n3": Wording(3, "A patient {}, what could be causing this?", "shows {}", "shows no {}"),
    "n4": Wording(4, "What disease {}?", "can cause {}", "does not cause {}"),
    "n5": Wording(3, "Which disease is {}?", "associated with {}", "not associated with {}"),
    "n6": Wording(4, "The patient {}, diagnose her.", "has {}", "has no {}"),
    "n7": Wording(4, "{}, why is this?", "I am experiencing {}", "I am not experiencing {}"),
    "n8": Wording(4, "My friend {}, what is his diagnosis?", "has {}", "does not have {}"),
}
CROSS_WORDINGS = {
    "n9": Wording(4, "This is a patient {}, what is wrong with them?", "with {}", "without {}"),
    "n10": Wording(3, "A patient {}, what could it be?", "presents with {}", "presents without {}"),
    "n11": Wording(4, "The patient {}, diagnose him.", "reports {}", "denies {}"),
    "n12": Wording(3, "The patient {}, what is the diagnosis?", "admits to {}", "denies {}"),
    "n13": Wording(4, "{}, what disease may I have?", "I have had {}", "I have never had {}"),
    "n14": Wording(4, "My friend {}, what is her diagnosis?", "has had {}", "has never had {}"),
    "n15": Wording(3, "In this case {}, which disease is it?", "{} is present", "{} is absent"),
    "n16": Wording(4, "A patient {}, what illness is this?", "suffers from {}", "is free of {}"),
}


class NegationTask(Task):
    """A contrast set names the same symptoms in the same order, and negates each in turn."""

    keeps_answers = ROW_LOOKUP
    train_size = 2000

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.__doc__ = wording.text([f"{{{slot}}}" for slot in "abcd"[: wording.findings]], 1)
        by_place = [
            wordings(["negated" if at == place else "symptom" for at in range(wording.findings)])
            for place in range(wording.findings)
        ]
        self._prompts = [prompt for prompt, *_ in by_place]
        self.prompt = self._prompts[-1]
        self.paraphrases = {prompt: others for prompt, *others in by_place}

    def questions(self, table: Table, rng: Random) -> Iterable[ContrastSet]:
        if not table.has_diagnoses:
            return ()
        cores = one_short_of(index_of(table), self.wording.findings, self.__doc__ or "", rng)
        return take_turns(
            map(self._contrast_set, shuffled(list(permutations(c)), rng)) for c in cores
        )

    def _contrast_set(self, core: Sequence[tuple[Finding, IndexedRow]]) -> ContrastSet:
        named = [said(finding) for finding, _ in core]
        return ContrastSet(
            tuple(
                Question(
                    self.wording.text(named, place),
                    (row.name,),
                    prompt=self._prompts[place],
                    metadata={"findings": len(core), "negated": True, "negated_place": place + 1},
                )
                for place, (_, row) in enumerate(core)
            )
        )


def one_short_of(
    index: Index, size: int, template: str, rng: Random
) -> Iterator[list[tuple[Finding, IndexedRow]]]:
    """Sets of symptoms that some row has in full, each with the one row that lacks it alone."""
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
