"""The two operations that decide a small transformer's speed on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tabqa_plugins import onednn


class Linear:
    """Layers that share an input, as one product with a copy of their weights in `dtype`.

    The copy is made once a step, and gradients are added straight to the fp32 parameters'.
    """

    def __init__(self, layers: Sequence[nn.Linear], dtype: torch.dtype, training: bool) -> None:
        self.layers = layers
        self.sizes = [layer.out_features for layer in layers]
        self.weight = torch.empty(sum(self.sizes), layers[0].in_features, dtype=dtype)
        self.bias = torch.empty(sum(self.sizes), dtype=dtype)
        self._copy_parameters()
        self._training = training
        # In bf16, torch reaches oneDNN by itself, and knows how to pass it a transposed matrix.
        direct = onednn.available(self.weight) and not (training and dtype == torch.bfloat16)
        self.multiply = onednn.linear if direct else F.linear
        if direct and not training:
            self.weight = onednn.packed_weight(self.weight)

    def refresh(self) -> None:
        """Take note that the optimiser has changed the parameters."""
        if self._training:
            self._copy_parameters()

    @torch.no_grad()
    def _copy_parameters(self) -> None:
        copies = zip(self.weight.split(self.sizes), self.bias.split(self.sizes), strict=True)
        for layer, (weight, bias) in zip(self.layers, copies, strict=True):
            weight.copy_(layer.weight)
            bias.copy_(layer.bias)

    def __call__(self, inputs: Tensor) -> Tensor:
        if not self._training:
            return self.multiply(inputs, self.weight, self.bias)
        # Given a parameter, autograd calls `backward` even if everything below is frozen.
        parameter = self.layers[0].weight
        outputs: Tensor = _LinearWithGradient.apply(inputs, self, parameter)  # type: ignore[no-untyped-call]
        return outputs


class _LinearWithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, linear: Linear, _: Tensor) -> Tensor:
        ctx.linear = linear
        ctx.save_for_backward(inputs)
        return linear.multiply(inputs, linear.weight, linear.bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None, None]:
        linear, (inputs,), gradient = ctx.linear, ctx.saved_tensors, gradients[0].contiguous()
        of_weights = linear.multiply(gradient.T, inputs.T).split(linear.sizes)
        of_biases = gradient.sum(0).split(linear.sizes)
        for layer, weight, bias in zip(linear.layers, of_weights, of_biases, strict=True):
            layer.weight.grad.add_(weight)
            layer.bias.grad.add_(bias)
        of_inputs = linear.multiply(gradient, linear.weight.T) if ctx.needs_input_grad[0] else None
        return of_inputs, None, None


class Dropout:
    """Dropout from 16 random bits an element. Torch's own takes ten times as long on a CPU."""

    def __init__(self, seed: int | None = None) -> None:
        self._bits = np.random.SFC64(int(torch.randint(2**62, ())) if seed is None else seed)

    def mask(self, like: Tensor, rate: float) -> Tensor:
        """Zeros with probability `rate`, and ones elsewhere."""
        draws = self._bits.random_raw(like.numel() // 4 + 1).view(np.uint16)[: like.numel()]
        kept = (draws >= round(rate * 2**16)).view(np.uint8)
        return torch.from_numpy(kept).view(like.shape).to(like.dtype)

    def __call__(self, inputs: Tensor, rate: float) -> Tensor:
        return inputs * self.mask(inputs, rate).div_(1 - rate) if rate else inputs
