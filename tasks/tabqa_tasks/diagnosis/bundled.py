"""The tables that ship with the package."""

from typing import Any

from tabqa_bench import Corpus, Diagnosis, Table
from tabqa_tasks.diagnosis.data_files import read_data
from tabqa_tasks.diagnosis.template_task import paper_tasks

PARTS = ("train", "dev", "test")


def bundled_corpus(suite: str) -> Corpus:
    """A suite's tables, with the paper's 22 tasks."""
    tables = read_data(f"{suite}.json")
    row_of = _diagnosis
    if suite == "long":  # it lists rows of the main suite by their ids
        main = read_data("biotabqa.json").values()
        row_of = {row[0]: _diagnosis(row) for table in main for row in table["rows"]}.__getitem__
    parts: dict[str, dict[str, Table]] = {part: {} for part in PARTS}
    for name, table in tables.items():
        parts[table["part"]][name] = Table.of_diagnoses(map(row_of, table["rows"]))
    return Corpus(parts["train"], parts["dev"], parts["test"], paper_tasks())


def _diagnosis(row: Any, /) -> Diagnosis:
    _, name, symptoms, signs = row
    return Diagnosis(name, tuple(symptoms), tuple(signs))
