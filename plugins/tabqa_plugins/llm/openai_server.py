"""`openai:NAME`: a model behind any server that speaks OpenAI's chat completions API."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from tabqa_bench import Answer, Context, Model, Query, TableFormat, TabqaError, UsageError, hookimpl
from tabqa_plugins.llm.generated import END_THINK, THINK, to_answer
from tabqa_plugins.llm.prompts import prompt

HOSTED = "https://api.openai.com/v1"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
CONNECT_SECONDS = 5
PROBE = "Reply with the word OK."
REAL_KEY_LENGTH = 12
"""Shorter keys are placeholders, such as "EMPTY" or "x", that an honest answer may contain."""


class ServedModel(Model):
    """A model on an OpenAI-compatible server (vLLM, Ollama, llama.cpp, hosted): openai:NAME."""

    transport_options = ("key_env", "concurrency", "timeout", "retries")

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        key_env: str | None = None,
        table_format: TableFormat = "paper",
        max_tokens: int = 2048,
        temperature: float = 0.0,
        concurrency: int = 8,
        timeout: float = 120.0,
        retries: int = 4,
    ) -> None:
        positive = {"max_tokens": max_tokens, "concurrency": concurrency, "timeout": timeout}
        for option, value in positive.items():
            if not 0 < value < math.inf:
                raise UsageError(f"{option} must be above 0, not {value}.")
        for option, value in {"temperature": temperature, "retries": retries}.items():
            if not 0 <= value < math.inf:
                raise UsageError(f"{option} must be 0 or more, not {value}.")
        self.base_url = _checked_address(base_url or os.environ.get("OPENAI_BASE_URL"))
        self.key_env = key_env or _default_key_env(self.base_url)
        if key_env and not self._key():
            # The name is not repeated: it may be the key itself, given by mistake.
            raise UsageError("key_env must name an environment variable that is set to the key.")
        if self._without_key(self.base_url) != self.base_url:
            raise UsageError("the address holds the key, and would be stored. Leave the key out.")
        self.request: dict[str, Any] = {
            "model": name,
            "temperature": temperature,
            "max_tokens": max_tokens,
        }
        self.table_format = table_format
        self.concurrency = concurrency
        self.timeout = timeout
        self.retries = retries
        # Requests thin out at the end of each batch, so a batch holds many rounds of them.
        self.min_batch = 8 * concurrency

    def settings(self) -> Mapping[str, str]:
        """The address may come from the environment, and it tells one run from another."""
        return {"base_url": self.base_url}

    def load(self, context: Context) -> None:
        try:
            import openai
        except ImportError as error:
            raise UsageError(
                "it needs the openai package: install tabqa-bench with its [openai] extra."
            ) from error
        key = self._key()
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{self.key_env} holds characters that cannot be part of a key.")
        self.client = openai.OpenAI(
            base_url=self.base_url,
            api_key=key or "none",  # given nothing, the client would look for a key itself
            timeout=openai.Timeout(self.timeout, connect=min(self.timeout, CONNECT_SECONDS)),
            max_retries=self.retries,
            # A redirect would take the tables to an address that the user never named, and so
            # would HTTP_PROXY when the server is on this machine.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=urlsplit(self.base_url).hostname not in LOOPBACK
            ),
        )
        self._check_server()

    def predict(self, queries: Sequence[Query]) -> Iterable[Answer]:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(self.concurrency)
        try:
            answers = list(pool.map(self._ask, queries))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C sends no more requests
        if answers and all(answer.error for answer in answers):
            self._check_server()  # stop now if it has gone, or the key has been revoked
        return answers

    def _check_server(self) -> None:
        """One request without any of the user's data, so that a wrong setting fails once."""
        import openai

        try:
            self._complete(PROBE)
        except (openai.OpenAIError, ValueError) as error:
            # OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
            if getattr(error, "param", None) == "max_tokens" and "max_tokens" in self.request:
                self.request["max_completion_tokens"] = self.request.pop("max_tokens")
                return self._check_server()
            # The cause is dropped because it may quote the key.
            raise TabqaError(f"{self._explain(error)} {self._advice(error)}".strip()) from None

    def _ask(self, query: Query) -> Answer:
        import openai

        try:
            return self._complete(prompt(query, self.table_format))
        except (openai.OpenAIError, ValueError) as error:
            return Answer(None, error=self._explain(error))

    def _complete(self, message: str) -> Answer:
        completion = self.client.chat.completions.create(
            messages=[{"role": "user", "content": message}], **self.request
        )
        # The client does not validate what it receives.
        choices = getattr(completion, "choices", None)
        reply = getattr(choices[0], "message", None) if choices else None
        if not choices or reply is None or not isinstance(reply.content, str | None):
            raise ValueError("not a chat completion")
        counts = ("prompt_tokens", "completion_tokens")
        usage = {
            name: count
            for name in counts
            if isinstance(count := getattr(completion.usage, name, None), int)
        }
        reasoning = getattr(reply, "reasoning_content", None) or getattr(reply, "reasoning", None)
        raw = (f"{THINK}{reasoning}{END_THINK}" if reasoning else "") + (reply.content or "")
        answer = to_answer(self._without_key(raw), usage=usage)
        finish = choices[0].finish_reason
        if finish == "length":
            # If the server's template opened <think>, cut-off reasoning has no tag to know it by.
            return replace(answer, text=None, reason="the reply was cut off at the token limit")
        if reply.content is None:
            reason = f"refused: {reply.refusal}" if reply.refusal else f"no content ({finish})"
            return replace(answer, reason=self._without_key(reason))
        return answer

    def _explain(self, error: Exception) -> str:
        import openai

        if isinstance(error, openai.APITimeoutError):
            return f"{self.base_url} did not answer in time."
        if isinstance(error, openai.APIConnectionError):
            return f"cannot reach {self.base_url}{self._detail(error.__cause__)}."
        if not isinstance(error, openai.APIStatusError):
            return f"{self.base_url} answered with something other than a chat completion."
        if error.status_code == 401:  # its text often quotes part of the key
            return f"{self.base_url} refused the key (HTTP 401)."
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return f"{self.base_url} answered HTTP {error.status_code}{self._detail(body)}."

    def _detail(self, cause: object) -> str:
        text = str(cause or "")
        if key := self._key():
            text = text.replace(key, "[key]")
        text = " ".join(text.split())[:300].removesuffix(".")
        return f": {text}" if text else ""

    def _advice(self, error: Exception) -> str:
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            if self.key_env:
                return f"Check {self.key_env}{'' if self._key() else ', which is not set'}."
            return "No key was sent: name the variable that holds it with -M key_env=NAME."
        if status in (404, 405):
            return "Check the model's name, and the address, which usually ends in /v1."
        return "" if status else "Check the address, and that the server is running."

    def _key(self) -> str:
        return os.environ.get(self.key_env, "").strip() if self.key_env else ""

    def _without_key(self, text: str) -> str:
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= REAL_KEY_LENGTH else text


def _checked_address(address: str | None) -> str:
    """The address is stored with the run. No message repeats it, in case it holds a secret."""
    if not address:
        raise UsageError(
            "name the server with -M base_url=URL or OPENAI_BASE_URL, such as "
            f"http://localhost:8000/v1, or {HOSTED} to send the tables to OpenAI."
        )
    address = address.strip().rstrip("/")
    if any(mark in address for mark in "@?#"):
        raise UsageError(
            "the address must have no user, password or query, because it is stored with the run. "
            "Put the key in an environment variable."
        )
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not address.isprintable():
        raise UsageError("the address must be a URL, such as http://localhost:8000/v1.")
    return address


def _default_key_env(address: str) -> str | None:
    """OPENAI_API_KEY goes to the server that it was set for, or to this machine, and no further."""
    own = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or HOSTED
    trusted = address == own or urlsplit(address).hostname in LOOPBACK
    return "OPENAI_API_KEY" if trusted else None


@hookimpl
def tabqa_models() -> dict[str, type[Model]]:
    return {"openai": ServedModel}
