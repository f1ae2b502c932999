"""Drawing tokens at random, so that a reply depends on its own call and on no other."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import TopKLogitsWarper, TopPLogitsWarper

from tabqa_bench import UsageError

Sampler = Callable[[Tensor], int]
"""From the logits of one row to its next token."""


def sampler_for(settings: Mapping[str, Any], prompt: list[int]) -> Sampler | None:
    """`None` at temperature 0."""
    if not (temperature := settings.get("temperature")):
        return None
    try:
        kinds = {"top_k": TopKLogitsWarper, "top_p": TopPLogitsWarper}
        warpers = [kind(settings[name]) for name, kind in kinds.items() if name in settings]
    except (ValueError, TypeError) as error:
        raise UsageError(str(error)) from error
    # With the seed alone, every question would draw the same random numbers.
    digest = hashlib.sha256(repr((settings.get("seed"), prompt)).encode()).digest()
    generator = torch.Generator().manual_seed(int.from_bytes(digest[:7]))

    def sample(logits: Tensor) -> int:
        scores = logits[None].float() / temperature
        for warper in warpers:
            scores = warper(None, scores)
        totals = scores[0].softmax(-1).cumsum(-1)
        drawn = float(torch.rand((), generator=generator))
        place = torch.searchsorted(totals, drawn * totals[-1], right=True)
        return min(int(place), len(totals) - 1)

    return sample
