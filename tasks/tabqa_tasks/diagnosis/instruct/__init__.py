"""The `instruct` suite: the instruction decides the answer."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from tabqa_bench import Corpus, Sources, Split
from tabqa_tasks.diagnosis.bundled import BundledSuite
from tabqa_tasks.diagnosis.instruct.rules import HELD_OUT_WORDINGS, SEEN_WORDINGS, Fit, Rule
from tabqa_tasks.diagnosis.instruct.task import InstructTask

QUICK_EXAMPLES = 2000
QUICK_QUESTIONS = 80


def _by_place(fit: Fit, cell: str = "disease") -> list[Rule]:
    return [Rule(fit, place, cell=cell) for place in range(4)]


RULES = {
    "cells": [
        Rule("all"),
        Rule("all", cell="first symptom"),
        Rule("all", cell="first sign"),
        Rule("all", step=1),
    ],
    "has": _by_place("one"),
    "lacks": _by_place("all but one"),
    "other_cells": [
        Rule("all", cell="last sign"),
        Rule("all", step=-1),
        Rule("all", step=-1, cell="last symptom"),
        Rule("all", step=-1, cell="last sign"),
    ],
    "has_symptom": _by_place("one", "first symptom"),
    "has_sign": _by_place("one", "first sign"),
    "lacks_sign": _by_place("all but one", "first sign"),
}


def _tasks(*families: str, wordings: Iterable[int] = SEEN_WORDINGS) -> tuple[str, ...]:
    return tuple(f"{family}_{number}" for family, number in product(families, wordings))


SPLITS = {  # They hold out wordings, whole rules, and compositions of two seen rules.
    "1": Split(_tasks("cells"), _tasks("cells", wordings=HELD_OUT_WORDINGS)),
    "2": Split(_tasks("cells", "has"), _tasks("other_cells", "lacks")),
    "3": Split(_tasks("cells", "has", "lacks"), _tasks("has_symptom", "has_sign", "lacks_sign")),
}


class Instruct(BundledSuite):
    """Each question is asked under four instructions, which have four different answers."""

    name = "instruct"
    revision = "1"

    def load(self, sources: Sources) -> Corpus:
        tasks = {
            f"{family}_{number}": InstructTask(rules, number, among)
            for family, rules in RULES.items()
            for among in (SEEN_WORDINGS, HELD_OUT_WORDINGS)
            for number in among
        }
        return replace(
            super().load(sources),
            tasks=tasks,
            splits=SPLITS,
            quick_examples=QUICK_EXAMPLES,
            quick_questions=QUICK_QUESTIONS,
        )
