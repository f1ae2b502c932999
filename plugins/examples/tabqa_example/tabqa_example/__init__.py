"""A trainable model, a task and a perturbation. Installing this package is all that it takes."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from tabqa_bench import (
    ROW_LOOKUP,
    Context,
    Diagnosis,
    Example,
    Model,
    Perturbation,
    PerturbationContext,
    Query,
    Question,
    Table,
    Task,
    Trainable,
    hookimpl,
)


def shared_words(query: Query, row: Diagnosis) -> set[str]:
    in_row = re.findall(r"\w+", " ".join(row.symptoms + row.signs).lower())
    return set(re.findall(r"\w+", query.question.lower())).intersection(in_row)


class WordWeights(Trainable):
    """Learns how well each shared word points to the right row."""

    reads = ("question", "table")
    needs_diagnoses = True

    def __init__(self, smoothing: float = 1.0) -> None:  # set with -M smoothing=2
        self.smoothing = smoothing

    def revision(self) -> str:
        return "1"  # it reads nothing but its source and its examples, so it may be cached

    def training_size(self, available: int, profile: str) -> int:
        return 2000 if profile == "quick" else available

    def fit(self, examples: Sequence[Example], context: Context) -> None:
        right: Counter[str] = Counter()
        wrong: Counter[str] = Counter()
        for done, example in enumerate(examples, 1):
            for row in example.query.table.diagnoses:
                counts = right if row.name in example.answers else wrong
                counts.update(shared_words(example.query, row))
            context.progress(done, len(examples))
        weights = {
            word: math.log1p((right[word] + self.smoothing) / (wrong[word] + self.smoothing))
            for word in right + wrong
        }
        (context.checkpoint / "weights.json").write_text(json.dumps(weights))

    def load(self, context: Context) -> None:
        self.weights: dict[str, float] = json.loads(
            (context.checkpoint / "weights.json").read_text()
        )

    def predict(self, queries: Sequence[Query]) -> Iterator[str]:
        for query in queries:
            rows = query.table.diagnoses
            # fsum, because a plain sum would depend on the order of the set.
            scores = [
                math.fsum(self.weights.get(word, 1.0) for word in shared_words(query, row))
                for row in rows
            ]
            yield rows[scores.index(max(scores))].name


class ListsSign(Task):
    """Which diagnosis lists {sign} among its signs?"""

    prompt = "If sign A is in sign list, report corresponding disease."
    keeps_answers = ROW_LOOKUP  # so that the table may be shuffled

    def questions(self, table: Table, rng: Random) -> Iterator[Question]:
        pairs = [(sign, row.name) for row in table.diagnoses for sign in row.signs]
        for sign, name in sorted(pairs, key=lambda _: rng.random()):
            if sum(sign.lower() in other.lower() for other, _ in pairs) == 1:
                yield Question(
                    f"Which diagnosis lists {sign} among its signs?",
                    (name,),
                    metadata={"findings": 1},
                )


def shout(query: Query, context: PerturbationContext) -> Query:
    """The question in capitals."""
    return replace(query, question=query.question.upper())


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"word_weights": WordWeights}


@hookimpl
def tabqa_tasks() -> dict[str, Task]:
    return {"lists_sign": ListsSign()}


@hookimpl
def tabqa_perturbations() -> dict[str, Perturbation]:
    return {"shout": shout}
