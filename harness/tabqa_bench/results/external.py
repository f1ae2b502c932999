"""Scoring without a model: predictions that were made elsewhere, and stored runs."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tabqa_bench.cache.keys import scored_fingerprints
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.calls import EMPTY
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.extraction import extract_answer
from tabqa_bench.contracts.queries import QUERY_FIELDS, Answer
from tabqa_bench.contracts.questions import ITEM_SEPARATOR, AnswerKind
from tabqa_bench.contracts.text import storable
from tabqa_bench.loading.registry import Registry
from tabqa_bench.questions.export import exported_id
from tabqa_bench.questions.opening import USERS_QUESTIONS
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
    command: list[str] | None,
    field: str,
    encoding: str | None,
) -> Run:
    """Store the predictions in `field` as a run. A question that has none is an error."""
    given = _read_predictions(questions.registry, file, field, encoding)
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
        for key, (place, _) in given.items():
            raise UsageError(
                f"{file}, {place}: the id {key!r} is not among these questions. "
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


def _read_predictions(
    registry: Registry, file: Path, field: str, encoding: str | None
) -> dict[str, tuple[str, str | None]]:
    """Each id's place in the file, and its prediction."""
    given: dict[str, tuple[str, str | None]] = {}
    source, records = registry.get("suite", USERS_QUESTIONS).records(file, encoding)
    for number, record in records:
        place = f"{source.unit} {number}"
        fields = {key.strip().lower(): value for key, value in record.items()} | record
        try:
            if fields.get("id") is None:
                raise UsageError('there is no "id".')
            if field not in fields:
                raise UsageError(f'there is no "{field}". Name it with --column prediction=NAME.')
            key, text = str(fields["id"]), _text_of(fields[field])
            if key in given:
                raise UsageError(f"the id {key!r} is also on {given[key][0]}.")
        except UsageError as error:
            raise UsageError(f"{file}, {place}: {error}") from error
        given[key] = place, storable(text)
    if not given:
        raise UsageError(f"{file} has no predictions.")
    return given


def _text_of(prediction: object) -> str | None:
    if prediction is None or isinstance(prediction, str):
        return prediction
    if isinstance(prediction, int | float) and abs(prediction) < math.inf:
        return json.dumps(prediction)
    if isinstance(prediction, list):
        return ITEM_SEPARATOR.join(filter(None, map(_text_of, prediction)))
    raise UsageError(f"the prediction {prediction!r:.60} is not text, a number, a list or null.")
