"""Reading the answers to single questions, for the reports that scores alone cannot give."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tabqa_bench import Prediction, Run, Table, TabqaError, unknown_name
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.statistics import Array

MISSES = {
    "wrong_row": "wrong row",
    "no_diagnosis": "no diagnosis",
    "wrong_answer": "wrong answer",
    "no_answer": "no answer",
    "error": "error",
}


def under(run: Run, perturbation: str) -> list[Prediction]:
    captions.check_perturbation(run, perturbation)
    return [record for record in run.predictions() if record["perturbation"] == perturbation]


def known_tasks(run: Run, tasks: Sequence[str]) -> Sequence[str]:
    known = dict.fromkeys(tally.task for tally in run.tallies)
    for task in set(tasks).difference(known):
        raise unknown_name("task", task, known)
    return tasks


def of_tasks(run: Run, perturbation: str, tasks: Sequence[str]) -> list[Prediction]:
    """Of all tasks, if none is named."""
    wanted = set(known_tasks(run, tasks))
    return [record for record in under(run, perturbation) if not wanted or record["task"] in wanted]


def kind_of_miss(record: Prediction) -> str:
    """A key of `MISSES`."""
    if "error" in record:
        return "error"
    if record["prediction"] is None:
        return "no_answer"
    if "answer_row" not in record:
        return "wrong_answer"
    return "wrong_row" if "predicted_row" in record else "no_diagnosis"


def table_of(record: Prediction, tables: dict[str, Table], path: Path) -> Table:
    if record["table_digest"] not in tables:
        raise TabqaError(f"{path} is damaged: the table of question {record['id']} is missing.")
    return tables[record["table_digest"]]


def summed(answers: Sequence[tuple[str, *tuple[float, ...]]]) -> tuple[list[str], list[Array]]:
    """From each question's table and scores: the tables, their questions, and each sum."""
    tables, *scores = zip(*answers, strict=True)
    numbers = {table: number for number, table in enumerate(dict.fromkeys(tables))}
    cells = [numbers[table] for table in tables]
    return list(numbers), [np.bincount(cells, weights) for weights in (None, *scores)]
