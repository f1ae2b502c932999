"""Scoring without a model: predictions that were made elsewhere, and stored runs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tabqa_bench.cache.keys import scored_fingerprints
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.calls import EMPTY
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.extraction import extract_answer
from tabqa_bench.contracts.jsonl import read_jsonl
from tabqa_bench.contracts.queries import QUERY_FIELDS, Answer
from tabqa_bench.contracts.questions import AnswerKind
from tabqa_bench.contracts.text import storable
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.export import exported_id
from tabqa_bench.questions.perturbing import Asked, perturbed
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.results.reading import Run
from tabqa_bench.results.recording import now, record_run
from tabqa_bench.results.records import FORMAT, TABLES_FILE
from tabqa_bench.results.run_folder import draft_run
from tabqa_bench.results.scoring import Scorer
from tabqa_bench.version import VERSION


def score_file(
    file: Path,
    name: str,
    questions: QuestionSet,
    perturbations: Sequence[str],
    seed: int,
    out: Path,
    command: list[str],
) -> Run:
    """Store `{"id", "prediction"}` lines as a run. A question that has no line is an error."""
    given = _read_predictions(file)
    predictions = {key: text for key, (_, text) in given.items()}
    model_fields = {
        "command": command,
        "model": name,
        "seed": seed,
        **scored_fingerprints(name, seed, predictions),
        "versions": {"tabqa-bench": VERSION, **questions.registry.plugin_versions()},
    }

    def answered() -> Iterator[tuple[Asked, TimedAnswer]]:
        for asked in perturbed(questions, questions.items(), perturbations, seed):
            if line := given.pop(exported_id(asked), None):
                answer = _extracted(line[1], asked.item.question.kind)
            else:
                answer = Answer(None, error=f"{file.name} has no line for {exported_id(asked)}")
            yield asked, TimedAnswer(answer, 0)
        for key, (number, _) in given.items():
            raise UsageError(
                f"{file}, line {number}: the id {key!r} is not among these questions. "
                "Give `score` the options that `data export` had."
            )

    return record_run(
        questions, answered(), out, reads=QUERY_FIELDS, model_fields=model_fields.copy
    )


def score_again(run: Run, registry: Registry, out: Path) -> Run:
    """Apply today's metrics to a stored run's predictions."""
    records, info = run.predictions(), run.info
    others = [name for name in info.metric_fingerprints if name in registry.names("metric")]
    scorer = Scorer(registry, [info.metric, *others], info.average)
    tables = run.tables() if run.has_predictions else {}
    with draft_run(out) as draft:
        for record in records:
            if (table := tables.get(record["table_digest"])) is None:
                raise TabqaError(f"{run.path / TABLES_FILE} is damaged: a table is missing.")
            scorer.add(record, table)
            draft.add(record, table)
        tallies = scorer.tallies({tally.task for tally in run.tallies if tally.seen})
        info = replace(info, format=FORMAT, rescored=now(), **scorer.summary(tallies))
        return draft.publish(info, tallies)


def _extracted(given: str | None, kind: AnswerKind) -> Answer:
    """A line may hold a language model's whole reply."""
    text = given and extract_answer(given, kind)
    if text == given:
        return Answer(text)
    return Answer(text, raw=given, reason=None if text else EMPTY)


def _read_predictions(file: Path) -> dict[str, tuple[int, str | None]]:
    """Each id's line number and prediction."""
    given: dict[str, tuple[int, str | None]] = {}
    for number, record in read_jsonl(file):
        place = f"{file}, line {number}"
        for field in ("id", "prediction"):
            if field not in record:
                raise UsageError(f'{place}: there is no "{field}".')
        key, text = str(record["id"]), record["prediction"]
        if not isinstance(text, str | None):
            raise UsageError(f"{place}: the prediction {json.dumps(text):.60} is not text or null.")
        if key in given:
            raise UsageError(f"{place}: the id {key!r} is also on line {given[key][0]}.")
        given[key] = number, storable(text)
    if not given:
        raise UsageError(f"{file} has no predictions.")
    return given
