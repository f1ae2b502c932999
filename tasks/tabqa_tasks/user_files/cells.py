"""The text of a cell: cleaning it, and reading marks."""

import html
import re
import unicodedata
from functools import lru_cache

from tabqa_bench import Cell, cell_text

_MARKS: dict[str | float, bool] = {
    **dict.fromkeys((1, "yes", "y", "true", "t", "x", "+", "✓", "✔", "present"), True),
    **dict.fromkeys((0, "no", "n", "false", "f", "", "-", "–", "—", "✗", "absent"), False),
}
_STATED = {
    **dict.fromkeys(("present", "positive", "pos", "affirmed", "observed"), True),
    **dict.fromkeys(("absent", "negative", "neg", "negated", "excluded", "denied", "not"), False),
    **dict.fromkeys(("not present", "not observed", "ruled out"), False),
}
# A terminal's colours, controls that are not white space, and characters of no width.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u2069\ufe0f\ufeff\ud800-\udfff]"
)
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {ord("’"): ord("'")}


def plain(text: str) -> str:
    """With one spelling for each character, and no invisible ones."""
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text).translate(_TO_ASCII))


@lru_cache(maxsize=1 << 16)
def clean(cell: Cell) -> str:
    """A cell on one line, with single spaces in place of underscores and any other spacing."""
    return " ".join(plain(cell_text(cell)).replace("_", " ").split())


def folded(cell: Cell) -> str:
    """A cell as it is compared with a known word."""
    return clean(cell).lower()


@lru_cache(maxsize=1 << 10)
def mark(cell: Cell) -> bool | None:
    """Whether a cell says yes or no, if it says either."""
    text = folded(cell).removesuffix(".")
    try:
        return _MARKS.get(text if text in _MARKS else float(text.replace(",", ".")))
    except ValueError:
        return None


@lru_cache(maxsize=1 << 10)
def stated(cell: Cell) -> bool | None:
    """Whether a cell says present or absent, in a word that means the same under any heading."""
    return _STATED.get(folded(cell).partition(" (")[0])
