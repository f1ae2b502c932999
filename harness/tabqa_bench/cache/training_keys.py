"""Knowing that training examples are the same as before, without making them all again."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from tabqa_bench.cache.dependencies import Dependency
from tabqa_bench.cache.keys import ExamplesDigest, fingerprint, sample_digest
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.questions.training import Training


class RememberedDigest(NamedTuple):
    """It holds for as long as the code that made the examples is unchanged."""

    digest: ExamplesDigest
    dependencies: frozenset[Dependency]


def training_key(training: Training, spec: ModelSpec) -> bytes | None:
    """Of all but the code that decides the examples, or `None` if that cannot be known.

    It is known only of our own generated tasks: another's may read a file, or the environment.
    """
    if not _is_all_ours(training):
        return None
    questions, corpus = training.questions, training.questions.corpus
    sample = sample_digest(training, spec.reads)
    tables = [
        [(name, table.digest) for name, table in part.items()]
        for part in (corpus.train, corpus.dev, corpus.test)
    ]
    asked = questions.suite_name, training.tasks, training.seed, training.size
    sources = questions.registry.plugin_versions(), _bundled_data()
    return fingerprint(asked, training.perturbation, spec.reads, tables, sources, sample).encode()


def _is_all_ours(training: Training) -> bool:
    questions = training.questions
    if not questions.corpus.written.keys().isdisjoint(training.tasks):
        return False
    used = [("suite", questions.suite_name)]
    used += [("task", name) for name in training.tasks if name not in questions.own_tasks]
    if name := training.perturbation:
        is_whole = name in questions.registry.names("perturbation")
        used.append(("perturbation", name if is_whole else name.partition(":")[0]))
    return all(questions.registry.provider(kind, name).is_ours for kind, name in used)


@cache
def _bundled_data() -> str:
    paths = sorted(Path(str(files("tabqa_tasks"))).glob("**/data/*"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()
