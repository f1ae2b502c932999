"""Telling a failed call from a wrong setting or a server that has gone, which end the run."""

import asyncio
from typing import Any

from tabqa_bench import Message, Reply, TabqaError, say
from tabqa_plugins.llm.openai_server.client import Client
from tabqa_plugins.llm.openai_server.responses import ServerError

PROBE = "Reply with the word OK, in JSON if you must."
"""OpenAI refuses a request for JSON unless a message has that word."""


class WatchedServer:
    """Checks the server before the first call, and whenever a whole round of calls has failed."""

    def __init__(self, client: Client, name: str, concurrency: int) -> None:
        self._client, self._name, self._concurrency = client, name, concurrency
        self._is_trusted = False
        self._checking = asyncio.Lock()
        self._failures_in_a_row = 0
        self._renamed: dict[str, str | None] = {}
        """The settings that this server wants under another name, or not at all."""

    async def reply(self, messages: list[Message], settings: dict[str, Any]) -> Reply:
        if not self._is_trusted:
            await self._check(settings)
        try:
            reply = await self._complete(messages, settings)
        except ServerError:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= self._concurrency:
                self._is_trusted = False
            raise
        self._failures_in_a_row = 0
        return reply

    async def _check(self, settings: dict[str, Any]) -> None:
        """With one request that has none of the user's data, so that a wrong setting fails once."""
        async with self._checking:
            while not self._is_trusted:
                try:
                    await self._complete([Message(role="user", content=PROBE)], settings)
                except ServerError as error:
                    if not self._adapt(error, settings):
                        raise TabqaError(f"{error} {self._advice(error)}".strip()) from None
                else:
                    self._is_trusted, self._failures_in_a_row = True, 0

    async def _complete(self, messages: list[Message], settings: dict[str, Any]) -> Reply:
        sent = {
            new: value for old, value in settings.items() if (new := self._renamed.get(old, old))
        }
        return await self._client.complete({**sent, "model": self._name, "messages": messages})

    def _adapt(self, error: ServerError, settings: dict[str, Any]) -> bool:
        """Whether the error names a setting that can be sent otherwise."""
        if error.status not in (400, 422):
            return False
        complaint = str(error).removeprefix(self._client.base_url)
        # OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        if "max_completion_tokens" in complaint and "max_tokens" not in self._renamed:
            self._renamed["max_tokens"] = "max_completion_tokens"
            return True
        if "seed" in complaint and "seed" in settings.keys() - self._renamed.keys():
            say("The server refuses a seed, so none is sent.")
            self._renamed["seed"] = None
            return True
        return False

    def _advice(self, error: ServerError) -> str:
        key = self._client.key
        if error.status in (401, 403):
            if key.variable:
                return f"Check {key.variable}{'' if key.text else ', which is not set'}."
            return "No key was sent: name the variable that holds it with -M key_env=NAME."
        if error.status in (404, 405):
            return "Check the model's name, and the address, which usually ends in /v1."
        if error.status in (400, 422) and "temperature" in str(error):
            return "Some reasoning models take only -M temperature=1."
        if error.status in (400, 422) and "token" in str(error):
            return "-M max_tokens=N sets the length of a reply."
        return "" if error.status else "Check the address, and that the server is running."
