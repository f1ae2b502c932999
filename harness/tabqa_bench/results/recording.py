"""From a set of questions and their answers to a stored run."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from tabqa_bench.cache.keys import ControlFingerprints, perturbation_fingerprint
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.extraction import extract_answer
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.queries import Answer
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.prompting import Price
from tabqa_bench.questions.export import optional_fields
from tabqa_bench.questions.perturbing import Asked, swapped_answers
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.results.costs import CostMeter, call_fields
from tabqa_bench.results.reading import Run
from tabqa_bench.results.records import Prediction, RunInfo
from tabqa_bench.results.run_folder import draft_run
from tabqa_bench.results.scoring import Scorer


def now() -> str:
    """In UTC, so that the text sorts as the time does."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def scorer_for(questions: QuestionSet) -> Scorer:
    """Refuses a metric that is unknown, or that two plugins claim."""
    corpus = questions.corpus
    return Scorer(questions.registry, [corpus.metric, *corpus.other_metrics], corpus.average)


def record_run(
    questions: QuestionSet,
    answered: Iterable[tuple[Asked, TimedAnswer]],
    out: Path,
    *,
    reads: Sequence[str],
    model_fields: Callable[[], Mapping[str, Any]],
    trained_tasks: Set[str] = frozenset(),
    price: Price | None = None,
) -> Run:
    """Score and write the answers as they arrive. The run appears only if they all do.

    `model_fields` gives the fields of `RunInfo` that describe the model, once it has answered.
    """
    scorer = scorer_for(questions)
    fingerprints = ControlFingerprints(questions, scorer.ranking.takes)
    groups = {task: questions.group(task) for task in questions.tasks}
    usage: Counter[str] = Counter()
    controls, seconds, meter = 0, 0.0, CostMeter()
    with draft_run(out) as draft:
        for asked, (answer, took) in answered:
            record = _record(asked, answer, groups[asked.item.task], reads)
            scorer.add(record, asked.query.table)
            draft.add(record, asked.query.table)
            if answer.usage:
                usage.update(answer.usage)
            if asked.perturbation == CONTROL:
                controls += 1
                seconds += took
                fingerprints.add(asked.item, record["prediction"])
                meter.add(record)
        tallies = scorer.tallies(trained_tasks)
        perturbations = list(dict.fromkeys(tally.perturbation for tally in tallies))
        info = RunInfo(
            created=now(),
            reads=list(reads),
            perturbations=perturbations,
            perturbation_fingerprints={
                name: perturbation_fingerprint(questions, name) for name in perturbations[1:]
            },
            questions_fingerprint=fingerprints.questions.hexdigest(),
            answers_fingerprint=fingerprints.answers.hexdigest(),
            questions_per_second=float(f"{controls / seconds:.4g}") if seconds else None,
            usage=dict(usage),
            cost=meter.cost(price),
            **scorer.summary(tallies),
            **{**_question_fields(questions), **model_fields()},
        )
        return draft.publish(info, tallies)


def _question_fields(questions: QuestionSet) -> dict[str, Any]:
    selection, suite = questions.selection, questions.suite
    files = (getattr(selection.sources, name) for name in ("tables", "data") if name in suite.takes)
    file = next((file.absolute().name for file in files if file), None)
    revision = None if suite.revision is None else str(suite.revision)
    if questions.corpus.is_as_published is False:
        revision = f"{revision} (altered)"
    sized_by_profile = questions.profile_limit is not None
    return {
        "suite": questions.suite_name,
        "suite_revision": revision,
        "licence": suite.licence,
        "citation": suite.citation,
        "split": questions.split_name,
        "profile": selection.profile if sized_by_profile else None,
        "sized_by_profile": sized_by_profile,
        "part": "dev" if selection.dev else "test",
        "limit": questions.limit,
        "test_file": None if questions.corpus.is_as_published else file,
        "metric": questions.corpus.metric,
        "average": questions.corpus.average,
    }


def _record(asked: Asked, answer: Answer, group: str, reads: Sequence[str]) -> Prediction:
    item, perturbation, query = asked
    question, table = item.question, query.table
    record = {
        "id": item.id,
        "task": item.task,
        "group": group,
        "table": item.table_id,
        "perturbation": perturbation,
        "question": query.question,
        "answer": question.answers[0],
        "prediction": answer.text,
        "correct": False,
        "score": 0.0,
        "table_digest": table.digest,
        "rows": len(table.rows),
        **optional_fields(asked),
    }
    if len(question.answers) > 1:
        record["answers"] = question.answers
    if (row := table.row_named(question.answers[0])) is not None:
        record["answer_row"] = row + 1
    if answer.text and (row := table.row_named(answer.text)) is not None:
        record["predicted_row"] = row + 1
    if swapped := swapped_answers(asked):
        record["swapped_answers"] = swapped
    if "instruction" in reads:
        record["instruction"] = query.instruction
    if type(table) is not Table or (query.table_format and "table_format" in reads):
        record["table_text"] = query.table_text
    if answer.raw is not None:
        record["raw"] = answer.raw
    if answer.reason is not None:
        record["reason"] = answer.reason
    if answer.error is not None:
        record["error"] = answer.error
    if answer.calls:
        record |= call_fields(answer.calls)
        # No model is told the kind of an answer, so its reply was read as a short one.
        if question.kind == "free_text" and answer.text and answer.raw:
            record["prediction"] = extract_answer(answer.raw, question.kind)
    return cast(Prediction, record)
