"""A model's own forward pass on padded batches: any architecture, on any device.

A GPU may plan its kernels anew for each shape of input, and it idles whenever the host waits for
it. So there, each pass has the same number of rows and one of eight widths, and reads nothing back.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tabqa_bench import Context
from tabqa_plugins.devices import DTYPES, upload
from tabqa_plugins.span.packed import first_position
from tabqa_plugins.span.windows import Window

MAX_TOKENS = 512
WIDTH_STEP = MAX_TOKENS // 8
MOST_ROWS = 64
# Given a mask with a row for each window, these read it back to see whether anything is padded.
# They also take one with a row for each token, which they pass on unread.
TAKE_FULL_MASKS = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")


class PaddedNetwork:
    """See the module's description."""

    def __init__(self, model: Any, second_type: int, context: Context) -> None:
        self._model = model.to(context.device)
        self._second_type = second_type
        self._device = torch.device(context.device)
        self._dtype = DTYPES[context.precision]
        self.on_cpu = self._device.type == "cpu"
        # A CPU gains nothing from a batch, and so need not pad.
        self.tokens_at_once = 1 if self.on_cpu else MOST_ROWS * MAX_TOKENS
        config = model.config
        self._takes_full_mask = (
            config.model_type in TAKE_FULL_MASKS
            and config._attn_implementation == "sdpa"
            and not getattr(config, "is_decoder", False)
        )

    def logits(self, windows: Sequence[Window]) -> Tensor:
        if self.on_cpu:
            return self._pass(windows, len(windows), _longest(windows))
        rows = max(1, self.tokens_at_once // MAX_TOKENS)
        parts = [windows[at : at + rows] for at in range(0, len(windows), rows)]
        return torch.cat([self._pass(part, rows, self._fixed_width(part)) for part in parts])

    def refresh(self) -> None:
        pass

    def _fixed_width(self, windows: Sequence[Window]) -> int:
        width = math.ceil(_longest(windows) / WIDTH_STEP) * WIDTH_STEP
        return min(width, longest_input(self._model))

    def _pass(self, windows: Sequence[Window], rows: int, width: int) -> Tensor:
        # Spare rows repeat a window, since attention over nothing but padding can give NaN.
        inputs = self._inputs([*windows, *[windows[0]] * (rows - len(windows))], width)
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            output = self._model(**inputs)
        both = torch.stack([output.start_logits, output.end_logits], dim=-1).flatten(0, 1)
        places = np.concatenate([w.positions + row * width for row, w in enumerate(windows)])
        return both.index_select(0, upload(places, self._device)).float()

    def _inputs(self, windows: Sequence[Window], width: int) -> dict[str, Tensor]:
        ids = np.full((len(windows), width), self._model.config.pad_token_id or 0, np.int64)
        mask, types = np.zeros_like(ids), np.zeros_like(ids)
        for row, window in enumerate(windows):
            # Padding on the left would move every position.
            ids[row, : len(window.ids)] = window.ids
            mask[row, : len(window.ids)] = 1
            types[row, window.second_start : len(window.ids)] = self._second_type
        names = ("input_ids", "attention_mask", "token_type_ids")
        inputs = dict(zip(names, upload(np.stack([ids, mask, types]), self._device), strict=True))
        if getattr(self._model.config, "type_vocab_size", 0) <= 1:
            del inputs["token_type_ids"]
        if self._takes_full_mask:
            keys = inputs["attention_mask"].bool()[:, None, None, :]
            inputs["attention_mask"] = keys.expand(-1, 1, width, -1)
        return inputs


def longest_input(model: Any) -> int:
    """The most tokens of a window that the model has positions for."""
    positions: int = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
    return min(MAX_TOKENS, positions - first_position(model))


def _longest(windows: Sequence[Window]) -> int:
    return max(len(window.ids) for window in windows)
