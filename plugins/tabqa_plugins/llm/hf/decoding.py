"""Writing replies, and the likelihood of given replies, on token ids."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from tabqa_bench import TabqaError
from tabqa_plugins.llm.hf.batches import Batch, CausalBatch, Prefixes, Seq2SeqBatch, cache_keyword
from tabqa_plugins.llm.hf.sampling import Sampler
from tabqa_plugins.llm.hf.tokens import EncodedPrompt

Ids = list[int]


class Writing(NamedTuple):
    """How one reply is written."""

    limit: int
    has_ended: Callable[[Ids], bool]
    sampler: Sampler | None = None
    """Without one, the likeliest token is taken each time."""


class Batched:
    """Decodes many prompts at once. A reply leaves the batch as soon as it ends."""

    def __init__(self, read: Callable[[Sequence[EncodedPrompt]], Batch]) -> None:
        self.read = read

    def write(self, prompts: Sequence[EncodedPrompt], writings: Sequence[Writing]) -> list[Ids]:
        """A reply to each prompt."""
        replies: list[Ids] = [[] for _ in prompts]
        batch, active = self.read(prompts), list(zip(replies, writings, strict=True))
        logits = batch.logits
        while True:
            best, likeliest = logits.max(dim=-1)
            _check_finite(best)
            going = []
            for row, token in enumerate(likeliest.tolist()):
                reply, writing = active[row]
                reply.append(writing.sampler(logits[row]) if writing.sampler else token)
                if len(reply) < writing.limit and not writing.has_ended(reply):
                    going.append(row)
            if not going:
                return replies
            if len(going) < len(active):
                rows = _fill_gaps(going)
                batch.keep(rows)
                active = [active[row] for row in rows]
            tokens = likeliest.new_tensor([reply[-1:] for reply, _ in active])
            logits = batch.extend(tokens)[:, -1]

    def likelihoods(
        self, prompts: Sequence[EncodedPrompt], choices: Sequence[Sequence[Ids]]
    ) -> list[list[float]]:
        """The log-probability of each prompt's choices. A prompt is read once for all of them."""
        batch = self.read(prompts)
        scores: list[list[float]] = [[] for _ in prompts]
        for replies in zip_longest(*choices, fillvalue=[]):
            rows = [torch.tensor(reply, dtype=torch.long) for reply in replies]
            tokens = pad_sequence(rows, batch_first=True).to(batch.logits.device)
            logits = batch.extend(tokens)
            batch.rewind(tokens.shape[1])
            for row, reply in enumerate(replies):
                if reply:
                    steps = torch.cat([batch.logits[row, None], logits[row, : len(reply) - 1]])
                    scores[row].append(_log_probability(steps, reply))
        return scores


class OneByOne:
    """For networks whose state cannot be padded or rewound, such as recurrent ones."""

    def __init__(self, network: Any) -> None:
        self.network = network
        # A checkpoint's own settings may ask for sampling, beams or a repetition penalty.
        network.generation_config = GenerationConfig()

    def write(self, prompts: Sequence[EncodedPrompt], writings: Sequence[Writing]) -> list[Ids]:
        return [self._reply(p.ids, writing) for p, writing in zip(prompts, writings, strict=True)]

    def _reply(self, ids: list[int], writing: Writing) -> Ids:
        def stop(tokens: Tensor, scores: Tensor, **_: object) -> Tensor:
            return tokens.new_tensor([writing.has_ended(tokens[0, len(ids) :].tolist())]).bool()

        def choose(tokens: Tensor, scores: Tensor) -> Tensor:
            _check_finite(scores.max())
            if writing.sampler:
                scores[0, writing.sampler(scores[0])] = torch.inf
            return scores

        tokens = torch.tensor([ids], device=self.network.device)
        whole = self.network.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=writing.limit,
            stopping_criteria=[stop],
            logits_processor=[choose],
        )
        return list(whole[0, len(ids) :].tolist())

    def likelihoods(
        self, prompts: Sequence[EncodedPrompt], choices: Sequence[Sequence[Ids]]
    ) -> list[list[float]]:
        return [
            [self._likelihood(prompt.ids, reply) for reply in replies]
            for prompt, replies in zip(prompts, choices, strict=True)
        ]

    def _likelihood(self, ids: list[int], reply: Ids) -> float:
        tokens = torch.tensor([ids + reply[:-1]], device=self.network.device)
        logits = self.network(input_ids=tokens, use_cache=False).logits
        return _log_probability(logits[0, -len(reply) :], reply)


def decoder_for(network: Any) -> Batched | OneByOne:
    """The fastest way of decoding that gives this network's own answers."""
    if not can_batch(network):
        return OneByOne(network)
    if network.config.is_encoder_decoder:
        return Batched(partial(Seq2SeqBatch, network))
    return Batched(partial(CausalBatch, Prefixes(network)))


def can_batch(network: Any) -> bool:
    """Whether all that it remembers is keys and values, which padding leaves as they are."""
    if network.config.is_encoder_decoder:
        return True
    config = network.config.get_text_config(decoder=True)
    parameters = inspect.signature(network.forward).parameters
    return (
        {"position_ids", "logits_to_keep", cache_keyword(network)} <= parameters.keys()
        and set(getattr(config, "layer_types", None) or ())
        <= {"full_attention", "sliding_attention"}
        and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer)
            for layer in DynamicCache(config=network.config).layers
        )
        # LongRoPE picks its frequencies by the longest row of the batch.
        and "longrope" not in str(getattr(config, "rope_parameters", None))
    )


def _fill_gaps(rows: list[int]) -> list[int]:
    """Order `rows` so that most keep their place: the last ones move into the gaps."""
    present = set(rows)
    movers = (row for row in rows if row >= len(rows))
    return [place if place in present else next(movers) for place in range(len(rows))]


def _log_probability(logits: Tensor, reply: Ids) -> float:
    total = logits.float().log_softmax(dim=-1)[range(len(reply)), reply].sum()
    _check_finite(total)
    return float(total)


def _check_finite(scores: Tensor) -> None:
    if not scores.isfinite().all():
        raise TabqaError("its scores overflowed. Try --precision bf16 or fp32.")
