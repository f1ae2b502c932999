"""Where things run. Strategies share an event loop on a thread of its own, so that a notebook's
loop is no obstacle. Blocking work stays on the caller's thread, where Ctrl-C can stop it.
"""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any, TypeVar

TICK_SECONDS = 0.5
SECONDS_TO_STOP = 0.7
Result = TypeVar("Result")


class Background:
    """A coroutine on the shared loop, and the blocking work that it hands back."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def ticks(self, coroutine: Coroutine[Any, Any, None]) -> Generator[None]:
        """Run it, and yield now and then, and once when it has ended. Closing this cancels it."""
        ended = Event()

        async def watched() -> None:
            try:
                await coroutine
            finally:
                ended.set()

        running = asyncio.run_coroutine_threadsafe(watched(), _loop())
        running.add_done_callback(lambda _: self._work.put(lambda: None))
        try:
            while not running.done():
                with suppress(Empty):
                    self._work.get(timeout=TICK_SECONDS)()
                yield
            yield
            running.result()
        finally:
            running.cancel()
            ended.wait(SECONDS_TO_STOP)

    async def on_callers_thread(self, work: Callable[[], Result]) -> Result:
        future: Future[Result] = Future()
        self._work.put(partial(_settle, future, work))
        return await asyncio.wrap_future(future)


async def on_new_thread(work: Callable[[], Result]) -> Result:
    """Not a pool's thread, which Python would wait for after Ctrl-C."""
    future: Future[Result] = Future()
    Thread(target=_settle, args=(future, work), daemon=True).start()
    return await asyncio.wrap_future(future)


def _settle(future: Future[Result], work: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        except SystemExit as error:
            future.set_exception(RuntimeError(f"it called exit({error.code!r})"))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, because a back end's client is tied to the loop that it met."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit):  # from a task that a strategy started
                loop.run_forever()

    Thread(target=run, daemon=True, name="tabqa-strategies").start()
    return loop
