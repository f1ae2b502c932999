"""Public data sets, a module each: where it is, how to read it, and how it is scored."""

from tabqa_bench import Metric, Suite, hookimpl
from tabqa_tasks.datasets.wtq import WikiTableQuestions
from tabqa_tasks.datasets.wtq_accuracy import wtq_accuracy


@hookimpl
def tabqa_suites() -> dict[str, Suite]:
    return {"wtq": WikiTableQuestions()}


@hookimpl
def tabqa_metrics() -> dict[str, Metric]:
    return {"wtq_accuracy": wtq_accuracy}
