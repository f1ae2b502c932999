"""Reading what a server sends back. Nothing in it is taken on trust."""

import json
import re
from typing import Any, Literal

from tabqa_bench import Ending, Reply

Kind = Literal["passing", "rate limit", "lasting"]
# Failures that OpenRouter and DeepSeek report inside HTTP 200, and vLLM when it stops a request.
_FAILED_ENDINGS = ("error", "insufficient_system_resource", "abort")
_ENDINGS: dict[str, Ending] = {
    "length": "cut off",
    "model_length": "cut off",
    "content_filter": "refused",
    "refusal": "refused",
}


class ServerError(Exception):
    """A call that got no reply."""

    def __init__(
        self, what: str, detail: object = "", kind: Kind = "lasting", status: int | None = None
    ) -> None:
        super().__init__(what)
        self.what, self.detail, self.kind, self.status = what, str(detail or ""), kind, status
        self.retry_after: float | None = None


def read_response(status: int, content: bytes) -> Reply:
    """Raises `ServerError` for anything but a chat completion."""
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = content.decode(errors="replace")
    if status != 200:
        raise _http_error(status, body)
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            raise _providers_error(error)
        case {"choices": [{"finish_reason": ending}, *_]} if ending in _FAILED_ENDINGS:
            raise _providers_error(ending)
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            return _reply(message, choice.get("finish_reason"), body.get("usage"))
    raise _malformed()


def _reply(message: dict[str, Any], finish: object, usage: object) -> Reply:
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    text = (_as_reasoning(reasoning) if reasoning else "") + _text_of(message.get("content"))
    ending = _ENDINGS.get(str(finish), "finished")
    if refusal := message.get("refusal") or _refusal_among(message.get("content")):
        text, ending = f"{text}{refusal}", "refused"
    counts = usage if isinstance(usage, dict) else {}
    prompt, completion = (counts.get(name) for name in ("prompt_tokens", "completion_tokens"))
    return Reply(text, ending, _count(prompt), _count(completion))


def _text_of(content: object) -> str:
    match content:
        case None:
            return ""
        case str():
            return content
        case list():
            return "".join(map(_text_of, content))
        case {"type": "thinking" | "reasoning" as kind, **rest}:
            return _as_reasoning(rest.get(kind) or rest.get("text"))
        case {"text": str(text)}:
            return text
        case {"type": str()}:  # an image, a reference or a refusal
            return ""
    raise _malformed()


def _as_reasoning(content: object) -> str:
    return f"<think>{_text_of(content)}</think>"


def _refusal_among(content: object) -> object:
    parts = (part for part in content if isinstance(part, dict)) if type(content) is list else ()
    return next((part["refusal"] for part in parts if part.get("refusal")), None)


def _count(given: object) -> int | None:
    return given if type(given) is int and 0 <= given < 10**9 else None


def _malformed() -> ServerError:
    return ServerError("answered with something other than a chat completion")


def _providers_error(error: object) -> ServerError:
    code = error.get("code") if isinstance(error, dict) else None
    kind: Kind = "rate limit" if str(code) == "429" else "passing"
    return ServerError("reported a failure", _message_of(error), kind)


def _http_error(status: int, body: object) -> ServerError:
    if status == 401:  # its text often quotes part of the key
        return ServerError("refused the key (HTTP 401)", status=status)
    error = body.get("error", body) if isinstance(body, dict) else body
    kind: Kind = "passing" if status in (408, 409) or status >= 500 else "lasting"
    # OpenAI also says 429 for two things that no wait will cure.
    if status == 429 and not re.search("insufficient_quota|Request too large", str(error)):
        kind = "rate limit"
    return ServerError(f"answered HTTP {status}", _message_of(error), kind, status)


def _message_of(error: object) -> object:
    return error.get("message", error) if isinstance(error, dict) else error
