"""Making a DistilBERT cheap to train and to run, for the `quick` profile.

Two thirds of its products are in the feed-forward layers, and a few of their units serve for one
kind of table. The result is still an ordinary DistilBERT, with a smaller `hidden_dim`.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tabqa_bench import UsageError
from tabqa_plugins.span.windows import Window

KEPT_UNITS = 512
SAMPLE_WINDOWS = 12
RIDGE = 0.05


@torch.no_grad()
def slim(model: Any, sample: Sequence[Window]) -> None:
    """Keep the feed-forward units that matter most on the sample, and freeze the lowest third."""
    if model.config.model_type != "distilbert":
        raise UsageError(f"slim needs a DistilBERT, and the backbone is {model.config.model_type}.")
    base = model.distilbert
    layers = base.transformer.layer
    if model.config.hidden_dim > KEPT_UNITS:
        states = [base.embeddings(torch.from_numpy(w.ids).long()[None]) for w in sample]
        for layer in layers:
            states = _narrow(layer, states)
        model.config.hidden_dim = KEPT_UNITS
    base.embeddings.requires_grad_(False)
    layers[: len(layers) // 3].requires_grad_(False)


def _narrow(layer: Any, states: Sequence[Tensor]) -> list[Tensor]:
    """Cut one layer's units, and return what the whole layer made of its input."""
    block, seen = layer.ffn, []
    with block.lin2.register_forward_hook(lambda _, given, made: seen.append((given[0], made))):
        states = [layer(state) for state in states]
    units, outputs = (torch.cat(parts, dim=1)[0] for parts in zip(*seen, strict=True))
    kept = (units.std(0) * block.lin2.weight.norm(dim=0)).topk(KEPT_UNITS).indices
    block.lin1 = _linear(block.lin1.weight[kept], block.lin1.bias[kept])
    block.lin2 = _refitted(block.lin2.weight[:, kept], units[:, kept], outputs)
    return states


def _refitted(weight: Tensor, units: Tensor, outputs: Tensor) -> nn.Linear:
    """The kept units stand in for the lost ones: ridge regression on what they leave undone."""
    centred = units - units.mean(0)
    gram = centred.T @ centred
    gram.diagonal().add_(RIDGE * gram.diagonal().mean())
    weight = weight + torch.linalg.solve(gram, centred.T @ (outputs - units @ weight.T)).T
    return _linear(weight, outputs.mean(0) - weight @ units.mean(0))


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer
