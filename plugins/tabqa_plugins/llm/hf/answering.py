"""From queries to answers: what fits, what goes in a batch, and what a reply means."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from tabqa_bench import Answer, Query, TabqaError, UsageError
from tabqa_plugins.llm.generated import line_is_complete, to_answer
from tabqa_plugins.llm.hf.decoding import Reply, decoder_for
from tabqa_plugins.llm.hf.tokens import EncodedPrompt, Tokens

ANSWER_TOKENS = 64
REASONING_TOKENS = 4096
ROW_TOKENS = 1024
"""A batch of longer prompts has fewer rows, so that its memory stays the same."""


class Answerer:
    """Answers queries with a loaded network."""

    def __init__(
        self,
        network: Any,
        tokens: Tokens,
        *,
        batch_size: int,
        max_new_tokens: int | None,
        max_length: int | None,
    ) -> None:
        self.tokens = tokens
        self.decoder = decoder_for(network)
        self.batch_size = batch_size
        self.reply_shares_context = not network.config.is_encoder_decoder
        config = network.config.get_text_config(decoder=True)
        positions = getattr(config, "max_position_embeddings", None)
        if max_length and positions and max_length > positions:
            raise UsageError(f"max_length is {max_length}, but it has only {positions} positions.")
        self.max_length = max_length or positions or tokens.tokenizer.model_max_length
        usual = min(REASONING_TOKENS, self.max_length // 2) if tokens.reasons else ANSWER_TOKENS
        self.limit = max_new_tokens or usual
        self.advice = "" if positions else " If it can read more, say so with -M max_length=N."

    def generate(self, queries: Sequence[Query]) -> list[Answer]:
        """Each query's greedy reply."""
        prompts = self.tokens.prompts(queries)

        def answer(batch: list[int]) -> Iterator[Answer]:
            rows = [prompts[index] for index in batch]
            replies = self.decoder.greedy(rows, self._finished, self.limit)
            for prompt, reply in zip(rows, replies, strict=True):
                yield to_answer(
                    self.tokens.text(reply),
                    usage={"prompt_tokens": len(prompt.ids), "completion_tokens": len(reply)},
                    one_line=self.tokens.continues,
                    cut_off=not self._finished(reply),
                )

        return self._in_batches(prompts, [self.limit] * len(prompts), answer)

    def choose(self, queries: Sequence[Query]) -> list[Answer]:
        """The diagnosis that each query's reply is likeliest to be."""
        prompts = self.tokens.prompts(queries)
        names = [[row.name for row in query.table.diagnoses] for query in queries]
        ids = {name: self.tokens.reply_ids(name) for name in set().union(*names)}
        choices = [[ids[name] for name in row] for row in names]

        def answer(batch: list[int]) -> Iterator[Answer]:
            scores = self.decoder.likelihoods(
                [prompts[index] for index in batch], [choices[index] for index in batch]
            )
            for index, row in zip(batch, scores, strict=True):
                usage = {"prompt_tokens": len(prompts[index].ids)}
                if row:
                    yield Answer(names[index][row.index(max(row))], usage=usage)
                else:
                    yield Answer(None, reason="the table has no rows", usage=usage)

        longest = [max(map(len, row), default=0) for row in choices]
        return self._in_batches(prompts, longest, answer)

    def _finished(self, reply: Reply) -> bool:
        return reply[-1] in self.tokens.ends or (
            self.tokens.continues and line_is_complete(self.tokens.text(reply))
        )

    def _in_batches(
        self,
        prompts: Sequence[EncodedPrompt],
        reply_lengths: Sequence[int],
        answer: Callable[[list[int]], Iterable[Answer]],
    ) -> list[Answer]:
        answers: dict[int, Answer] = {}
        for index, (prompt, reply) in enumerate(zip(prompts, reply_lengths, strict=True)):
            if error := self._misfit(len(prompt.ids), reply):
                answers[index] = Answer(None, error=error)
        # By length, but with each table's questions together.
        order = sorted(
            (index for index in range(len(prompts)) if index not in answers),
            key=lambda at: (prompts[at].shared, prompts[at].prefix, len(prompts[at].ids)),
        )
        for batch in self._batches(order, prompts, reply_lengths):
            try:
                with torch.inference_mode():
                    answers.update(zip(batch, answer(batch), strict=True))
            except torch.OutOfMemoryError as error:
                raise TabqaError(
                    "the device ran out of memory. Try a smaller -M batch_size, "
                    "or -M precision=bf16."
                ) from error
        return [answers[index] for index in range(len(prompts))]

    def _misfit(self, prompt: int, reply: int) -> str | None:
        reply = reply if self.reply_shares_context else 0
        if prompt + reply <= self.max_length:
            return None
        needs = f"{prompt} tokens" + (f" and its reply up to {reply}" if reply else "")
        return f"The prompt has {needs}, but the model takes {self.max_length}.{self.advice}"

    def _batches(
        self, order: list[int], prompts: Sequence[EncodedPrompt], reply_lengths: Sequence[int]
    ) -> Iterator[list[int]]:
        batch: list[int] = []
        for index in order:
            grown = [*batch, index]
            # Padding to another row's reply must not carry this one past the last position.
            longest = (
                max(len(prompts[at].ids) for at in grown),
                max(reply_lengths[at] for at in grown),
            )
            if batch and (
                len(grown) > self.batch_size
                or len(grown) * sum(longest) > self.batch_size * ROW_TOKENS
                or self._misfit(*longest)
            ):
                yield batch
                grown = [index]
            batch = grown
        if batch:
            yield batch
