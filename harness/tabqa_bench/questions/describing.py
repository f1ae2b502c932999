"""The sizes of a split's parts, as the BioTabQA paper's Tables 2, 7 and 8 give them."""

from collections import Counter
from collections.abc import Mapping

from tabqa_bench.questions.drawing import Drawn, Tables
from tabqa_bench.questions.question_set import QuestionSet

TRAINING = "training"
Statistics = dict[str, float]


def split_statistics(questions: QuestionSet) -> dict[str, Statistics]:
    """By part, then by name. The parts are `TRAINING`, and each group of tested tasks."""
    train = questions.corpus.train
    training = {name: questions.task(name).training(train, 0) for name in questions.training_tasks}
    statistics = {TRAINING: _of_part(questions, training, train)}
    groups = dict.fromkeys(map(questions.group, questions.tasks))
    for group in sorted(groups, key=lambda name: name != "iid"):
        tested = {t: questions.tested(t) for t in questions.tasks if questions.group(t) == group}
        statistics[group] = _of_part(questions, tested, questions.tables)
    return {part: figures for part, figures in statistics.items() if figures}


def _of_part(questions: QuestionSet, by_task: Mapping[str, Drawn], tables: Tables) -> Statistics:
    words: Counter[str] = Counter()
    asked: Counter[str] = Counter()
    by_table: Counter[str] = Counter()
    by_prompt: Counter[str] = Counter()
    kinds = set()
    for task, drawn in by_task.items():
        usual = questions.task(task).task.prompt
        for table_id, together in drawn:
            for question in together:
                asked[task] += 1
                words["question"] += len(question.text.split())
                by_table[table_id] += 1
                by_prompt[question.prompt or usual] += 1
                if count := question.metadata.get("findings"):
                    kinds.add((task, f"{count} finding{'' if count == 1 else 's'}"))
                if question.metadata.get("negated"):
                    kinds.add((task, "negation"))
    if not asked:
        return {}
    words["table"] = sum(len(str(tables[id]).split()) * n for id, n in by_table.items())
    words["prompt"] = sum(len(prompt.split()) * n for prompt, n in by_prompt.items())
    return {
        "questions a task": asked.total() / len(asked),
        **{f"{text} length": total / asked.total() for text, total in words.items()},
        **Counter(f"tasks with {kind}" for _, kind in kinds),
    }
