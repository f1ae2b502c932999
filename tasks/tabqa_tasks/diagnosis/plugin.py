"""BioTabQA's tasks and splits, the suites of diagnosis tables, and their added rows."""

from tabqa_bench import Perturbation, Split, Suite, Task, hookimpl
from tabqa_tasks.diagnosis.distractors import add_rows, pad_rows
from tabqa_tasks.diagnosis.instruct import Instruct
from tabqa_tasks.diagnosis.reason import Reason
from tabqa_tasks.diagnosis.suites import BioTabQA, Lay, Long, Negation
from tabqa_tasks.diagnosis.template_task import paper_tasks
from tabqa_tasks.diagnosis.templates import CROSS_TASKS, TEMPLATES


@hookimpl
def tabqa_tasks() -> dict[str, Task]:
    return paper_tasks()


@hookimpl
def tabqa_splits() -> dict[str, Split]:
    return {
        name: Split(tuple(task for task in TEMPLATES if task not in cross), cross)
        for name, cross in CROSS_TASKS.items()
    }


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {
        suite.name: suite for suite in (BioTabQA(), Lay(), Negation(), Long(), Instruct(), Reason())
    }


@hookimpl
def tabqa_perturbations() -> dict[str, Perturbation]:
    return {"add_rows": add_rows, "pad_rows": pad_rows}
