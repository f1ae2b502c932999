"""Questions whose answer depends on which finding is negated."""

from collections.abc import Iterator, Sequence
from random import Random

from tabqa_tasks.diagnosis.findings import Finding, Index, IndexedRow
from tabqa_tasks.diagnosis.template_task import TemplateTask

# Training shows only "not" and "no", before the last finding. The first two are the paper's.
IID_TEMPLATES = {
    "n1": "I have {a} and {b} but not {n}, what is my potential diagnosis?",
    "n2": "I have {a}, {b}, {c} but no {n}, what is causing this?",
    "n3": "A patient is showing {a} and {b} but no {n}, what could be causing this?",
    "n4": "What disease can cause {a}, {b} and {c} but not {n}?",
    "n5": "Which disease is associated with {a} and {b}, and not with {n}?",
    "n6": "The patient has {a}, {b} and {c}, and no {n}, diagnose her.",
    "n7": "Why am I experiencing {a}, {b} and {c} but not {n}?",
    "n8": "My friend has {a}, {b} and {c} but does not have {n}, what is his diagnosis?",
}
CROSS_TEMPLATES = {
    "n9": "I have {a}, {b} and {c} without {n}, what is wrong with me?",
    "n10": "A patient without {n} is showing {a} and {b}, what could be causing this?",
    "n11": "The patient denies {n} but reports {a}, {b} and {c}, diagnose him.",
    "n12": "The patient reports {a}, denies {n} and reports {b}, what is the diagnosis?",
    "n13": "I have never had {n}, but I have {a}, {b} and {c}, what disease may I have?",
    "n14": "My friend has {a} and {b}, has never had {n}, and has {c}, what is her diagnosis?",
    "n15": "{n} is absent, while {a} and {b} are present, which disease is this?",
    "n16": "A patient with {a} is free of {n} and has {b} and {c}, what illness is this?",
}


class NegationTask(TemplateTask):
    """Asks only where a rival row has every finding named, and a row lacks each of the others."""

    def pool(self, findings: list[Finding], rng: Random) -> list[Finding]:
        # All the rows just described list an affirmed finding, but for the one that lacks it.
        return super().pool([found for found in findings if len(found.listed) > self.symptoms], rng)

    def negations(
        self,
        row: IndexedRow,
        affirmed: Sequence[Finding],
        fitting: set[int],
        index: Index,
        rng: Random,
    ) -> Iterator[Finding]:
        if len(set.intersection(*(finding.listed for finding in affirmed))) < 2:
            return
        for negated in super().negations(row, affirmed, fitting, index, rng):
            if all(_lacked_alone(finding, [*affirmed, negated]) for finding in affirmed):
                yield negated


def _lacked_alone(finding: Finding, named: Sequence[Finding]) -> bool:
    with_the_rest = set.intersection(*(other.listed for other in named if other is not finding))
    return any(map(finding.absent_from, with_the_rest))
