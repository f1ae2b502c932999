"""The tables that ship with the package."""

from collections.abc import Mapping
from typing import Any

from tabqa_bench import Corpus, Diagnosis, Sources, Suite, Table
from tabqa_tasks.diagnosis.data_files import read_data
from tabqa_tasks.diagnosis.template_task import paper_tasks

PARTS = ("train", "dev", "test")


class DiagnosisSuite(Suite):
    """A suite on the tables that we build from Orphanet."""

    name: str
    licence = "CC BY 4.0 (Orphadata), and the licence of the Human Phenotype Ontology"
    citation = (
        "Luo, Saxena, Mishra, Parmar and Baral, BioTABQA: Instruction Learning for Biomedical "
        "Table Question Answering, CLEF 2022"
    )


class BundledSuite(DiagnosisSuite):
    """One whose tables are in a file of its name, and that also takes the user's."""

    takes = ("tables", "train_tables", "encoding", "columns", "separator", "finding_weights")

    def load(self, sources: Sources) -> Corpus:
        corpus = bundled_corpus(self.name)
        if sources == Sources():
            return corpus
        from tabqa_tasks.user_files.user_corpus import with_user_tables

        return with_user_tables(corpus, sources)

    def refuse_near_copies(self, train: Mapping[str, Table], tested: Mapping[str, Table]) -> None:
        from tabqa_tasks.user_files.user_corpus import refuse_copies

        refuse_copies(train, tested)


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
