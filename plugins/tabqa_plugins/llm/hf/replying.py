"""From calls to replies: what fits, what goes in a batch, and where a reply ends."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from tabqa_bench import Call, Ending, Reply, UsageError, say
from tabqa_plugins.devices import is_lack_of_memory
from tabqa_plugins.llm.hf.decoding import Ids, Writing, decoder_for
from tabqa_plugins.llm.hf.sampling import sampler_for
from tabqa_plugins.llm.hf.tokens import ChatFormat, EncodedPrompt, ReplyTokens, common_length

ROW_TOKENS = 2048
"""A batch of longer prompts and replies has fewer rows, so that its memory stays the same."""


class DoesNotFit(Exception):
    """A prompt is too long for the model, or for the memory."""


@dataclass(frozen=True)
class _Row:
    place: int
    settings: dict[str, Any]
    prompt: EncodedPrompt
    choices: list[Ids] | None
    longest_reply: int


class Replier:
    """Replies with a loaded network."""

    def __init__(self, network: Any, chat: ChatFormat, batch_size: int) -> None:
        self.chat, self.tokens = chat, ReplyTokens(chat, network)
        self.decoder = decoder_for(network)
        self.batch_size = batch_size

    def replies(self, calls: Sequence[Call]) -> list[Reply | Exception]:
        results: dict[int, Reply | Exception] = {}
        rows = []
        for place, (call, prompt) in enumerate(zip(calls, self.chat.encode(calls), strict=True)):
            try:
                rows.append(self._row(place, call.settings, prompt))
            except DoesNotFit as error:
                results[place] = error
        waiting = deque(sorted(rows, key=lambda row: (row.choices is None, row.prompt.ids)))
        while waiting:
            batch = self._next_batch(waiting)
            try:
                with torch.inference_mode():
                    replies = list(self._choose(batch) if batch[0].choices else self._write(batch))
                results.update(zip((row.place for row in batch), replies, strict=True))
            except RuntimeError as error:
                if not is_lack_of_memory(error):
                    raise
                if len(batch) == 1:
                    results[batch[0].place] = DoesNotFit("The device ran out of memory.")
                    continue
                self.batch_size = len(batch) // 2
                say(f"Out of memory. Batches now have {self.batch_size} rows.")
                waiting.extendleft(reversed(batch))
        return [results[place] for place in range(len(calls))]

    def _row(self, place: int, settings: dict[str, Any], prompt: EncodedPrompt) -> _Row:
        """A reply gets what room the prompt leaves, up to `max_tokens`."""
        if settings.get("choices") and settings.get("temperature"):
            raise UsageError("mode=choice does not sample, so leave out votes and temperature.")
        length, most = len(prompt.ids), self.chat.max_length
        choices = [self.tokens.ids(name, prompt.preamble) for name in settings.get("choices", ())]
        least = max(map(len, choices), default=1)
        if not self._fits(length, least):
            advice = "" if self.chat.positions else " If it can read more, set -M max_length=N."
            raise DoesNotFit(f"The prompt has {length} tokens, and the model takes {most}.{advice}")
        room = most - length
        if not self.chat.reply_shares_context:
            room = (self.chat.positions or sys.maxsize) - 1  # the decoder has a start token
        longest = least if choices else min(settings.get("max_tokens", most), room)
        return _Row(place, settings, prompt, choices or None, longest)

    def _fits(self, prompt: int, reply: int) -> bool:
        return prompt + (reply if self.chat.reply_shares_context else 0) <= self.chat.max_length

    def _next_batch(self, waiting: deque[_Row]) -> list[_Row]:
        batch = [waiting.popleft()]
        while waiting and len(batch) < self.batch_size:
            grown = [*batch, waiting[0]]
            # Padding to another row's reply must not carry this one past the last position.
            prompt = max(len(row.prompt.ids) for row in grown)
            reply = max(row.longest_reply for row in grown)
            if (
                len(grown) * (prompt + reply) > self.batch_size * ROW_TOKENS
                or not self._fits(prompt, reply)
                or bool(grown[-1].choices) != bool(batch[0].choices)
            ):
                break
            batch.append(waiting.popleft())
        return batch

    def _write(self, batch: Sequence[_Row]) -> Iterator[Reply]:
        writings = [
            Writing(
                row.longest_reply,
                partial(self._has_ended, _stops(row)),
                sampler_for(row.settings, row.prompt.ids),
            )
            for row in batch
        ]
        written = self.decoder.write(_sharing(batch), writings)
        for row, writing, ids in zip(batch, writings, written, strict=True):
            text = _before_stop(self.tokens.text(ids), _stops(row))
            ending: Ending = "finished" if writing.has_ended(ids) else "cut off"
            yield Reply(row.prompt.preamble + text, ending, len(row.prompt.ids), len(ids))

    def _choose(self, batch: Sequence[_Row]) -> Iterator[Reply]:
        """The likeliest of each row's choices."""
        scores = self.decoder.likelihoods(_sharing(batch), [row.choices or [] for row in batch])
        for row, own in zip(batch, scores, strict=True):
            best = row.settings["choices"][own.index(max(own))]
            yield Reply(best, prompt_tokens=len(row.prompt.ids), completion_tokens=0)

    def _has_ended(self, stops: Sequence[str], ids: Ids) -> bool:
        if ids[-1] in self.tokens.ends:
            return True
        return bool(stops) and _before_stop(text := self.tokens.text(ids), stops) != text


def _stops(row: _Row) -> Sequence[str]:
    stop = row.settings.get("stop", ())
    return [stop] if isinstance(stop, str) else stop


def _before_stop(text: str, stops: Sequence[str]) -> str:
    """White space at the start is no stop, or a reply could end before it began."""
    start = len(text) - len(text.lstrip())
    places = (text.find(stop, start) for stop in stops if stop)
    return text[: min((place for place in places if place >= 0), default=len(text))]


def _sharing(batch: Sequence[_Row]) -> list[EncodedPrompt]:
    """The prompts, which are sorted, with the starts that neighbours share: mostly a table."""
    groups: list[tuple[list[EncodedPrompt], int]] = []
    for prompt in (row.prompt for row in batch):
        members, shared = groups[-1] if groups else ([], 0)
        common = min(shared, common_length(members[0].ids, prompt.ids[:-1])) if members else 0
        if 2 * common > len(prompt.ids):
            groups[-1] = [*members, prompt], common
        else:
            groups.append(([prompt], len(prompt.ids) - 1))
    # The batch computes this many columns for every row, so no row need read them ahead.
    tail = max(len(prompt.ids) - shared for members, shared in groups for prompt in members)
    return [
        replace(prompt, shared=max(0, max(len(each.ids) for each in members) - tail))
        for members, _ in groups
        for prompt in members
    ]
