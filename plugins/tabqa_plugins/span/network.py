"""A question-answering network as a function from windows to their candidates' logits."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering

from tabqa_bench import Context, TabqaError, UsageError
from tabqa_plugins.devices import DTYPES, is_lack_of_memory
from tabqa_plugins.span import packed
from tabqa_plugins.span.padded import MAX_TOKENS, PaddedNetwork, longest_input
from tabqa_plugins.span.windows import Window, Windower
from tabqa_plugins.weights import Weights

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
    limit = min(longest_input(model), tokenizer.model_max_length)
    return model, tokenizer, Windower(tokenizer, limit, model.config.lower_case)


def make_network(model: Any, second_type: int, context: Context, *, training: bool) -> Network:
    """The fastest way to run this model here. Dropout follows the model's own mode."""
    if context.device == "cpu" and packed.supports(model):
        return packed.PackedNetwork(model, second_type, DTYPES[context.precision], training)
    return PaddedNetwork(model, second_type, context)


def tokens_taken(network: Network, windows: Sequence[Window]) -> int:
    """How much of a micro-batch these windows take. On a GPU, each takes a whole row."""
    if network.on_cpu:
        return sum(len(window.ids) for window in windows)
    return len(windows) * MAX_TOKENS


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
        except RuntimeError as error:
            if not is_lack_of_memory(error):
                raise
            if network.tokens_at_once <= MAX_TOKENS:
                advice = "Free some." if network.on_cpu else "Free the GPU's, or use --device cpu."
                raise TabqaError(f"there is no memory even for one example. {advice}") from None
        # Outside the handler, whose traceback keeps the failed attempt's tensors alive.
        network.tokens_at_once //= 2
