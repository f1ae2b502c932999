"""Sending one request, and sending it again for as long as that may help."""

import asyncio
import random
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import msgspec
import truststore

from tabqa_bench import Reply
from tabqa_plugins.llm.openai_server.addresses import Key, proxy_for
from tabqa_plugins.llm.openai_server.responses import ServerError, read_response
from tabqa_plugins.llm.openai_server.throttle import Throttle

CONNECT_SECONDS = 5
FIRST_WAIT, LONGEST_WAIT = 0.5, 8.0
LONGEST_RETRY_AFTER = 120.0
# For each of the user's `retries`, a rate limit is waited out for so long, and so many times.
PATIENCE_SECONDS, PATIENCE_REFUSALS = 40.0, 5


class Client:
    """For one server."""

    def __init__(self, base_url: str, key: Key, timeout: float, retries: int) -> None:
        self.base_url, self.key = base_url, key
        self._timeout, self._retries = timeout, retries
        self._proxy = proxy_for(base_url)
        self._throttle = Throttle()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        # The system's certificates, which Python does not find by itself everywhere.
        secure = self.base_url.startswith("https")
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if secure else True
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=context),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "Authorization": f"Bearer {self.key.text or 'none'}",
                "Content-Type": "application/json",
            },
        ) as self._session:
            yield

    async def complete(self, request: Mapping[str, Any]) -> Reply:
        """Raises `ServerError`, whose text has the address and never the key."""
        body = msgspec.json.encode(request)
        failures, refusals, began = 0, 0, time.monotonic()
        sent_at = began
        while True:
            sent_before, sent_at = sent_at, await self._throttle.turn()
            try:
                reply = await self._post(body)
            except ServerError as error:
                if error.kind == "rate limit" and self._is_patient(refusals, began):
                    if self._throttle.last_success > sent_before:
                        refusals += 1
                    self._throttle.refused(sent_at, error.retry_after)
                elif error.kind == "passing" and failures < self._retries:
                    usual = min(FIRST_WAIT * 2**failures, LONGEST_WAIT) * random.uniform(0.75, 1)
                    failures += 1
                    await asyncio.sleep(usual if error.retry_after is None else error.retry_after)
                else:
                    # The cause is dropped because it may quote the key.
                    raise ServerError(self._explained(error), status=error.status) from None
            else:
                self._throttle.succeeded(sent_at)
                text, seconds = self.key.blanked(reply.text), time.monotonic() - sent_at
                tokens = reply.prompt_tokens, reply.completion_tokens
                return Reply(text, reply.ending, *tokens, seconds)

    def _is_patient(self, refusals: int, began: float) -> bool:
        """`refusals` counts only those while other requests got through."""
        waited = time.monotonic() - max(began, self._throttle.last_success)
        retries = self._retries
        return waited < retries * PATIENCE_SECONDS and refusals < retries * PATIENCE_REFUSALS

    async def _post(self, body: bytes) -> Reply:
        address = f"{self.base_url}/chat/completions"
        try:
            # A redirect would take the tables to an address that the user never named.
            async with (
                asyncio.timeout(self._timeout),
                self._session.post(
                    address, data=body, proxy=self._proxy, allow_redirects=False
                ) as response,
            ):
                content = await response.read()
        except aiohttp.ClientError as error:
            raise ServerError("cannot be reached", error, "passing") from None
        except TimeoutError:
            late = f"did not answer in time ({self._timeout:g} s; -M timeout sets that)"
            raise ServerError(late, kind="passing") from None
        try:
            return read_response(response.status, content)
        except ServerError as error:
            error.retry_after = _retry_after(response.headers)
            raise

    def _explained(self, error: ServerError) -> str:
        detail = self.key.blanked(error.detail, shortest=1)
        detail = " ".join(detail.split())[:300].removesuffix(".")
        return f"{self.base_url} {error.what}{f': {detail}' if detail else ''}."


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) > 0:
                return min(seconds, LONGEST_RETRY_AFTER)
    return None
