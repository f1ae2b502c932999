"""One call to a language model, and its reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Ending = Literal["finished", "cut off", "refused"]
UNANSWERED = ("cut off", "refused", "empty", "gave up")
"""Reports count the answers whose `reason` starts with one of these and a colon."""
EMPTY = "empty: there was no answer in the reply"


class Message(TypedDict):
    """The role is `system`, `user` or `assistant`."""

    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Reply:
    """What a back end may return in place of bare text, when it knows more."""

    text: str
    """All that the model wrote, with its reasoning and the marks around that."""
    ending: Ending = "finished"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float | None = None
    """Its latency, without waits and retries. By default, the time that `reply` took."""


@dataclass(frozen=True, slots=True)
class Call:
    """All that is sent for one reply."""

    messages: list[Message]
    settings: dict[str, Any]
    """`max_tokens`, `temperature` and `seed`, and whatever the user or the strategy added."""
    reply: Reply | None = None
    """`None` until it has come."""


def token_counts(calls: Sequence[Call]) -> dict[str, int]:
    """Over the replies. A count is left out unless every one has it."""
    totals = {}
    for name in ("prompt_tokens", "completion_tokens"):
        counts = [getattr(call.reply, name) for call in calls if call.reply]
        if counts and None not in counts:
            totals[name] = sum(counts)
    return totals
