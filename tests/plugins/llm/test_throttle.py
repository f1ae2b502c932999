"""Rate limits, on a clock that jumps ahead whenever every request is waiting."""

import asyncio
import selectors
from types import SimpleNamespace

import pytest

from tabqa_bench import Reply
from tabqa_plugins.llm.openai_server import client, throttle
from tabqa_plugins.llm.openai_server.addresses import Key
from tabqa_plugins.llm.openai_server.responses import ServerError


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout):
        self.now += timeout or 0
        return super().select(0)


@pytest.fixture
def ask(monkeypatch):
    clock = Clock()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    for module in (client, throttle):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=loop.time))

    def ask(requests, slots, per_minute):
        """When each request came, and whether it was served."""
        log, caller = [], client.Client("http://localhost/v1", Key(None), 120, 4)

        async def post(body):
            minute = clock.now // 60
            served = sum(ok and at // 60 == minute for at, ok in log) < per_minute
            log.append((clock.now, served))
            await asyncio.sleep(1 if served else 0.05)
            if not served:
                raise ServerError("answered HTTP 429", kind="rate limit", status=429)
            return Reply("A")

        async def work(left):
            for _ in left:
                await caller.complete({})

        async def everything():
            left = iter(range(requests))
            await asyncio.gather(*(work(left) for _ in range(slots)))

        caller._post = post
        loop.run_until_complete(everything())
        return log

    yield ask
    loop.close()


@pytest.mark.parametrize(("slots", "per_minute"), [(1, 3), (8, 2), (8, 60), (64, 20), (64, 500)])
def test_a_limit_per_minute_is_outlasted_and_nearly_used_up(ask, slots, per_minute):
    log = ask(6 * per_minute, slots, per_minute)
    assert sum(served for _, served in log) == 6 * per_minute
    assert log[-1][0] < 9 * 60
    assert sum(not served for _, served in log) < 2 * slots + 30


def test_a_refusal_pauses_all_requests_and_lowers_their_rate(ask):
    log = ask(200, 16, 100)
    first = next(at for at, served in log if not served)
    assert not [at for at, _ in log if first + 0.1 < at < first + 1]
    assert len([at for at, _ in log if 60 <= at < 80]) < 100


def test_a_limit_that_never_lifts_ends_in_an_error(ask):
    with pytest.raises(ServerError, match="429"):
        ask(1, 1, 0)
