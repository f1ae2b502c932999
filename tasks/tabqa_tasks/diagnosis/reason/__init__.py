"""The `reason` suite: differential diagnosis that takes work."""

from tabqa_bench import Corpus, Sources
from tabqa_tasks.diagnosis.bundled import DiagnosisSuite
from tabqa_tasks.diagnosis.reason.explaining import ExplainTask
from tabqa_tasks.diagnosis.reason.filtering import BroaderTask, CountTask, ListTask, OneOrNoneTask
from tabqa_tasks.diagnosis.reason.levels import LEVELS
from tabqa_tasks.diagnosis.reason.tables import drawn_tables
from tabqa_tasks.diagnosis.reason.workup import WorkupTask

FAMILIES = (ListTask, CountTask, OneOrNoneTask, WorkupTask, BroaderTask, ExplainTask)


class Reason(DiagnosisSuite):
    """Six families of questions that take work, on tables of 10, 50 and 200 rows."""

    name = "reason"
    revision = "1"

    def load(self, sources: Sources) -> Corpus:
        tables = drawn_tables()
        tasks = {
            f"{family.family}_{level.rows}": family(level)
            for level in LEVELS
            for family in FAMILIES
        }
        return Corpus(
            train=tables["train"],
            dev=tables["dev"],
            test=tables["test"],
            tasks=tasks,
            groups={name: f"{task.level.rows} rows" for name, task in tasks.items()},
        )
