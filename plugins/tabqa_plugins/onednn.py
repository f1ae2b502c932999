"""Linear layers through oneDNN, which on AMD processors is much faster than torch's default.

The operators are private to torch; the span tests hold them to the plain results.
"""

from typing import cast

import torch
from torch import Tensor, nn


def available(tensor: Tensor) -> bool:
    """Whether oneDNN can multiply this tensor."""
    # Builds for Arm have the operators, but they are tested here on x86 alone.
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (x86 and tensor.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if tensor.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return tensor.dtype == torch.float32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`, without gradients."""
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], ""))


def packed_weight(weight: Tensor) -> Tensor:
    """A weight in oneDNN's blocks, which `linear` would otherwise lay out at every call."""
    return cast(Tensor, torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 256))


class PrepackedLinear(nn.Module):
    """A linear layer for inference, with a packed weight."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = packed_weight(layer.weight)
        self.bias = None if layer.bias is None else layer.bias.detach()
        # Some models look at the type of a layer's weight.
        self.weight = layer.weight.detach().new_empty(0)

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.packed, self.bias)


def prepack(module: nn.Module) -> None:
    """Swap every linear layer that oneDNN can run for a prepacked one. For inference only."""
    for name, child in module.named_children():
        if type(child) is nn.Linear and available(child.weight):
            setattr(module, name, PrepackedLinear(child))
        else:
            prepack(child)
