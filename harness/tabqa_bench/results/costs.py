"""What a language model's answers took: tokens, time and money."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

from tabqa_bench.contracts.calls import Call, token_counts
from tabqa_bench.loading.prompting import Price
from tabqa_bench.results.records import CallRecord, Cost, Prediction


def call_fields(calls: Sequence[Call]) -> dict[str, Any]:
    """For a line of predictions."""
    replies = [call.reply for call in calls if call.reply]
    fields: dict[str, Any] = {"calls": list(map(_call_record, calls))}
    if replies:
        fields |= token_counts(calls)
        fields["seconds"] = round(sum(reply.seconds or 0 for reply in replies), 4)
    return fields


def _call_record(call: Call) -> CallRecord:
    record = CallRecord(messages=call.messages, settings=call.settings)
    if call.reply:
        record["reply"], record["ending"] = call.reply.text, call.reply.ending
    return record


class CostMeter:
    """Adds up the questions that it is shown."""

    def __init__(self) -> None:
        self._seconds: list[float] = []
        self._tokens: Counter[str] = Counter()
        self._has_all_tokens = True

    def add(self, record: Prediction) -> None:
        if "seconds" not in record:
            return
        self._seconds.append(record["seconds"])
        if "prompt_tokens" in record and "completion_tokens" in record:
            self._tokens["prompt"] += record["prompt_tokens"]
            self._tokens["completion"] += record["completion_tokens"]
        else:
            self._has_all_tokens = False

    def cost(self, price: Price | None) -> Cost | None:
        """`None` if no question had a reply."""
        if not self._seconds:
            return None
        latency = round(median(self._seconds), 4)
        if not self._has_all_tokens:
            return Cost(latency)
        tokens = round(self._tokens.total() / len(self._seconds), 1)
        dollars = price and round(price.of(self._tokens["prompt"], self._tokens["completion"]), 9)
        return Cost(latency, tokens, dollars, price)
