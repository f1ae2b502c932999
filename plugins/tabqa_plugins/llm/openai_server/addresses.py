"""Where the tables and the key may go."""

import os
from urllib.parse import urlsplit

from tabqa_bench import UsageError

HOSTED = "https://api.openai.com/v1"
REAL_KEY_LENGTH = 12
"""Shorter keys are placeholders, such as "EMPTY" or "x", that an honest answer may contain."""


class Key:
    """The key in an environment variable, if there is one."""

    def __init__(self, variable: str | None) -> None:
        self.variable = variable
        self.text = os.environ.get(variable, "").strip() if variable else ""

    def blanked(self, text: str, shortest: int = REAL_KEY_LENGTH) -> str:
        """The text without the key, unless the key is shorter than `shortest`."""
        return text.replace(self.text, "[key]") if len(self.text) >= shortest else text


def checked_address(address: str | None) -> str:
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


def default_key_env(address: str) -> str | None:
    """OPENAI_API_KEY goes to the server that it was set for, or to this machine, and no further."""
    own = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or HOSTED
    trusted = address == own or is_loopback(address)
    return "OPENAI_API_KEY" if trusted else None


def proxy_for(address: str) -> str | None:
    """The environment's, but never for a server on this machine."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(address), getproxies()
    if is_loopback(address) or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def is_loopback(address: str) -> bool:
    return urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
