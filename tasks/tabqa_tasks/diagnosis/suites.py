"""The suites of diagnosis tables."""

from dataclasses import replace

from tabqa_bench import Corpus, Sources, Split
from tabqa_tasks.diagnosis.bundled import BundledSuite
from tabqa_tasks.diagnosis.lay import LayTask, reworded_tables
from tabqa_tasks.diagnosis.negation import CROSS_CLAUSES, IID_CLAUSES, NegationTask
from tabqa_tasks.diagnosis.templates import TEMPLATES


class BioTabQA(BundledSuite):
    """The paper's 22 templates, on tables of 4 to 6 rare diseases."""

    name = "biotabqa"
    revision = "2"


class Long(BundledSuite):
    """The 22 templates, on tables of 50 rows."""

    name = "long"
    revision = "2"


class Lay(BundledSuite):
    """The 22 templates, with findings in everyday words that the table does not use."""

    name = "lay"
    revision = "2"

    def load(self, sources: Sources) -> Corpus:
        corpus = super().load(sources)
        indexes = reworded_tables(corpus)
        tasks = {name: LayTask(*template, indexes) for name, template in TEMPLATES.items()}
        return replace(corpus, tasks=tasks)


class Negation(BundledSuite):
    """Questions that turn on a negation, which the cross tasks word in new ways."""

    name = "negation"
    revision = "2"

    def load(self, sources: Sources) -> Corpus:
        tasks = {name: NegationTask(each) for name, each in (IID_CLAUSES | CROSS_CLAUSES).items()}
        split = Split(tuple(IID_CLAUSES), tuple(CROSS_CLAUSES))
        return replace(super().load(sources), tasks=tasks, split=split)
