"""Between text and token ids: chat templates, special tokens and the ends of replies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from transformers import AutoTokenizer

from tabqa_bench import Query, TableFormat
from tabqa_plugins.llm.generated import END_THINK, THINK, is_reasoning
from tabqa_plugins.llm.prompts import opening, prompt
from tabqa_plugins.weights import Weights

# Some templates write today's date, which would make answers depend on the day of the run.
TEMPLATE_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


@dataclass(frozen=True)
class EncodedPrompt:
    """One query as the network reads it."""

    ids: list[int]
    shared: int
    """How many of `ids` every question on this table starts with."""

    @property
    def prefix(self) -> list[int]:
        return self.ids[: self.shared]


class Tokens:
    """A checkpoint's tokenizer, as this benchmark uses it."""

    def __init__(self, weights: Weights, network: Any, table_format: TableFormat) -> None:
        self.tokenizer = tokenizer = weights.load(AutoTokenizer)
        self.table_format = table_format
        template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self.template = _TODAY.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), template)
        self.chat = bool(template)
        self.continues = not (self.chat or network.config.is_encoder_decoder)
        """A base model carries the prompt on, so its reply ends with its line."""
        self.reasons = THINK in template
        self.preamble = THINK if is_reasoning(self.render("")) else ""
        """Starts every reply, if the template opens the reasoning on the model's behalf."""
        ends = network.generation_config.eos_token_id
        listed = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.ends = [end for end in listed if end is not None]
        self.hidden = {
            token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in (THINK, END_THINK)
        }.union(self.ends)

    def render(self, message: str, reply: str | None = None) -> str:
        """The text that the network reads for a user's message, and for a reply to it."""
        if not self.chat:
            return message
        turns = [{"role": "user", "content": message}]
        if reply is not None:
            turns.append({"role": "assistant", "content": reply})
        text: str = self.tokenizer.apply_chat_template(
            turns, chat_template=self.template, tokenize=False, add_generation_prompt=reply is None
        )
        return text

    def prompts(self, queries: Sequence[Query]) -> list[EncodedPrompt]:
        """Each is tokenised whole, so sharing a prefix never changes what the network reads."""
        openings = [opening(query, self.table_format) for query in queries]
        distinct = list(dict.fromkeys(openings))
        starts = dict(zip(distinct, self._encode(distinct), strict=True))
        whole = self._encode([prompt(query, self.table_format) for query in queries])
        return [
            EncodedPrompt(ids, _common_length(ids[:-1], starts[text]))
            for text, ids in zip(openings, whole, strict=True)
        ]

    def reply_ids(self, answer: str) -> list[int]:
        """The tokens of a reply that gives `answer` and stops.

        Without the stop, "Hepatitis A" could never be likelier than "Hepatitis".
        """
        if self.continues:
            # After a word, as some tokenizers treat the start of a text differently.
            before, whole = self._bare("Answer:"), self._bare(f"Answer: {answer}\n")
            return whole[_common_length(before, whole) :]
        closing = self._bare(f"{END_THINK}\n\n") if self.preamble else []
        return [*closing, *self._bare(answer), self._end_of_reply]

    @cached_property
    def _end_of_reply(self) -> int:
        after = self.render("Question", reply="Reply").rpartition("Reply")[2] if self.chat else ""
        return next(token for token in (*self._bare(after), *self.ends) if token in self.ends)

    def text(self, ids: Sequence[int]) -> str:
        """A reply as written, with its reasoning tags even where they are special tokens."""
        shown = [token for token in ids if token not in self.hidden]
        text: str = self.tokenizer.decode(shown, clean_up_tokenization_spaces=False)
        return self.preamble + text

    def _encode(self, messages: Sequence[str]) -> list[list[int]]:
        # A template writes its own BOS token; the tokenizer would add a second.
        texts = [self.render(message) for message in messages]
        ids: list[list[int]] = self.tokenizer(
            texts, add_special_tokens=not self.chat, truncation=False, verbose=False
        )["input_ids"]
        return ids

    def _bare(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False)
        return ids


def _common_length(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
