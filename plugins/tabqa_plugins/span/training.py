"""Fine-tuning a span reader."""

import math
import time
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import get_linear_schedule_with_warmup

from tabqa_bench import Context, Table, TabqaError, UsageError
from tabqa_plugins.devices import upload
from tabqa_plugins.resumable import resumable_steps
from tabqa_plugins.span.network import (
    load_pretrained,
    make_network,
    micro_batches,
    shrinking,
    tokens_taken,
)
from tabqa_plugins.span.padded import MAX_TOKENS
from tabqa_plugins.span.recipe import Recipe
from tabqa_plugins.span.slimming import SAMPLE_WINDOWS, slim
from tabqa_plugins.span.windows import SpanInput, Window, Windower, label
from tabqa_plugins.weights import Weights

# All of an example's windows are in memory at once. A table of 50 rows has about 7.
MOST_WINDOWS = 16


class Labelled(NamedTuple):
    """An example's windows, and its answer's first and last token among all their candidates."""

    windows: Sequence[Window]
    target: tuple[int, int]

    @property
    def tokens(self) -> int:
        return sum(len(window.ids) for window in self.windows)


def fine_tune(
    backbone: Weights,
    prompts: Sequence[SpanInput],
    answers: Sequence[tuple[str, ...]],
    recipe: Recipe,
    context: Context,
) -> None:
    """Train, and write the model to `context.checkpoint` in Hugging Face's format."""
    torch.manual_seed(context.seed)  # a backbone without a head gets a random one
    model, tokenizer, windower = load_pretrained(
        backbone, needs_head=False, lower_case=recipe.lower_case
    )
    examples = label_examples(windower, prompts, answers)
    if not examples:
        raise UsageError(
            "it answers with a span of the table, and no training answer is in a cell."
        )
    if len(examples) < len(prompts):
        context.left_out(len(prompts) - len(examples), "their answers are in no single cell.")

    @lru_cache(maxsize=1)
    def order(epoch: int) -> list[int]:
        return list(np.random.default_rng([context.seed, epoch]).permutation(len(examples)))

    if recipe.slim:
        slim(model, [examples[index].windows[0] for index in order(0)[:SAMPLE_WINDOWS]])
    steps_per_epoch = math.ceil(len(examples) / recipe.batch_size)
    steps = recipe.epochs * steps_per_epoch
    learner = Learner(model, windower.second_type, recipe, steps, context)
    started = reported = time.perf_counter()
    tokens = 0
    for step in resumable_steps(steps, context, learner.state):
        epoch, at = divmod(step, steps_per_epoch)
        chosen = order(epoch)[at * recipe.batch_size : (at + 1) * recipe.batch_size]
        batch = [examples[index] for index in chosen]
        loss = learner.step(batch)
        tokens += sum(example.tokens for example in batch)
        # Reading the loss makes the CPU wait for a GPU, so it is not done at every step.
        if (now := time.perf_counter()) - reported > 0.25:
            reported = now
            note = f"loss {loss.item():.2f}, {tokens / (now - started):,.0f} tokens/s"
            context.progress(step + 1, steps, note)
    if not torch.stack([parameter.sum() for parameter in model.parameters()]).isfinite().all():
        raise TabqaError("training diverged. Lower -M learning_rate, or use --precision fp32.")
    model.save_pretrained(context.checkpoint)
    tokenizer.save_pretrained(context.checkpoint)


class Learner:
    """A model with its optimiser."""

    def __init__(
        self, model: Any, second_type: int, recipe: Recipe, steps: int, context: Context
    ) -> None:
        model.train(recipe.dropout)
        if not recipe.train_word_embeddings:
            model.get_input_embeddings().requires_grad_(False)
        self.network = make_network(model, second_type, context, training=True)
        if not self.network.on_cpu:  # rows beyond the batch would only be padding
            batch_tokens = recipe.batch_size * MAX_TOKENS
            self.network.tokens_at_once = min(self.network.tokens_at_once, batch_tokens)
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        self._optimizer = torch.optim.AdamW(
            self._parameters, recipe.learning_rate, weight_decay=0, fused=True
        )
        warmup = round(recipe.warmup_share * steps)
        self._schedule = get_linear_schedule_with_warmup(self._optimizer, warmup, steps)
        device = torch.device(context.device).type
        self._scaler = torch.amp.GradScaler(device, enabled=context.precision == "fp16")
        self.state = {
            "model": model,
            "optimizer": self._optimizer,
            "schedule": self._schedule,
            "scaler": self._scaler,
        }

    def step(self, batch: Sequence[Labelled]) -> Tensor:
        """One update. Returns the batch's mean loss."""
        loss = shrinking(self.network, partial(self.accumulate_gradients, batch))
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._schedule.step()
        return loss

    def accumulate_gradients(self, batch: Sequence[Labelled]) -> Tensor:
        """Set the gradients to those of the batch's mean loss, and return that loss."""
        self.network.refresh()
        self._optimizer.zero_grad(set_to_none=False)
        # Neighbours in length need the least padding, where there is any.
        ordered = sorted(batch, key=lambda example: example.tokens)
        losses = []
        for some in micro_batches(ordered, self._tokens_taken, self.network.tokens_at_once):
            logits = self.network.logits([window for each in some for window in each.windows])
            loss = span_loss(logits, some) / len(batch)
            self._scaler.scale(loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _tokens_taken(self, example: Labelled) -> int:
        return tokens_taken(self.network, example.windows)


def span_loss(logits: Tensor, examples: Sequence[Labelled]) -> Tensor:
    """The sum over examples of the mean of the start's and the end's cross-entropy.

    One softmax covers the candidates of all of an example's windows, and no padding. So logits
    from different windows can be compared, and a window without the answer learns to stay low.
    """
    sizes = [sum(window.size for window in example.windows) for example in examples]
    rows = pad_sequence(list(logits.split(sizes)), batch_first=True, padding_value=-math.inf)
    targets = upload([example.target for example in examples], logits.device)
    return F.cross_entropy(rows, targets, reduction="sum") / 2


def label_examples(
    windower: Windower, prompts: Sequence[SpanInput], answers: Sequence[tuple[str, ...]]
) -> list[Labelled]:
    """Tokenise examples and find their answers. Those in no cell or window are left out."""

    @lru_cache(maxsize=1 << 16)
    def find(table: Table, texts: tuple[str, ...]) -> tuple[int, int] | None:
        return next(filter(None, map(table.find, texts)), None)

    examples = []
    for prompt, texts, windows in zip(prompts, answers, windower.windows(prompts), strict=True):
        if isinstance(windows, str):
            raise UsageError(f"cannot train on {prompt.question[:80]!r}. {windows}")
        span = find(prompt.table, texts)
        if span and len(windows) > MOST_WINDOWS:
            at = next((at for at, each in enumerate(windows) if label([each], span)), 0)
            first = max(0, min(at - MOST_WINDOWS // 2, len(windows) - MOST_WINDOWS))
            windows = windows[first : first + MOST_WINDOWS]
        if target := span and label(windows, span):
            examples.append(Labelled(windows, target))
    return examples
