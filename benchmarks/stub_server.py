"""A chat server with no model, in a process of its own, that notes when each request came."""

import asyncio
import json
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from aiohttp import web

PROBE = b'"Reply with the word OK'
SIGMA = 1.0
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "x"}, "finish_reason": "stop"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
REPLY = {"id": "1", "object": "chat.completion", "created": 0, "model": "stub"}


class Request(NamedTuple):
    arrived: float
    answered: float
    body: dict[str, Any]


@contextmanager
def stub_server(median_seconds: float) -> Iterator[tuple[str, list[Request]]]:
    """Its address, and a list that is filled with its requests on leaving."""
    command = [sys.executable, __file__, str(median_seconds)]
    requests: list[Request] = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1", requests
        requests.extend(Request(*each) for each in json.loads(process.communicate()[0]))


async def serve(median_seconds: float) -> None:
    """Print the port, answer until standard input is closed, and print the requests."""
    latencies = random.Random(0)  # so every client meets the same ones, in the same order
    reply = json.dumps(REPLY | {"choices": [CHOICE], "usage": USAGE}).encode()
    seen: list[tuple[float, float, bytes]] = []

    async def answer(request: web.BaseRequest) -> web.Response:
        body = await request.read()
        if PROBE not in body:
            arrived = time.perf_counter()
            if median_seconds:
                await asyncio.sleep(median_seconds * latencies.lognormvariate(0, SIGMA))
            seen.append((arrived, time.perf_counter(), body))
        return web.Response(body=reply, content_type="application/json")

    listener = socket.create_server(("127.0.0.1", 0))
    server = web.Server(answer, access_log=None)
    await asyncio.get_running_loop().create_server(server, sock=listener, backlog=1024)
    print(listener.getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(json.dumps([(*times, json.loads(body)) for *times, body in sorted(seen)]))


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
