"""Questions and training examples for models that live elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.queries import Example
from tabqa_bench.contracts.tables import Table
from tabqa_bench.messages import say
from tabqa_bench.questions.perturbing import Asked, perturbed
from tabqa_bench.questions.question_set import QuestionSet


def exported_id(asked: Asked) -> str:
    """What a line of predictions names its question by."""
    item, perturbation, _ = asked
    return item.id if perturbation == CONTROL else f"{item.id}@{perturbation}"


def exported_questions(
    questions: QuestionSet, perturbations: Sequence[str], seed: int
) -> Iterator[dict[str, Any]]:
    """The test questions, in a form that the `qa` suite reads back."""
    for asked in perturbed(questions, questions.items(), perturbations, seed):
        item, perturbation, query = asked
        line = {
            "id": exported_id(asked),
            "task": item.task,
            "group": questions.group(item.task),
            "perturbation": perturbation,
            "question": query.question,
            "instruction": query.instruction,
            "table_id": item.table_id,
            "table": query.table.to_json(),
            "context": query.table_text,
            "answers": item.question.answers,
            "answers_needed": "any",  # one that is a list has its items joined
            **optional_fields(asked),
        }
        if type(query.table) is not Table:  # a plugin's subclass, which only `context` shows
            line["table_format"] = "custom"
        elif query.table_format:
            line["table_format"] = query.table_format
        yield line


def optional_fields(asked: Asked) -> dict[str, Any]:
    """What only some questions have, for a line of JSON."""
    question = asked.item.question
    fields: dict[str, Any] = {}
    if question.kind != "text":
        fields["kind"] = question.kind
    if question.labels:
        fields["labels"] = question.labels
    if asked.query.passages:
        fields["passages"] = asked.query.passages
    if question.metadata:
        fields["metadata"] = dict(question.metadata)
    if asked.item.contrast_set:
        fields["contrast_set"] = asked.item.contrast_set
    return fields


def squad_document(examples: Iterable[Example]) -> dict[str, Any]:
    """Training examples in the layout of SQuAD 1.1, a paragraph for each table."""
    paragraphs: dict[str, dict[str, Any]] = {}
    left_out = 0
    for number, example in enumerate(examples, 1):
        query, answer = example.query, example.answers[0]
        span = query.table.find(answer)
        if span is None:
            left_out += 1
            continue
        if query.table.digest not in paragraphs:
            paragraphs[query.table.digest] = {"context": str(query.table), "qas": []}
        paragraph = paragraphs[query.table.digest]
        paragraph["qas"].append(
            {
                "id": f"train-{number}",
                "question": query.question,
                "instruction": query.instruction,
                "answers": [{"text": paragraph["context"][slice(*span)], "answer_start": span[0]}],
            }
        )
    if left_out:
        say(f"Left out {left_out:,} training examples whose answers are in no single cell.")
    if not paragraphs:
        raise UsageError("This suite has no training examples for --squad. See --train-suite.")
    articles = [{"title": name, "paragraphs": [each]} for name, each in paragraphs.items()]
    return {"version": "1.1", "data": articles}
