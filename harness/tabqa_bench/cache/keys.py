"""The hashes that decide what may be reused, and what may be ranked together."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from tabqa_bench.contracts.calls import Call
from tabqa_bench.contracts.queries import QUERY_FIELDS, Example, Query
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.questions.perturbing import perturbed
from tabqa_bench.questions.question_set import Item, QuestionSet
from tabqa_bench.questions.training import Training

SAMPLE_PER_TASK = 10


class ExamplesDigest(NamedTuple):
    """A hash of training examples, and their number."""

    digest: str
    examples: int


def fingerprint(*parts: object) -> str:
    """A hash of JSON-like values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def model_key(spec: ModelSpec, precision: str, device: str) -> str:
    """What is known of a model before it runs. `dependencies` has what shows only as it does."""
    sources = [plugin.file.content for plugin in spec.plugins]
    arithmetic = precision, spec.sample.rounds_by_batch(device, precision)
    return fingerprint(spec.name, spec.choices, sources, spec.revision, spec.profile, arithmetic)


def back_end_key(spec: ModelSpec, precision: str, device: str) -> str:
    """Of all that could change a language model's reply to a given call."""
    model = spec.sample
    parts: list[object] = ["replies", spec.name, spec.back_end.choices, spec.revision]
    if not spec.runs_elsewhere:
        parts += [spec.plugin.file.content, precision, model.rounds_by_batch(device, precision)]
    return fingerprint(parts, spec.profile if model.uses_profile else None)


def call_key(call: Call, draw: str = "") -> bytes:
    """`draw` tells apart the samples that one call is made for."""
    text = msgspec.json.encode([call.messages, call.settings, draw], order="sorted")
    return hashlib.sha256(text).digest()[:20]


def variant_key(seed: int, examples: str | None) -> str:
    """Of a model's seed, and of the digest of its training examples."""
    return fingerprint(seed, examples)[:16]


def model_fingerprint(key: str, seed: int, examples: Sequence[str | None]) -> str:
    """Of all the variants that answer in one run."""
    return fingerprint(key, [variant_key(seed, each) for each in examples])


def scored_fingerprints(name: str, seed: int, predictions: Mapping[str, object]) -> dict[str, str]:
    """Of a model that is known only by its name, so that files with one name are of one model."""
    return {
        "model_fingerprint": fingerprint(name, seed, sorted(predictions.items())),
        "family_fingerprint": fingerprint("scored", name),
    }


def family_fingerprint(key: str, trainings: Sequence[Training], reads: tuple[str, ...]) -> str:
    """The same for every seed of one model."""
    parts: list[object] = [key]
    for training in trainings:
        parts += [training.tasks, training.size, sample_digest(training, reads)]
    if trainings:
        tables = trainings[0].questions.corpus.train.values()
        parts += [sorted(table.digest for table in tables), trainings[0].perturbation]
    return fingerprint(parts)


def sample_digest(training: Training, reads: tuple[str, ...]) -> ExamplesDigest:
    """Seeds draw other examples, so a fixed sample stands for the tasks and the perturbation."""
    sample = replace(training, seed=0, size=SAMPLE_PER_TASK * len(training.tasks))
    return examples_digest(sample.examples(), reads)


def query_key(query: Query, reads: tuple[str, ...]) -> bytes:
    """The key of a query as a model with these `reads` sees it.

    It starts with the table's hash, so that sorting keys brings a table's questions together, in
    an order that says nothing about their answers.
    """
    table = question = instruction = ""
    others = {}
    for name in reads:
        if name == "question":
            question = query.question
        elif name == "table":
            table = _table_key(query.table)
        elif name == "instruction":
            instruction = query.instruction
        # An empty field leaves no trace, so adding one moves no stored perturbation fingerprint.
        elif value := getattr(query, name):
            others[name] = value
    text = f"{others or ''}{table}:{len(question)}:{question}{instruction}"
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()
    return table[:6].encode() + digest


def _table_key(table: Table) -> str:
    if type(table) is Table:
        return table.digest
    # A subclass can write the same cells in another way.
    return table.digest + fingerprint(repr(table), str(table), table.row_texts)


def examples_digest(examples: Iterable[Example], reads: tuple[str, ...]) -> ExamplesDigest:
    """Of training examples as a model sees them, in order."""
    digest, count = hashlib.sha256(), 0
    for example in examples:
        digest.update(query_key(example.query, reads) + ascii(example.answers).encode())
        count += 1
    return ExamplesDigest(digest.hexdigest(), count)


def perturbation_fingerprint(questions: QuestionSet, name: str) -> str:
    """A hash of what a perturbation does to a fixed sample of the questions.

    Its source would not serve: that also changes with the other things in its plugin.
    """
    sample = perturbed(questions, questions.items(SAMPLE_PER_TASK), [name], seed=0)
    return examples_digest((Example(asked.query, ()) for asked in sample), QUERY_FIELDS)[0][:16]


class ControlFingerprints:
    """Hashes of the unperturbed questions and of a model's answers to them, as they stream by."""

    def __init__(self, questions: QuestionSet, scored_by: Sequence[str]) -> None:
        """`scored_by` names the fields of a question that the ranking metric takes."""
        self.questions = hashlib.sha256(questions.corpus.metric.encode())
        self.answers = hashlib.sha256()
        self._in_training = set(questions.split.train if questions.split else ())
        self._scored_by = [name for name in scored_by if name != "table"]

    def add(self, item: Item, prediction: str | None) -> None:
        query, question = item.query, item.question
        # Not the group as it is shown: this is how format 1 hashed a task outside any split.
        group = "iid" if item.task in self._in_training else "cross"
        asked = item.task, group, item.table_id, query.table.digest, query.question
        parts = [*asked, query.instruction, *question.answers, *query.passages]
        for name in self._scored_by:
            if (value := getattr(question, name)) not in ("text", ()):
                parts.append(f"{name}={value}")
        text = "\0".join(parts)
        self.questions.update(f"{len(text)}\0{text}".encode("utf-8", "surrogatepass"))
        self.answers.update(ascii(prediction).encode())
