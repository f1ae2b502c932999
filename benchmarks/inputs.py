"""Real questions for the benchmarks."""

from tabqa_bench import Example
from tabqa_bench.loading.registry import open_registry
from tabqa_bench.questions.opening import open_question_set
from tabqa_bench.questions.selection import Selection
from tabqa_bench.questions.training import Training


def examples(count: int, part: str = "dev") -> list[Example]:
    """Split 1's examples on the `train` or `dev` tables, spread over tasks and tables."""
    with open_registry() as registry:
        selection = Selection(dev=True, limit=count // 20 + 1)
        question_set = open_question_set(registry, selection)
        if part == "train":
            return list(Training(question_set, question_set.training_tasks, 0, count).examples())
        items = sorted(question_set.items(), key=lambda item: item.id.partition("-")[2])
        return [Example(item.query, item.question.answers) for item in items[:count]]
