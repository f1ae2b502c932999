"""A check for plugin authors to call from their own tests."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.models import Context, Model, Trainable, ignore_progress
from tabqa_bench.contracts.queries import Example, Query
from tabqa_bench.loading.model_spec import declared_reads
from tabqa_bench.loading.registry import Registry, open_registry
from tabqa_bench.questions.opening import open_question_set
from tabqa_bench.questions.selection import Selection
from tabqa_bench.questions.training import Training
from tabqa_bench.running.asking import ask

SHARED_PHRASES, TABLES_OF_A_PHRASE = 6, 3


def check_model(make: Callable[[], Model], *, questions: int = 12, examples: int = 32) -> None:
    """Raise `AssertionError`, saying why, if the model breaks the contract of a plugin.

    `make` is the model's class, or a function that constructs one. On a few development questions,
    on the CPU, it must keep to its `reads`, keep the order of queries, give answers that do not
    depend on other queries, in its batch or before it, and answer the same after `load` as it did
    after `fit`.
    """
    with open_registry() as registry:
        source = open_question_set(registry, Selection(dev=True, limit=questions))
        full = [
            item.query
            for item in islice(source.items(questions // len(source.tasks) + 1), questions)
        ]
        full += _shared_phrases(registry)
        training = list(Training(source, source.training_tasks, 0, examples).examples())
    model = make()
    if isinstance(model, LanguageModel):
        raise TypeError("A back end has no predict to check. Try it with tabqa_bench.run(limit=1).")
    reads = declared_reads(model)
    queries = [query.view(reads) for query in full]
    with tempfile.TemporaryDirectory() as checkpoint, tempfile.TemporaryDirectory() as scratch:
        precision = model.precision or "fp32"
        folders = Path(checkpoint), Path(scratch)
        context = Context(0, "cpu", precision, model.profile, *folders, ignore_progress)
        try:
            fitted = None
            if isinstance(model, Trainable):
                views = [Example(each.query.view(reads), each.answers) for each in training]
                model.fit(views, context)
                fitted = ask(model, queries)
                model = make()
            model.load(context)
            # First, so that a model which remembers has seen less than it will have afterwards.
            alone = [_answers(model, [query])[0] for query in queries]
            together = _answers(model, queries)
            backwards = _answers(model, queries[::-1])[::-1]
            if together != alone and sorted(map(str, together)) == sorted(map(str, alone)):
                raise AssertionError("predict does not keep the order of its queries.")
            for answers in (together, backwards):
                _expect(answers, alone, full, "An answer depends on other queries")
            # A fit that only writes files leaves nothing to ask, and the reloaded copy must do.
            if fitted and all(answer.error is None for answer in fitted):
                texts = [answer.text for answer in fitted]
                _expect(
                    together, texts, full, "A loaded model differs from the one that was fitted"
                )
            again = make()
            again.load(context)
            _expect(_answers(again, queries), together, full, "Two loaded copies differ")
        except TabqaError as error:
            raise AssertionError(f"The model breaks its contract: {error}") from error


def _shared_phrases(registry: Registry) -> list[Query]:
    """Questions that are each asked of several tables, which together give their meaning away."""
    lay = open_question_set(registry, Selection(("lay",), dev=True))
    by_text = defaultdict(list)
    for example in Training(lay, ("1",), 0).examples():
        by_text[example.query.question].append(example.query)
    shared = [
        same[:TABLES_OF_A_PHRASE] for same in by_text.values() if len(same) >= TABLES_OF_A_PHRASE
    ]
    return [query for same in shared[:SHARED_PHRASES] for query in same]


def _answers(model: Model, queries: Sequence[Query]) -> list[str | None]:
    answers = ask(model, queries)
    for answer in answers:
        if answer.error is not None:
            raise AssertionError(f"predict failed: {answer.error}")
    return [answer.text for answer in answers]


def _expect(
    got: Sequence[str | None], expected: Sequence[str | None], queries: Sequence[Query], fault: str
) -> None:
    for query, one, other in zip(queries, got, expected, strict=True):
        if one != other:
            raise AssertionError(f"{fault}: {one!r} against {other!r}, for {query.question!r}")
