"""`hf:NAME`: a causal or sequence-to-sequence model from the Hugging Face Hub or a folder."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from tabqa_bench import (
    Call,
    Context,
    LanguageModel,
    Message,
    Model,
    Query,
    Reply,
    UsageError,
    hookimpl,
)
from tabqa_plugins.weights import Weights

if TYPE_CHECKING:
    from tabqa_plugins.llm.hf.tokens import ChatFormat

BATCH_SIZE = 16
BRIEF_TOKENS, LONG_TOKENS, REASONING_TOKENS = 256, 1024, 4096


class HubModel(LanguageModel):
    """A causal or sequence-to-sequence language model, from the Hub or a folder: hf:NAME."""

    transport_options = ("batch_size",)
    option_synonyms = (("max_new_tokens", "max_tokens"),)  # transformers' name

    def __init__(
        self,
        name: str,
        mode: Literal["generate", "choice"] = "generate",
        max_length: int | None = None,
        precision: Literal["fp32", "bf16", "fp16"] | None = None,
        batch_size: int | None = None,
    ) -> None:
        for option, size in {"max_length": max_length, "batch_size": batch_size}.items():
            if size is not None and size < 1:
                raise UsageError(f"{option} must be at least 1, not {size}.")
        self.weights = Weights(name)
        self.needs_diagnoses = self.chooses = mode == "choice"
        self.max_length = max_length
        self.precision = precision
        self.batch_size = batch_size
        self.min_batch = batch_size or BATCH_SIZE

    def revision(self) -> str:
        return self.weights.revision

    def usual_precision(self, device: str, fastest: str) -> str:
        return "fp32" if device == "cpu" else fastest

    def rounds_by_batch(self, device: str, precision: str) -> bool:
        return precision != "fp32" and self._batch_size(device, precision) > 1

    def usual_settings(self, brief: bool) -> Mapping[str, Any]:
        if self.chooses and not brief:
            raise UsageError("mode=choice leaves no room to reason. Use it with strategy=direct.")
        chat = self.chat_format
        usual = REASONING_TOKENS if chat.reasons else BRIEF_TOKENS if brief else LONG_TOKENS
        if chat.reply_shares_context:
            usual = min(usual, chat.max_length // 2)
        settings: dict[str, Any] = {"max_tokens": usual}
        if chat.continues:  # it has no way to end its reply, and would make up more questions
            settings["stop"] = ["\n"] if brief else ["\nQuestion:", "\nTable:"]
        return settings

    def query_settings(self, query: Query) -> Mapping[str, Any]:
        return {"choices": [row.name for row in query.table.diagnoses]} if self.chooses else {}

    def count_tokens(self, call: Call) -> int:
        return len(self.chat_format.encode([call])[0].ids)

    @cached_property
    def chat_format(self) -> "ChatFormat":
        from tabqa_plugins.llm.hf.tokens import ChatFormat

        return ChatFormat(self.weights, self.max_length)

    def load(self, context: Context) -> None:
        from tabqa_plugins.llm.hf.loading import load_network
        from tabqa_plugins.llm.hf.replying import Replier

        chat = self.chat_format  # first, as it is quick to find fault with
        network = load_network(self.weights, context.device, context.precision)
        self.concurrency = self._batch_size(context.device, context.precision)
        self.replier = Replier(network, chat, self.concurrency)

    def reply(self, messages: list[Message], **settings: Any) -> Reply:
        (reply,) = self.replier.replies([Call(messages, settings)])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def reply_batch(self, calls: Sequence[Call]) -> Iterable[Reply | Exception]:
        return self.replier.replies(calls)

    def _batch_size(self, device: str, precision: str) -> int:
        # In half precision a batch's shape changes answers, which only a GPU's speed makes up for.
        return self.batch_size or (1 if device == "cpu" and precision != "fp32" else BATCH_SIZE)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"hf": HubModel}
