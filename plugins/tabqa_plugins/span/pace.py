"""Timing a few steps of an untrained copy of a backbone, for `--dry-run`."""

import time
from collections.abc import Callable
from typing import NamedTuple

from transformers import AutoModelForQuestionAnswering

from tabqa_bench import Context, Diagnosis, Table
from tabqa_plugins.span.network import make_network
from tabqa_plugins.span.padded import MAX_TOKENS
from tabqa_plugins.span.reader import window_logits
from tabqa_plugins.span.recipe import Recipe
from tabqa_plugins.span.slimming import SAMPLE_WINDOWS, slim
from tabqa_plugins.span.training import Learner, label_examples
from tabqa_plugins.span.windows import SpanInput, Windower
from tabqa_plugins.weights import Weights


class Pace(NamedTuple):
    """Seconds to slim the backbone, for an example and for a question; a checkpoint's size."""

    slimming: float
    example: float
    question: float
    checkpoint_bytes: int


def measure_pace(backbone: Weights, recipe: Recipe, instructed: bool, context: Context) -> Pace:
    """Downloads no weights. The input is as long as the bundled tables' mean."""
    model = AutoModelForQuestionAnswering.from_config(backbone.config())
    windower = Windower(backbone.tokenizer(), MAX_TOKENS)
    table = Table.of_diagnoses([Diagnosis("name " * 10, ("pain",) * 9, ("rash",) * 7)] * 5)
    prompt = SpanInput("word " * 25, "Context:", table, " word" * 60 if instructed else "")
    batch = label_examples(windower, [prompt], [("name",)]) * recipe.batch_size
    windows = [window for each in batch for window in each.windows]
    slimming = 0.0
    if recipe.slim:
        sample, started = windows[:SAMPLE_WINDOWS], time.perf_counter()
        slim(model, sample)
        slimming = (time.perf_counter() - started) * SAMPLE_WINDOWS / len(sample)
    learner = Learner(model, windower.second_type, recipe, 100, context)
    example = _seconds(lambda: learner.step(batch).item()) / len(batch)
    network = make_network(model.eval(), windower.second_type, context, training=False)
    question = _seconds(lambda: window_logits(network, windows)) / len(batch)
    return Pace(slimming, example, question, 4 * model.num_parameters())


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call allocates, and chooses kernels
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
