"""BERT, RoBERTa and DistilBERT on a CPU, with no padding.

The windows of a micro-batch lie end to end, so each linear layer is one product over real tokens,
and attention runs window by window. Parameters stay in the Hugging Face model, in fp32.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tabqa_plugins.span.kernels import Dropout, Linear
from tabqa_plugins.span.windows import Window

# Enough to spread the cost of adding up weight gradients, and few enough to stay in cache.
TRAINING_TOKENS = 2048

# Query, key, value, attention output, its norm, the two feed-forward layers, and their norm.
_DISTILBERT_PARTS = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_BERT_PARTS = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)


class _Layer(NamedTuple):
    qkv: Linear
    merge: Linear
    attention_norm: nn.LayerNorm
    widen: Linear
    narrow: Linear
    output_norm: nn.LayerNorm


class _Rates(NamedTuple):
    hidden: float = 0
    attention: float = 0
    merged: float = 0
    head: float = 0


def supports(model: Any) -> bool:
    """Whether the model is exactly the network that is written out here."""
    config = model.config
    if config.model_type == "distilbert":
        return bool(config.activation == "gelu")
    return (
        config.model_type in ("bert", "roberta")
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from after the padding index."""
    embeddings = getattr(model.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding is None else int(padding) + 1


class PackedNetwork:
    """See the module's description."""

    on_cpu = True

    def __init__(self, model: Any, second_type: int, dtype: torch.dtype, training: bool) -> None:
        self._model, self._second_type, self._dtype = model, second_type, dtype
        # A window on its own gives the same bits whatever else is asked.
        self.tokens_at_once = TRAINING_TOKENS if training else 1
        config, base = model.config, model.base_model
        if config.model_type == "distilbert":
            parts = map(_DISTILBERT_PARTS, base.transformer.layer)
            self._rates = _Rates(config.dropout, config.attention_dropout, 0, config.qa_dropout)
        else:
            parts = map(_BERT_PARTS, base.encoder.layer)
            hidden = config.hidden_dropout_prob
            self._rates = _Rates(hidden, config.attention_probs_dropout_prob, hidden, 0)

        def linear(*layers: nn.Linear) -> Linear:
            return Linear(layers, dtype, training and layers[0].weight.requires_grad)

        self._layers = [
            _Layer(linear(q, k, v), linear(merge), norm, linear(widen), linear(narrow), last_norm)
            for q, k, v, merge, norm, widen, narrow, last_norm in parts
        ]
        if training:
            # A dense gradient of the whole vocabulary for each micro-batch costs more than a layer.
            base.embeddings.word_embeddings.sparse = True
            for parameter in model.parameters():
                parameter.grad = torch.zeros_like(parameter) if parameter.requires_grad else None

    def refresh(self) -> None:
        for layer in self._layers:
            for linear in (layer.qkv, layer.merge, layer.widen, layer.narrow):
                linear.refresh()

    def logits(self, windows: Sequence[Window]) -> Tensor:
        rates, drop = (self._rates, Dropout()) if self._model.training else (_Rates(), Dropout(0))
        lengths = [len(window.ids) for window in windows]
        hidden = drop(self._embed(windows), rates.hidden)
        for layer in self._layers:
            qkv = layer.qkv(hidden.to(self._dtype)).split(lengths)
            rows: Sequence[Tensor | None] = [None] * len(windows)
            if layer is self._layers[-1]:
                # Nothing reads the last layer's output for the other tokens.
                rows = [torch.from_numpy(window.positions) for window in windows]
                hidden = torch.cat([h[r] for h, r in zip(hidden.split(lengths), rows, strict=True)])
            attended = [self._attend(*each, drop, rates) for each in zip(qkv, rows, strict=True)]
            merged = layer.merge(torch.cat(attended).flatten(1))
            hidden = layer.attention_norm(hidden + drop(merged.float(), rates.merged))
            output = layer.narrow(F.gelu(layer.widen(hidden.to(self._dtype))))
            hidden = layer.output_norm(hidden + drop(output.float(), rates.hidden))
        logits: Tensor = self._model.qa_outputs(drop(hidden, rates.head))
        return logits

    def _embed(self, windows: Sequence[Window]) -> Tensor:
        embeddings = self._model.base_model.embeddings
        places = [torch.arange(len(window.ids)) for window in windows]
        ids = torch.from_numpy(np.concatenate([window.ids for window in windows], dtype=np.int64))
        total = embeddings.word_embeddings(ids)
        total = total + embeddings.position_embeddings(
            torch.cat(places) + first_position(self._model)
        )
        if hasattr(embeddings, "token_type_embeddings"):
            second = torch.cat([p >= w.second_start for p, w in zip(places, windows, strict=True)])
            total = total + embeddings.token_type_embeddings(second * self._second_type)
        normed: Tensor = embeddings.LayerNorm(total)
        return normed

    def _attend(self, qkv: Tensor, rows: Tensor | None, drop: Dropout, rates: _Rates) -> Tensor:
        # Written out, because torch's fused CPU attention is slower in bf16 and has no dropout.
        heads = self._model.config.num_attention_heads
        query, key, value = qkv.view(len(qkv), 3, heads, -1).permute(1, 2, 0, 3).unbind()
        query = query if rows is None else query.index_select(1, rows)
        weights = torch.bmm(query * query.shape[-1] ** -0.5, key.mT).softmax(-1)
        if not rates.attention:
            return torch.bmm(weights, value).transpose(0, 1)
        # Dropout's rescaling is cheaper on the result than on the weights.
        mixed = torch.bmm(weights * drop.mask(weights, rates.attention), value)
        return (mixed / (1 - rates.attention)).transpose(0, 1)
