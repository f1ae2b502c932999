"""The suites of diagnosis tables."""

from collections.abc import Mapping
from dataclasses import replace

from tabqa_bench import Corpus, Sources, Split, Suite, Table
from tabqa_tasks.diagnosis.bundled import bundled_corpus
from tabqa_tasks.diagnosis.lay import LayTask
from tabqa_tasks.diagnosis.negation import CROSS_TEMPLATES, IID_TEMPLATES, NegationTask
from tabqa_tasks.diagnosis.templates import TEMPLATES

NEGATION_TRAIN_SIZE = 2000


class _Bundled(Suite):
    takes = ("tables", "train_tables", "encoding", "columns")
    name: str
    revision = "1"
    licence = "CC BY 4.0 (Orphadata), and the licence of the Human Phenotype Ontology"
    citation = (
        "Luo, Saxena, Mishra, Parmar and Baral, BioTABQA: Instruction Learning for Biomedical "
        "Table Question Answering, CLEF 2022"
    )

    def load(self, sources: Sources) -> Corpus:
        corpus = bundled_corpus(self.name)
        if sources == Sources():
            return corpus
        from tabqa_tasks.user_files import with_user_tables

        return with_user_tables(corpus, sources)

    def refuse_near_copies(self, train: Mapping[str, Table], tested: Mapping[str, Table]) -> None:
        from tabqa_tasks.user_files.user_corpus import refuse_copies

        refuse_copies(train, tested)


class BioTabQA(_Bundled):
    """The paper's 22 templates, on tables of 4 to 7 rare diseases."""

    name = "biotabqa"


class Long(_Bundled):
    """The 22 templates, on tables of 50 rows."""

    name = "long"


class Lay(_Bundled):
    """The 22 templates, with findings in everyday words that the table does not use."""

    name = "lay"

    def load(self, sources: Sources) -> Corpus:
        corpus = super().load(sources)
        parts = dict.fromkeys(corpus.train.values(), "train")
        parts |= dict.fromkeys(corpus.dev.values(), "dev")

        def part_of(table: Table) -> str:
            return parts.get(table, "test")

        tasks = {name: LayTask(*template, part_of) for name, template in TEMPLATES.items()}
        return replace(corpus, tasks=tasks)


class Negation(_Bundled):
    """Questions that turn on a negation, which the cross tasks word in new ways."""

    name = "negation"

    def load(self, sources: Sources) -> Corpus:
        tasks = {
            name: NegationTask(template, NEGATION_TRAIN_SIZE)
            for name, template in (IID_TEMPLATES | CROSS_TEMPLATES).items()
        }
        split = Split(tuple(IID_TEMPLATES), tuple(CROSS_TEMPLATES))
        return replace(super().load(sources), tasks=tasks, split=split)
