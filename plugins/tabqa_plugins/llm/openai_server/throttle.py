"""Slowing all requests down when a server says that they come too fast."""

import asyncio
import time
from collections import deque

from tabqa_bench import say

WINDOW_SECONDS = 60.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 20.0
SLOWER_BY = 0.9
DOUBLING_SECONDS = 30.0
"""With no further refusal, the rate doubles in this time, or sooner if it rested on little."""


class Throttle:
    """Does nothing until the first refusal."""

    def __init__(self) -> None:
        self._started = self._slowed_at = self._not_before = time.monotonic()
        self.last_success = self._started
        self._successes: deque[float] = deque()
        self._interval = 0.0
        self._evidence = 1
        """The successes that the interval was worked out from."""
        self._proof = 0.0
        """The successes since then, as a multiple of those."""
        self._pause = FIRST_PAUSE
        self._queue = asyncio.Lock()
        self._has_slowed = False

    async def turn(self) -> float:
        """Wait until a request may go, and return the time."""
        if self._has_slowed:
            async with self._queue:
                while (wait := self._not_before - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                now = time.monotonic()
                doublings = max((now - self._slowed_at) / DOUBLING_SECONDS, self._proof)
                self._not_before = now + self._interval * 0.5**doublings
        return time.monotonic()

    def succeeded(self, sent_at: float) -> None:
        self.last_success = time.monotonic()
        self._successes.append(self.last_success)
        self._forget_old()
        if sent_at > self._slowed_at:
            self._pause = FIRST_PAUSE
            self._proof += 1 / self._evidence

    def refused(self, sent_at: float, retry_after: float | None) -> None:
        """Pause everything, and then go a little slower than the server has lately allowed."""
        now = time.monotonic()
        if not self._has_slowed:
            say("The server limits the rate of requests. Slowing down.")
        pause = retry_after or 0.0
        if sent_at >= self._slowed_at:  # the others that were in flight bring no news
            self._forget_old()
            if len(self._successes) > 1:  # the first is only the check of the server
                span = min(WINDOW_SECONDS, now - self._started)
                self._evidence, self._proof = len(self._successes), 0.0
                self._interval = span / self._evidence / SLOWER_BY
            pause = self._pause if retry_after is None else retry_after
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
            self._slowed_at, self._has_slowed = now, True
        self._not_before = max(self._not_before, now + pause)

    def _forget_old(self) -> None:
        while self._successes and self._successes[0] < time.monotonic() - WINDOW_SECONDS:
            self._successes.popleft()
