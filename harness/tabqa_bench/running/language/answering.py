"""Answering many queries at once, in an order that lets a table be read only once."""

import asyncio
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing

from tabqa_bench.cache.replies import ReplyCache
from tabqa_bench.cache.stores import TimedAnswer
from tabqa_bench.contracts.calls import Call, Reply
from tabqa_bench.contracts.queries import Query
from tabqa_bench.running.language.caller import Caller
from tabqa_bench.running.language.conversation import Conversation, Script
from tabqa_bench.running.language.threads import Background

FAILURES_HELD_PER_SLOT = 8
Lane = deque[bytes]
"""The keys of one table's queries that are still to be asked."""


def converse(
    script: Script, queries: Mapping[bytes, Query], cache: ReplyCache
) -> Iterator[dict[bytes, TimedAnswer]]:
    """Yield the answers that have come, batch by batch and in no set order."""
    background = Background()
    caller = Caller(script.model, cache, background)
    lanes = _Lanes(queries, shared=caller.in_batches)
    finished: deque[tuple[bytes, TimedAnswer]] = deque()

    async def work() -> None:
        lane, failed = None, False
        while lane := lanes.after(lane, failed):
            key = lane.popleft()
            timed = await _answer(script, queries[key], caller)
            finished.append((key, timed))
            failed = timed.answer.error is not None
            await asyncio.sleep(0)  # cached replies alone would never let a cancellation in

    async def work_in_all_slots() -> None:
        async with script.model.connection():
            try:
                with cache.kept_open():
                    async with asyncio.TaskGroup() as group:
                        for _ in range(min(caller.slots, len(queries))):
                            group.create_task(work())
            except ExceptionGroup as errors:
                first = errors.exceptions[0]
                raise first from first.__cause__

    batch: dict[bytes, TimedAnswer] = {}
    held = FAILURES_HELD_PER_SLOT * caller.slots
    with closing(background.ticks(work_in_all_slots())) as ticks:
        for _ in ticks:
            batch.update(finished.popleft() for _ in range(len(finished)))
            # Failures come faster than answers, and on their own would look like a broken model.
            if len(batch) >= held or any(each.answer.error is None for each in batch.values()):
                yield batch
                batch, held = {}, 1
    if batch:
        yield batch


async def _answer(script: Script, query: Query, caller: Caller) -> TimedAnswer:
    seconds = 0.0

    async def send(key: bytes, call: Call) -> Reply:
        nonlocal seconds
        timed = await caller.reply(key, call)
        seconds += timed.seconds
        return timed.reply

    answer = await Conversation(script, query, send).answer()
    return TimedAnswer(answer, seconds)


class _Lanes:
    """A server remembers the last prompt of each slot, so there a slot keeps to one table.

    A batch is read as a whole, so its slots are `shared`, and all take from the same table.
    """

    def __init__(self, queries: Mapping[bytes, Query], *, shared: bool) -> None:
        by_table: dict[object, Lane] = {}
        for key in sorted(queries):
            query = queries[key]
            by_table.setdefault((query.table.digest, query.table_format), deque()).append(key)
        # The longest first, so that the slots finish together.
        self._lanes = deque(sorted(by_table.values(), key=len, reverse=True))
        self._shared = shared

    def after(self, lane: Lane | None, failed: bool) -> Lane | None:
        """Where a slot goes on. It leaves a table that failed, which may just be too long."""
        lanes = self._lanes
        if lane and not (failed or self._shared):
            return lane
        if failed and lanes and lanes[0] is lane:
            lanes.rotate(-1)
        while lanes and not lanes[0]:
            lanes.popleft()
        if not lanes:
            return None
        chosen = lanes[0]
        if not self._shared:
            lanes.rotate(-1)
        return chosen
