"""A back end turns messages into replies. A strategy calls one, to answer a query."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Protocol

from tabqa_bench.contracts.calls import Call, Message, Reply
from tabqa_bench.contracts.models import Model
from tabqa_bench.contracts.queries import Answer, Query

BYTES_PER_TOKEN = 3


class Llm(Protocol):
    """What a strategy is given, to call the back end with."""

    async def __call__(self, messages: str | Sequence[Message], /, **settings: Any) -> str:
        """The reply without its reasoning; empty if it was refused, or cut off by the user's limit.

        The user's `system` message and `shots` go before the messages.
        """

    def prompt(self, query: Query, request: str) -> str:
        """The query as text, in the user's `table_format` and template, ending with `request`."""


Strategy = Callable[[Query, Llm], Awaitable[str | Answer | None]]
"""`async def strategy(query, llm)`."""


def is_brief(strategy: Strategy) -> bool:
    """With the attribute `brief = True`, a strategy says that it asks only for bare answers."""
    return getattr(strategy, "brief", False)


class LanguageModel(Model):
    """A back end. Write `reply`, and it has every strategy and every option of prompting."""

    concurrency: int = 1
    """How many calls may be under way at once."""

    runs_elsewhere: bool = False
    """No code on this machine can change its replies, so they outlive edits and upgrades."""

    @abstractmethod
    def reply(
        self, messages: list[Message], **settings: Any
    ) -> str | Reply | Awaitable[str | Reply]:
        """May be `async`. If it raises, the question is an error, and nothing is cached."""

    def reply_batch(self, calls: Sequence[Call]) -> Iterable[str | Reply | Exception]:
        """Override this to get up to `concurrency` calls at once. An exception fails its call."""
        for call in calls:
            yield self.reply(call.messages, **call.settings)  # type: ignore[misc]

    def connection(self) -> AbstractAsyncContextManager[object]:
        """Entered around a stretch of calls, on the event loop that makes them."""
        return nullcontext()

    def usual_settings(self, brief: bool) -> Mapping[str, Any]:
        """For a call that gives no others. Even a brief reply may need room for reasoning."""
        return {"max_tokens": 2048 if brief else 4096}

    def query_settings(self, query: Query) -> Mapping[str, Any]:
        """Added to each call that is made for this query."""
        return {}

    def count_tokens(self, call: Call) -> int:
        """Of the prompt, for `--dry-run`. It is called without `load`."""
        return sum(len(each["content"].encode()) for each in call.messages) // BYTES_PER_TOKEN

    def predict(self, queries: Sequence[Query]) -> Iterable[Answer]:
        raise NotImplementedError(
            "A language model answers through a strategy: use tabqa_bench.run"
        )
