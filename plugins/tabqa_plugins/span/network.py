"""A question-answering network as a function from windows to their candidates' logits."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering

from tabqa_bench import Context, TabqaError, UsageError
from tabqa_plugins.span import packed
from tabqa_plugins.span.windows import Window, Windower
from tabqa_plugins.weights import Weights

MAX_TOKENS = 512
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

Thing = TypeVar("Thing")
Result = TypeVar("Result")


class Network(Protocol):
    """Runs a Hugging Face model, which keeps the parameters."""

    on_cpu: bool
    tokens_at_once: int
    """The size of a micro-batch. One window, or one example's windows, may exceed it."""

    def logits(self, windows: Sequence[Window]) -> Tensor:
        """Start and end logits in fp32, a row for each candidate of each window in turn."""

    def refresh(self) -> None:
        """Take note that the optimiser has changed the parameters."""


class PaddedNetwork:
    """The model's own forward pass on padded batches: any architecture, on any device."""

    def __init__(self, model: Any, second_type: int, context: Context) -> None:
        self._model = model.to(context.device)
        self._second_type = second_type
        self._device = torch.device(context.device)
        self._dtype = DTYPES[context.precision]
        self.on_cpu = self._device.type == "cpu"
        # A CPU gains nothing from a batch, and so need not pad.
        self.tokens_at_once = 1 if self.on_cpu else 64 * MAX_TOKENS

    def logits(self, windows: Sequence[Window]) -> Tensor:
        width = max(len(window.ids) for window in windows)
        ids = np.full((len(windows), width), self._model.config.pad_token_id or 0, np.int64)
        mask, types = np.zeros_like(ids), np.zeros_like(ids)
        for row, window in enumerate(windows):
            # Padding on the left would move every position.
            ids[row, : len(window.ids)] = window.ids
            mask[row, : len(window.ids)] = 1
            types[row, window.second_start : len(window.ids)] = self._second_type
        inputs = {"input_ids": ids, "attention_mask": mask}
        if getattr(self._model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = types
        tensors = {name: torch.from_numpy(array).to(self._device) for name, array in inputs.items()}
        places = np.concatenate([w.positions + row * width for row, w in enumerate(windows)])
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            output = self._model(**tensors)
        both = torch.stack([output.start_logits, output.end_logits], dim=-1).flatten(0, 1)
        return both[torch.from_numpy(places).to(self._device)].float()

    def refresh(self) -> None:
        pass


def load_pretrained(
    weights: Weights, *, needs_head: bool, lower_case: bool = False
) -> tuple[Any, Any, Windower]:
    """The model in fp32, its tokenizer, and the maker of its windows."""
    tokenizer = weights.tokenizer()
    model, missing = weights.network(AutoModelForQuestionAnswering, torch.float32)
    if needs_head and missing:
        raise UsageError(
            f"{weights.name} has no trained question-answering head, so its answers would be "
            f"random. Train it with --model mtm -M backbone={weights.name}."
        )
    # Kept in the configuration, so that a checkpoint reads text as it did in training.
    model.config.lower_case = lower_case or getattr(model.config, "lower_case", False)
    positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
    limit = min(MAX_TOKENS, tokenizer.model_max_length, positions - packed.first_position(model))
    return model, tokenizer, Windower(tokenizer, limit, model.config.lower_case)


def make_network(model: Any, second_type: int, context: Context, *, training: bool) -> Network:
    """The fastest way to run this model here. Dropout follows the model's own mode."""
    if context.device == "cpu" and packed.supports(model):
        return packed.PackedNetwork(model, second_type, DTYPES[context.precision], training)
    return PaddedNetwork(model, second_type, context)


def micro_batches(
    things: Sequence[Thing], tokens: Callable[[Thing], int], most: int
) -> Iterator[Sequence[Thing]]:
    """Consecutive groups of at most `most` tokens, or of one thing."""
    start = total = 0
    for at, thing in enumerate(things):
        if at > start and total + tokens(thing) > most:
            yield things[start:at]
            start, total = at, 0
        total += tokens(thing)
    if things:
        yield things[start:]


def shrinking(network: Network, work: Callable[[], Result]) -> Result:
    """Do the work, and whenever memory runs out, start it again with smaller micro-batches."""
    while True:
        try:
            return work()
        except torch.OutOfMemoryError:
            if network.tokens_at_once < MAX_TOKENS:
                raise TabqaError(
                    "the GPU is out of memory even for one example. Free it, or use --device cpu."
                ) from None
        # Outside the handler, whose traceback keeps the failed attempt's tensors alive.
        network.tokens_at_once //= 2
        torch.cuda.empty_cache()
