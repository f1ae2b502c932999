"""`openai:NAME`: a model behind any server that speaks OpenAI's chat completions API."""

import math
import os
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from tabqa_bench import Context, LanguageModel, Message, Model, Reply, UsageError, hookimpl
from tabqa_plugins.llm.openai_server.addresses import Key, checked_address, default_key_env


class ServedModel(LanguageModel):
    """A model on an OpenAI-compatible server (vLLM, Ollama, llama.cpp, hosted): openai:NAME."""

    runs_elsewhere = True
    transport_options = ("key_env", "concurrency", "timeout", "retries")

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        key_env: str | None = None,
        concurrency: int = 8,
        timeout: float = 120.0,
        retries: int = 4,
    ) -> None:
        for option, value in {"concurrency": concurrency, "timeout": timeout}.items():
            if not 0 < value < math.inf:
                raise UsageError(f"{option} must be above 0, not {value}.")
        if retries < 0:
            raise UsageError(f"retries must be 0 or more, not {retries}.")
        self.base_url = checked_address(base_url or os.environ.get("OPENAI_BASE_URL"))
        self.key = Key(key_env or default_key_env(self.base_url))
        if key_env and not self.key.text:
            # The name is not repeated: it may be the key itself, given by mistake.
            raise UsageError("key_env must name an environment variable that is set to the key.")
        if self.key.blanked(self.base_url) != self.base_url:
            raise UsageError("the address holds the key, and would be stored. Leave the key out.")
        self.name = name
        self.concurrency = concurrency
        self.timeout = timeout
        self.retries = retries

    def settings(self) -> Mapping[str, str]:
        """The address may come from the environment, and it tells one run from another."""
        return {"base_url": self.base_url}

    def load(self, context: Context) -> None:
        from tabqa_plugins.llm.openai_server.client import Client
        from tabqa_plugins.llm.openai_server.watch import WatchedServer

        if not (self.key.text.isascii() and self.key.text.isprintable()):
            raise UsageError(f"{self.key.variable} holds characters that cannot be part of a key.")
        self.client = Client(self.base_url, self.key, self.timeout, self.retries)
        self.server = WatchedServer(self.client, self.name, self.concurrency)

    def connection(self) -> AbstractAsyncContextManager[object]:
        return self.client.connected()

    async def reply(self, messages: list[Message], **settings: Any) -> Reply:
        return await self.server.reply(messages, settings)


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"openai": ServedModel}
