"""A frozen sentence encoder that embeds each distinct text once."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from tabqa_plugins.onednn import prepack
from tabqa_plugins.weights import Weights

TOKENS_AT_ONCE = 512
MOST_TOKENS = 256


class Encoder:
    """Mean-pooled unit vectors, on the CPU. In fp32, since bf16 ones would vary with the batch."""

    def __init__(self, weights: Weights, device: str) -> None:
        self.tokenizer = weights.tokenizer(padding_side="right")
        self.model = weights.network(AutoModel, torch.float32)[0].eval().to(device)
        prepack(self.model)
        self.width: int = self.model.config.hidden_size
        self.known: dict[str, Tensor] = {}

    def look_up(self, lines: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """The distinct texts' vectors, and each line's indices into them. Index 0 is padding."""
        numbers: dict[str, int] = {}
        indices = [[numbers.setdefault(text, len(numbers) + 1) for text in line] for line in lines]
        self.embed(numbers)
        vectors = torch.stack([torch.zeros(self.width), *map(self.known.__getitem__, numbers)])
        return vectors, padded(indices)

    @torch.no_grad()
    def embed(self, texts: Iterable[str]) -> None:
        """Work out the vectors that are not known yet."""
        new = sorted({text for text in texts if text not in self.known})
        if not new:
            return
        tokens = dict(zip(new, self.tokenizer(new)["input_ids"], strict=True))
        new.sort(key=lambda text: len(tokens[text]), reverse=True)
        if len(tokens[new[0]]) > MOST_TOKENS:
            raise ValueError(
                f"{new[0][:40]!r}... is over {MOST_TOKENS} tokens, too long a finding."
            )
        done = 0
        while done < len(new):
            part = new[done : done + TOKENS_AT_ONCE // len(tokens[new[done]])]
            inputs = self.tokenizer.pad(
                {"input_ids": [tokens[text] for text in part]}, return_tensors="pt"
            ).to(self.model.device)
            states = self.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors = nn.functional.normalize(states.sum(dim=1)).cpu()
            self.known.update(zip(part, vectors, strict=True))
            done += len(part)

    def first_words(self, count: int) -> list[str]:
        """Plain words from the start of the vocabulary, where tokenizers keep common ones."""
        pieces = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        words = (piece for piece in pieces if re.fullmatch("[a-z]{2,}", piece or ""))
        return list(islice(words, count))

    def state_dict(self) -> dict[str, Tensor]:
        """The known texts and their vectors."""
        texts = torch.tensor(bytearray(json.dumps(list(self.known)).encode()), dtype=torch.uint8)
        vectors = torch.stack([torch.zeros(self.width), *self.known.values()])[1:]
        return {"texts": texts, "vectors": vectors}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        texts = json.loads(state["texts"].numpy().tobytes())
        self.known = dict(zip(texts, state["vectors"], strict=True))


def padded(lines: Sequence[Sequence[int]], fill: int = 0, width: int = 1) -> Tensor:
    """Lines of numbers as one matrix, at least `width` wide."""
    width = max([width, *map(len, lines)])
    # Through numpy, which reads nested lists several times faster than torch does.
    rows = np.array([[*line, *[fill] * (width - len(line))] for line in lines], dtype=np.int64)
    return torch.from_numpy(rows)
