"""A batch of prompts that the network has read, ready to be continued."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from tabqa_plugins.llm.hf.tokens import EncodedPrompt, common_length

SPARE_TOKENS = 64


def cache_keyword(network: Any) -> str:
    """transformers renamed this parameter within the versions that we support."""
    return (
        "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"
    )


class RoomyLayer(DynamicLayer):
    """Keys and values with room to grow. The standard layer copies all of them for each token."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.stores: tuple[Tensor, ...] = ()

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        if not self.stores or end > self.stores[0].shape[2]:
            old = self.stores
            self.reserve(key_states, value_states, len(key_states), end)
            for store, before in zip(self.stores, old, strict=False):
                store[:, :, :start] = before[: len(store), :, :start]
        for store, states in zip(self.stores, (key_states, value_states), strict=True):
            store[: len(states), :, start:end] = states
        return self.expose(len(key_states), end)

    def reserve(self, keys: Tensor, values: Tensor, rows: int, length: int) -> None:
        """Make room for `rows` by `length` states shaped like `keys` and `values`."""
        self.lazy_initialization(keys, values)
        self.stores = tuple(
            like.new_zeros(rows, like.shape[1], length + SPARE_TOKENS, like.shape[3])
            for like in (keys, values)
        )

    def expose(self, rows: int, length: int) -> tuple[Tensor, Tensor]:
        """Set how much of the room is in use."""
        keys, values = (store[:rows, :, :length] for store in self.stores)
        self.keys, self.values = keys, values
        return keys, values


class Batch(ABC):
    """Prompts in rows, with the logits of each one's next token."""

    logits: Tensor
    mask: Tensor
    cache: Any
    layers: list[Any]

    @abstractmethod
    def extend(self, tokens: Tensor) -> Tensor:
        """Append `tokens` to the rows, and return the logits after each of them."""

    def rewind(self, count: int) -> None:
        """Forget the last `count` tokens of every row."""
        self.cache.crop(-count)

    def keep(self, rows: Sequence[int]) -> None:
        """Keep only `rows`, in that order. Rows that stay where they are cost nothing."""
        targets = [place for place, row in enumerate(rows) if place != row]
        sources = [rows[place] for place in targets]
        for layer in self.layers:
            for target, source in zip(targets, sources, strict=True):
                layer.keys[target], layer.values[target] = layer.keys[source], layer.values[source]
            layer.keys, layer.values = layer.keys[: len(rows)], layer.values[: len(rows)]
        self.mask = self.mask[list(rows)]


class Prefixes:
    """Reads the start that the prompts on one table share, and remembers the latest."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.ids: list[int] = []
        self.cache = DynamicCache()

    def read(self, ids: list[int]) -> list[Any]:
        """Cache layers that start with `ids`. What they share with the latest is not read again."""
        known = common_length(ids, self.ids)
        if known < len(ids):
            cache, forgotten = self.cache if known else DynamicCache(), len(self.ids) - known
            self.ids = []  # in case this runs out of memory half way
            if known and forgotten:
                cache.crop(-forgotten)
            tokens = torch.tensor([ids[known:]], device=self.network.device)
            keyword = cache_keyword(self.network)
            self.network.base_model(input_ids=tokens, use_cache=True, **{keyword: cache})
            self.ids, self.cache = ids, cache
        return list(self.cache.layers)


class CausalBatch(Batch):
    """Padded on the left as usual, but the columns that hold tables are copied, not computed."""

    def __init__(self, prefixes: Prefixes, prompts: Sequence[EncodedPrompt]) -> None:
        self.network = prefixes.network
        self.keyword = cache_keyword(self.network)
        lengths = [len(prompt.ids) for prompt in prompts]
        width = max(lengths)
        copied = width - max(len(prompt.ids) - prompt.shared for prompt in prompts)
        self.layers = []
        for row, prompt in enumerate(prompts):
            padding = width - len(prompt.ids)
            if padding < copied:
                self._copy(prefixes.read(prompt.prefix), len(prompts), width, row, padding, copied)
        self.cache = Cache(layers=self.layers) if self.layers else DynamicCache()
        device = self.network.device
        rows = [torch.tensor(prompt.ids) for prompt in prompts]
        ids = pad_sequence(rows, batch_first=True, padding_side="left").to(device)
        self.mask = (torch.arange(width) >= width - torch.tensor(lengths)[:, None]).to(device)
        self.logits = self._forward(ids[:, copied:], logits_to_keep=1)[:, -1]
        self.layers = self.cache.layers

    def _copy(
        self, states: list[Any], rows: int, width: int, row: int, start: int, end: int
    ) -> None:
        if not self.layers:
            self.layers = [RoomyLayer() for _ in states]
            for layer, state in zip(self.layers, states, strict=True):
                layer.reserve(state.keys, state.values, rows, width)
                layer.expose(rows, end)
        for layer, state in zip(self.layers, states, strict=True):
            layer.keys[row, :, start:] = state.keys[0, :, : end - start]
            layer.values[row, :, start:] = state.values[0, :, : end - start]

    def extend(self, tokens: Tensor) -> Tensor:
        self.mask = torch.cat([self.mask, torch.ones_like(tokens, dtype=torch.bool)], dim=1)
        return self._forward(tokens)

    def rewind(self, count: int) -> None:
        super().rewind(count)
        self.mask = self.mask[:, :-count]

    def _forward(self, tokens: Tensor, **options: int) -> Tensor:
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        logits: Tensor = self.network(
            input_ids=tokens,
            attention_mask=self.mask.long(),
            position_ids=positions,
            use_cache=True,
            **{self.keyword: self.cache},
            **options,
        ).logits
        return logits


class Seq2SeqBatch(Batch):
    """Each prompt is encoded alone, without padding; the replies are decoded together."""

    def __init__(self, network: Any, prompts: Sequence[EncodedPrompt]) -> None:
        self.network = network
        self.keyword = cache_keyword(network)
        encoder, device = network.get_encoder(), network.device
        outputs = [
            encoder(input_ids=torch.tensor([prompt.ids], device=device)) for prompt in prompts
        ]
        self.encoded = type(outputs[0])
        self.states = pad_sequence([out.last_hidden_state[0] for out in outputs], batch_first=True)
        lengths = torch.tensor([len(prompt.ids) for prompt in prompts], device=device)
        self.mask = torch.arange(self.states.shape[1], device=device) < lengths[:, None]
        own, cross = DynamicCache(), DynamicCache()
        self.cache = EncoderDecoderCache(own, cross)
        config = network.generation_config
        first = config.decoder_start_token_id
        start = [config.bos_token_id if first is None else first, config.forced_bos_token_id]
        tokens = torch.tensor([token for token in start if token is not None], device=device)
        self.logits = self.extend(tokens.expand(len(prompts), -1))[:, -1]
        self.layers = [*own.layers, *cross.layers]

    def extend(self, tokens: Tensor) -> Tensor:
        # After the first call the states are in the cache, and only their shape is read.
        states = self.states[: len(tokens)]
        logits: Tensor = self.network(
            encoder_outputs=self.encoded(last_hidden_state=states),
            attention_mask=self.mask.long(),
            decoder_input_ids=tokens,
            use_cache=True,
            **{self.keyword: self.cache},
        ).logits
        return logits
