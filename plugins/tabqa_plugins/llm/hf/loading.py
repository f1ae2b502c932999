"""Reading a language model's weights, and refusing checkpoints that cannot write."""

from typing import Any

import torch
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
)
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from tabqa_bench import TabqaError, UsageError
from tabqa_plugins.devices import DTYPES, is_lack_of_memory
from tabqa_plugins.llm.hf.decoding import can_batch
from tabqa_plugins.onednn import prepack
from tabqa_plugins.weights import Weights


def load_network(weights: Weights, device: str, precision: str) -> Any:
    """The model with its language head, on `device`, ready for inference."""
    config = weights.config()
    writes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    # AutoModelForCausalLM accepts BERT and its kin, and they then write nonsense.
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not writes:
        raise UsageError(
            f"{weights.name} is an encoder and cannot write text. "
            "For an extractive checkpoint, use hf-qa:NAME."
        )
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    network, missing = weights.network(kind, DTYPES[precision])
    if missing:
        raise UsageError(
            f"{weights.name} is not a whole language model: it has no weights for {missing[0]}."
        )
    try:
        network.to(device).eval().requires_grad_(False)
    except RuntimeError as error:
        if not is_lack_of_memory(error):
            raise
        raise TabqaError(
            f"{weights.name} does not fit on {device} in {precision}. "
            + ("Try --precision bf16." if precision == "fp32" else "Try --device cpu.")
        ) from error
    # Recurrent networks read their linear layers' weights, which prepacking takes away.
    if device == "cpu" and can_batch(network):
        _use_fast_layers(network)
        prepack(network)
    return network


def _use_fast_layers(network: torch.nn.Module) -> None:
    """Swap layers for others that compute the same function."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, NewGELUActivation):  # eight passes over the data, for one
            network.set_submodule(name, torch.nn.GELU(approximate="tanh"))
        elif isinstance(layer, Conv1D):  # GPT-2's linear layer, which `prepack` does not know
            linear = torch.nn.Linear(layer.nx, layer.nf, device="meta")
            linear.weight = torch.nn.Parameter(layer.weight.T.contiguous(), requires_grad=False)
            linear.bias = layer.bias
            network.set_submodule(name, linear)
