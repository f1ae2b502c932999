"""Answering with a trained span reader."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tabqa_bench import Answer, Context
from tabqa_plugins.span.network import (
    Network,
    load_pretrained,
    make_network,
    micro_batches,
    shrinking,
    tokens_taken,
)
from tabqa_plugins.span.windows import SpanInput, Window, best_span
from tabqa_plugins.weights import Weights


class SpanReader:
    """A checkpoint, ready to answer."""

    def __init__(self, weights: Weights, context: Context) -> None:
        model, _, self._windower = load_pretrained(weights, needs_head=True)
        self._network = make_network(model, self._windower.second_type, context, training=False)

    def answers(self, prompts: Sequence[SpanInput]) -> Iterator[str | Answer | None]:
        """For each prompt, the best span of any of its windows."""
        by_prompt = list(self._windower.windows(prompts))
        windows = [window for each in by_prompt if not isinstance(each, str) for window in each]
        logits = iter(shrinking(self._network, partial(window_logits, self._network, windows)))
        for each in by_prompt:
            if isinstance(each, str):
                yield Answer(None, error=each)
                continue
            spans = [best_span(window, next(logits)) for window in each]
            if any(np.isnan(score) for score, _ in spans):
                yield Answer(None, error="The logits are not numbers; try --precision fp32.")
            else:
                yield max(spans, key=itemgetter(0), default=(0, None))[1]


def window_logits(network: Network, windows: Sequence[Window]) -> list[NDArray[np.float32]]:
    """Each window's logits, computed in order of length so that a GPU pads little."""
    order = sorted(range(len(windows)), key=lambda at: len(windows[at].ids))
    groups = micro_batches(
        order, lambda at: tokens_taken(network, [windows[at]]), network.tokens_at_once
    )
    batches = [[windows[at] for at in group] for group in groups]
    forward = torch.inference_mode()(network.logits)
    logits = _one_per_core(forward, batches) if network.on_cpu else list(map(forward, batches))
    if not logits:
        return []
    parts = np.split(torch.cat(logits).cpu().numpy(), np.cumsum([windows[at].size for at in order]))
    return [parts[at] for at in np.argsort(order)]


def _one_per_core(
    forward: Callable[[list[Window]], Tensor], batches: list[list[Window]]
) -> list[Tensor]:
    """Cores that share one product wait for each other, which is ruinous on a busy machine."""
    cores = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(forward, batches))
    finally:
        torch.set_num_threads(cores)
