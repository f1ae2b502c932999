"""Getting replies: from the cache, or else from the back end and into the cache."""

import asyncio
import inspect
import time
from collections.abc import Sequence
from functools import partial

import msgspec

from tabqa_bench.cache.replies import ReplyCache
from tabqa_bench.cache.stores import TimedReply
from tabqa_bench.contracts.calls import Call, Reply
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.language_models import LanguageModel
from tabqa_bench.contracts.text import storable
from tabqa_bench.running.language.threads import Background, on_new_thread


class Caller:
    """Keeps the back end as busy as its `concurrency` allows."""

    def __init__(self, model: LanguageModel, cache: ReplyCache, background: Background) -> None:
        self._model, self._cache, self._background = model, cache, background
        self._is_async = inspect.iscoroutinefunction(model.reply)
        takes_batches = type(model).reply_batch is not LanguageModel.reply_batch
        self.in_batches = takes_batches or (model.concurrency == 1 and not self._is_async)
        # The next batch is made ready while one is under way.
        self.slots = 2 * model.concurrency if self.in_batches else model.concurrency
        self._free_slots = asyncio.Semaphore(self.slots)
        self._under_way: dict[bytes, asyncio.Event] = {}
        self._waiting: list[tuple[Call, asyncio.Future[Reply]]] = []
        self._batch_turn = asyncio.Lock()
        self._unstored: list[tuple[bytes, TimedReply]] = []
        self._last_arrival = time.perf_counter()

    async def reply(self, key: bytes, call: Call) -> TimedReply:
        """A call is never bought twice, even if two queries make it at the same moment."""
        while same := self._under_way.get(key):
            await same.wait()
        if stored := self._cache.get(key):
            return stored
        self._under_way[key] = asyncio.Event()
        try:
            # The slot is held until the reply is stored, so a kill loses only calls in flight.
            async with self._free_slots:
                reply = await (self._in_a_batch(call) if self.in_batches else self._alone(call))
                now = time.perf_counter()
                timed, self._last_arrival = TimedReply(reply, now - self._last_arrival), now
                await self._store(key, timed)
            return timed
        finally:
            self._under_way.pop(key).set()

    async def _store(self, key: bytes, timed: TimedReply) -> None:
        """Replies that arrive together share one commit."""
        self._unstored.append((key, timed))
        try:
            await asyncio.sleep(0)
        finally:
            arrived, self._unstored = self._unstored, []
            self._cache.put(arrived)

    async def _alone(self, call: Call) -> Reply:
        ask = partial(self._model.reply, call.messages, **call.settings)
        started = time.perf_counter()
        given = await (ask() if self._is_async else on_new_thread(ask))  # type: ignore[misc]
        return _checked(given, time.perf_counter() - started)

    async def _in_a_batch(self, call: Call) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((call, future))
        await asyncio.sleep(0)  # lets the other queries join the batch
        while not future.done():
            async with self._batch_turn:
                if not future.done():
                    await self._run_batch()
        return future.result()

    async def _run_batch(self) -> None:
        batch = self._waiting[: self._model.concurrency]
        work = partial(self._replies, [call for call, _ in batch])
        results = await self._background.on_callers_thread(work)
        del self._waiting[: len(batch)]
        for (_, future), result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)

    def _replies(self, calls: Sequence[Call]) -> list[Reply | Exception]:
        started = time.perf_counter()
        given: list[object] = []
        try:
            given.extend(self._model.reply_batch(calls))
        except Exception as error:  # the replies that came before it are paid for
            given += [error] * (len(calls) - len(given))
        if len(given) != len(calls):
            raise TabqaError(f"reply_batch gave {len(given)} replies for {len(calls)} calls.")
        seconds = time.perf_counter() - started
        return [each if isinstance(each, Exception) else _checked(each, seconds) for each in given]


def _checked(given: object, seconds: float) -> Reply:
    reply = Reply(given) if isinstance(given, str) else given
    if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
        raise TabqaError(f"reply must return text or a Reply, not {given!r:.80}.")
    latency = round(seconds if reply.seconds is None else reply.seconds, 4)
    try:
        fields = msgspec.to_builtins(reply) | {"text": storable(reply.text), "seconds": latency}
        return msgspec.convert(fields, Reply)
    except (msgspec.ValidationError, TypeError) as error:
        raise TabqaError(f"reply returned a Reply with a wrong field: {error}.") from error
