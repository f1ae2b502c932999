"""Single questions of a run, with all that the model was given and all that it said."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tabqa_bench import Prediction, Run, UsageError
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.naming import label_of, setting
from tabqa_leaderboards.analysis.records import kind_of_miss, of_tasks, table_of, under


class Answers(NamedTuple):
    """Each is its record, with the `kind` of miss, the `query` that was put, and its `grid`."""

    answers: list[dict[str, Any]]
    notes: list[str]


def wrong_answers(run: Run, perturbation: str, tasks: Sequence[str], limit: int | None) -> Answers:
    records = of_tasks(run, perturbation, tasks)
    wrong = [record for record in records if not record["correct"]]
    shown = f", {limit:,} shown" if limit and limit < len(wrong) else ""
    notes = [f"{len(wrong):,} of {captions.count(len(records), 'answer')} wrong{shown}."]
    if any("calls" in record for record in wrong):
        notes.append("--question ID prints a question's messages and replies.")
    return _answers(run, wrong[:limit], notes)


def one_answer(run: Run, perturbation: str, question_id: str) -> Answers:
    records = under(run, perturbation)
    if found := [record for record in records if record["id"] == question_id]:
        return _answers(run, found, [])
    raise UsageError(
        f"{run.path} has no question {question_id!r}. Its first is {records[0]['id']!r}, "
        "and --wrong prints the ids of the misses."
    )


def _answers(run: Run, records: Sequence[Prediction], notes: list[str]) -> Answers:
    tables, answers = run.tables(), []
    for record in records:
        table = table_of(record, tables, run.path)
        query = {"question": record["question"], "table": record.get("table_text") or str(table)}
        if "instruction" in record:
            query["instruction"] = record["instruction"]
        miss = None if record["correct"] else kind_of_miss(record)
        kinds = {"kind": miss, "answer_kind": record.get("kind", "text")}
        answers.append({**record, **kinds, "query": query, "grid": table.to_json()})
    heading = f"{label_of(run.info)} ({setting(run.info)}){':' if notes else ''}"
    return Answers(answers, [heading, *notes, *captions.cautions([run.info])])
