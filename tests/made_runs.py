"""Runs with chosen answers, written in the stored format without running a model."""

import json
from collections import defaultdict
from dataclasses import asdict
from random import Random

from tabqa_bench import Diagnosis, RunInfo, Table, Tally, read_run

CROSS = {"1": (1, 4, 7, 15, 21), "2": (8, 9, 11, 12, 14), "3": (1, 3, 15, 16, 17)}
AWKWARD = (
    "[/x]",
    "pain [left] :smile:",
    "=1+1",
    "a|b",
    "50% & <b>",
    "\x1b[31mred\x1b]0;title\x07",
    "</script><i>x</i> \\ {#} $_^~ é中",
)
TABLE = Table.of_diagnoses(
    [Diagnosis("Flu", ("fever",), ("rales",)), Diagnosis("Gout", ("pain",), ("tophi",))]
)


def chance(rate, salt=""):
    """Answers that are right at this rate, independently for each salt."""
    return lambda task, number: Random(f"{salt}/{task}/{number}").random() < rate


def records_of(answers, split, tasks, questions, tables, wrong):
    for perturbation, is_right in answers.items():
        for task in tasks:
            for number in range(questions):
                right = bool(is_right(task, number))
                yield {
                    "id": f"{task}-{number}",
                    "task": str(task),
                    "group": "cross" if task in CROSS[split] else "iid",
                    "table": f"t{(number + 7 * task) % tables}",
                    "perturbation": perturbation,
                    "question": f"Question {number} of task {task}?",
                    "answer": "Flu",
                    "prediction": "Flu" if right else wrong,
                    "correct": right,
                    "score": float(right),
                    "table_digest": TABLE.digest,
                    "rows": 2,
                    "metadata": {"findings": 1 + task % 3, "negated": task in (5, 22)},
                    "answer_row": 1,
                } | ({"predicted_row": 2 - right} if right or wrong == "Gout" else {})


def tallies_of(records, seen, errors):
    cells = defaultdict(lambda: defaultdict(list))
    for record in records:
        key = record["perturbation"], record["task"], record["group"]
        cells[key][record["table"]].append(record["correct"])
    for (perturbation, task, group), tables in cells.items():
        asked, correct = list(map(len, tables.values())), list(map(sum, tables.values()))
        rate = sum(correct) / sum(asked)
        metrics = {"exact_match": rate, "row_accuracy": rate, "f1": (1 + rate) / 2}
        yield Tally(
            perturbation,
            task,
            group,
            group in seen,
            list(tables),
            asked,
            correct,
            errors,
            metrics,
            correct,
        )
        errors = 0


def make_run(
    path,
    control,
    perturbed=None,
    *,
    tasks=range(1, 23),
    questions=20,
    tables=100,
    seen=(),
    errors=0,
    wrong="Gout",
    predictions=True,
    **fields,
):
    """`control(task, number)` says whether an answer is right; `fields` go into run.json."""
    answers = {"none": control} | (perturbed or {})
    model, split = fields.get("model", path.name), fields.get("split", "1")
    records = list(records_of(answers, split, tasks, questions, tables, wrong))
    tallies = list(tallies_of(records, seen, errors))
    defaults = {
        "created": "2027-01-01T00:00:00+00:00",
        "model": model,
        "options": {},
        "reads": ["question", "table"],
        "train_perturbation": None,
        "seed": 0,
        "suite": "biotabqa",
        "split": split,
        "profile": "quick",
        "sized_by_profile": True,
        "part": "test",
        "limit": None,
        "test_file": None,
        "training_file": None,
        "perturbations": list(answers),
        "perturbation_fingerprints": dict.fromkeys(list(answers)[1:], "same"),
        "metric": "exact_match",
        "model_fingerprint": f"{model}{fields.get('seed', 0)}",
        "family_fingerprint": model,
        "questions_fingerprint": f"{questions}-{tables}-{list(tasks)}",
        "answers_fingerprint": str([t.correct for t in tallies if t.perturbation == "none"]),
        "metric_fingerprints": dict.fromkeys(
            [*tallies[0].metrics, fields.get("metric", "f1")], "1"
        ),
        "revision": "1",
        "predictions": len(records),
        "correct": sum(record["correct"] for record in records),
        "errors": errors,
        "training_examples": 200 if seen else 0,
        "train_seconds": 165.0 if seen else None,
        "questions_per_second": 12.5,
        "usage": {},
        "device": "cpu",
        "processor": "a processor",
        "precision": "fp32",
        "versions": {},
    }
    files = {"run.json": [asdict(RunInfo(**defaults | fields))], "scores.jsonl": map(vars, tallies)}
    if predictions:
        files["predictions.jsonl"] = records
        files["tables.jsonl"] = [{"digest": TABLE.digest, **TABLE.to_json()}]
    path.mkdir(parents=True)
    for name, lines in files.items():
        (path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return read_run(path)
