"""Knowing that generated questions are the same as before, without making them all again.

That can be known only of our own tasks: another's may read a file, or the environment.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from tabqa_bench.cache.dependencies import Dependency, foundations
from tabqa_bench.cache.keys import ExamplesDigest, fingerprint, sample_digest
from tabqa_bench.cache.stores import Store
from tabqa_bench.contracts.suites import Sources
from tabqa_bench.loading.model_spec import ModelSpec
from tabqa_bench.questions.drawing import Together
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.questions.training import Training


class RememberedDigest(NamedTuple):
    """It holds for as long as the code that made the examples is unchanged."""

    digest: ExamplesDigest
    dependencies: frozenset[Dependency]


def training_key(training: Training, spec: ModelSpec) -> bytes | None:
    """Of all but the code that decides the examples, or `None` if that cannot be known."""
    if not _are_ours(training.questions, training.tasks, training.perturbation):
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


def questions_key(questions: QuestionSet, task: str) -> bytes | None:
    """Of all that decides a task's test questions, or `None` if they are not to be kept."""
    is_bundled = questions.selection.sources == Sources() and _are_ours(questions, [task])
    if not (is_bundled and questions.keeps(task)):
        return None
    tables = [(name, table.digest) for name, table in questions.tables.items()]
    asked = questions.suite_name, task, questions.selection.dev, questions.limit_of(task)
    code = [each.digest for each in foundations().values()]
    first = repr(next(questions.tested(task)))
    return fingerprint(asked, tables, code, _bundled_data(), first).encode()


def questions_store(root: Path) -> Store[list[tuple[str, Together]]]:
    """By `questions_key`, for all models. `root` may hold the user's files too, hence the name."""
    return Store(root / "tabqa-questions.sqlite", list[tuple[str, Together]])


def _are_ours(
    questions: QuestionSet, tasks: Sequence[str], perturbation: str | None = None
) -> bool:
    registry = questions.registry
    if not questions.corpus.written.keys().isdisjoint(tasks):
        return False
    used = [("suite", questions.suite_name)]
    used += [("task", name) for name in tasks if name not in questions.own_tasks]
    if perturbation:
        is_whole = perturbation in registry.names("perturbation")
        used.append(("perturbation", perturbation if is_whole else perturbation.partition(":")[0]))
    return all(registry.provider(kind, name).is_ours for kind, name in used)


@cache
def _bundled_data() -> str:
    paths = sorted(Path(str(files("tabqa_tasks"))).glob("**/data/*"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()
