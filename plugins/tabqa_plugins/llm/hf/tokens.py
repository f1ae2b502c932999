"""Between text and token ids: chat templates, special tokens and the ends of replies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from tabqa_bench import Call, Message, UsageError
from tabqa_plugins.weights import Weights

DECODING_SETTINGS = ("max_tokens", "temperature", "top_p", "top_k", "seed", "stop", "choices")
# Some templates write today's date, which would make answers depend on the day of the run.
TEMPLATE_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_OPENED_REASONING = re.compile(r"(<[\w:]*think\w*>|\[THINK\])\s*$")


@dataclass(frozen=True)
class EncodedPrompt:
    """One call as the network reads it."""

    ids: list[int]
    shared: int = 0
    """How many of `ids` are read ahead of the batch, and only once for prompts that share them."""
    preamble: str = ""
    """Starts the reply, if the template opens the reasoning on the model's behalf."""

    @property
    def prefix(self) -> list[int]:
        return self.ids[: self.shared]


class ChatFormat:
    """How a checkpoint reads messages. This needs none of its weights."""

    def __init__(self, weights: Weights, max_length: int | None) -> None:
        config = weights.config()
        self.tokenizer = tokenizer = weights.tokenizer()
        template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self.template = _TODAY.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), template)
        self.reply_shares_context = not config.is_encoder_decoder
        self.continues = self.reply_shares_context and not template
        """A base model carries the prompt on."""
        self.reasons = bool(re.search(r"think(ing)?[>\]_]|_thinking|<\|channel", template, re.I))
        decoder = config.get_text_config(decoder=True)
        self.positions = getattr(decoder, "max_position_embeddings", None)
        if max_length and self.positions and max_length > self.positions:
            raise UsageError(
                f"max_length is {max_length}, but it has only {self.positions} positions."
            )
        self.max_length: int = max_length or self.positions or tokenizer.model_max_length

    def render(self, messages: Sequence[Message], settings: Mapping[str, Any]) -> str:
        """What the network reads. Settings that are not for decoding go to the template."""
        switches = {n: value for n, value in settings.items() if n not in DECODING_SETTINGS}
        switches |= switches.pop("chat_template_kwargs", {})  # as servers take them
        for name in switches:
            if not re.search(rf"\b{re.escape(name)}\b", self.template):
                raise UsageError(
                    f"the setting {name!r} is not in its chat template, nor is it one of: "
                    f"{', '.join(DECODING_SETTINGS)}."
                )
        if not self.template:
            return "\n\n".join(message["content"] for message in messages)
        try:
            text: str = self.tokenizer.apply_chat_template(
                list(messages),
                chat_template=self.template,
                tokenize=False,
                add_generation_prompt=messages[-1]["role"] != "assistant",
                **switches,
            )
        except TemplateError as error:
            raise UsageError(f"its chat template refuses the messages: {error}") from error
        return text

    def encode(self, calls: Sequence[Call]) -> list[EncodedPrompt]:
        """Each is tokenised whole, so sharing a prefix never changes what the network reads."""
        texts = [self.render(call.messages, call.settings) for call in calls]
        # A template writes its own BOS token; the tokenizer would add a second.
        encoded = self.tokenizer(
            texts, add_special_tokens=not self.template, truncation=False, verbose=False
        )
        opened = (_OPENED_REASONING.search(text[-40:]) if self.template else None for text in texts)
        return [
            EncodedPrompt(ids, preamble=mark[1] if mark else "")
            for ids, mark in zip(encoded["input_ids"], opened, strict=True)
        ]


class ReplyTokens:
    """How a checkpoint writes replies."""

    def __init__(self, chat: ChatFormat, network: Any) -> None:
        self._chat, self._tokenizer = chat, chat.tokenizer
        ends = network.generation_config.eos_token_id
        listed = [self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.ends = [end for end in listed if end is not None]
        # Other special tokens stay, since they may mark reasoning.
        roles = ("bos", "pad", "unk")
        self._hidden = {*self.ends, *(getattr(self._tokenizer, f"{r}_token_id") for r in roles)}

    def text(self, ids: Sequence[int]) -> str:
        shown = [token for token in ids if token not in self._hidden]
        text: str = self._tokenizer.decode(shown, clean_up_tokenization_spaces=False)
        return text

    def ids(self, answer: str, preamble: str) -> list[int]:
        """The tokens of a reply that gives `answer` and stops.

        Without the stop, "Hepatitis A" could never be likelier than "Hepatitis".
        """
        if self._chat.continues:
            # After a word, as some tokenizers treat the start of a text differently.
            before, whole = self._bare("Answer:"), self._bare(f"Answer: {answer}\n")
            return whole[common_length(before, whole) :]
        closing = self._bare(f"{preamble[0]}/{preamble[1:]}\n\n") if preamble else []
        return [*closing, *self._bare(answer), self._end_of_reply]

    @cached_property
    def _end_of_reply(self) -> int:
        turns = [Message(role="user", content="?"), Message(role="assistant", content="Reply")]
        after = self._chat.render(turns, {}).rpartition("Reply")[2]
        return next(token for token in (*self._bare(after), *self.ends) if token in self.ends)

    def _bare(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        return ids


def common_length(first: list[int], second: list[int]) -> int:
    """Of the start that two lists share."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
