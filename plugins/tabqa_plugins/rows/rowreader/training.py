"""Fit the reader: its tagger on derived labels, and the rest on the right rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import ceil
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from tabqa_bench import Context, Example
from tabqa_plugins.resumable import Stateful, resumable_steps
from tabqa_plugins.rows.row_picker import answer_rows
from tabqa_plugins.rows.rowreader.encoder import Encoder, padded
from tabqa_plugins.rows.rowreader.labels import find_phrases
from tabqa_plugins.rows.rowreader.parsing import Parsed, parse
from tabqa_plugins.rows.rowreader.reader import Reader, matched_texts
from tabqa_plugins.weights import Weights

BATCH_SIZE = 32
LEARNING_RATE = 0.01
UNQUOTED_SHARE = 0.15
INSERTED_SHARE = 0.5
PLAIN_WORDS = 500
TEXTS_PER_STEP = 512


def train(weights: Weights, examples: Sequence[Example], epochs: int, context: Context) -> Reader:
    """The same examples and seed give the same reader, with or without interruptions."""
    right_rows = [rows[0] for rows in answer_rows(examples)]
    questions = parse([example.query for example in examples])
    phrases = find_phrases(questions, right_rows)
    torch.manual_seed(context.seed)
    reader = Reader(weights, context.device)
    plain_words = reader.encoder.first_words(PLAIN_WORDS)
    texts = set(matched_texts(questions, phrases))
    words = chain(
        [""], plain_words, *map(str.split, texts), *(question.words for question in questions)
    )
    _embed(reader.encoder, texts.union(words), context)

    rng = Random(context.seed)
    order = [at for _ in range(epochs) for at in rng.sample(range(len(examples)), len(examples))]
    steps = ceil(len(order) / BATCH_SIZE)
    optimizer = torch.optim.Adam(reader.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    parts: dict[str, Stateful] = {"reader": reader, "optimizer": optimizer, "schedule": schedule}
    for step in resumable_steps(steps, context, parts):
        chosen = order[step * BATCH_SIZE : (step + 1) * BATCH_SIZE]
        batch, spans = [questions[at] for at in chosen], [phrases[at] for at in chosen]
        rng = Random(f"{context.seed} {step}")
        tagged = [_tagging_example(questions[at], phrases[at], plain_words, rng) for at in chosen]
        rows = torch.tensor([right_rows[at] for at in chosen])
        loss = functional.cross_entropy(reader.score_rows(batch, spans), rows)
        loss = loss + _tagging_loss(reader, tagged)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        context.progress(step + 1, steps, f"loss {loss.item():.3f}")
    return reader


def _embed(encoder: Encoder, texts: set[str], context: Context) -> None:
    """With many tables this takes longer than the training, so it resumes too."""
    ordered = sorted(texts, key=lambda text: (len(text), text))
    steps = ceil(len(ordered) / TEXTS_PER_STEP)
    own = replace(context, scratch=context.scratch / "embedding")
    own.scratch.mkdir(parents=True, exist_ok=True)
    for step in resumable_steps(steps, own, {"encoder": encoder}):
        encoder.embed(ordered[step * TEXTS_PER_STEP : (step + 1) * TEXTS_PER_STEP])
        context.progress(step + 1, steps, "embedding findings")


def _tagging_example(
    question: Parsed, phrases: list[slice], plain_words: list[str], rng: Random
) -> tuple[list[str], list[int]]:
    """Words and their labels, varied so that the tagger learns more than a few templates."""
    words, inside = list(question.masked), [0] * len(question.words)
    for span in phrases:
        inside[span] = [1] * (span.stop - span.start)
        # Shown some phrases as if the table lacked them, it learns to find misspelt ones.
        if rng.random() < UNQUOTED_SHARE:
            words[span] = question.words[span]
    for choices, label in ((question.findings.texts, 1), (plain_words, 0)):
        if choices and rng.random() < INSERTED_SHARE:
            extra, at = rng.choice(choices).split(), rng.randint(0, len(words))
            if label or inside[max(0, at - 1) : at + 1] != [1, 1]:
                words[at:at], inside[at:at] = extra, [label] * len(extra)
    return words, inside


def _tagging_loss(reader: Reader, examples: list[tuple[list[str], list[int]]]) -> Tensor:
    lines, labels = zip(*examples, strict=True)
    vectors, words = reader.encoder.look_up(lines)
    total = functional.binary_cross_entropy_with_logits(
        reader.tagger(vectors, words), padded(labels).float(), weight=words > 0, reduction="sum"
    )
    return total / words.count_nonzero().clamp(min=1)
