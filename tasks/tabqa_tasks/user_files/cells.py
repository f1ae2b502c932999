"""The text of a cell: cleaning it, and reading marks and placeholders."""

import re
import unicodedata

from tabqa_bench import Cell, cell_text

_MARKS: dict[str | float, bool] = {
    **dict.fromkeys((1, "yes", "y", "true", "t", "x", "+", "✓", "✔", "present"), True),
    **dict.fromkeys((0, "no", "n", "false", "f", "", "-", "–", "—", "✗", "absent"), False),
}
_STATED = {
    **dict.fromkeys(("present", "positive", "pos", "affirmed", "observed"), True),
    **dict.fromkeys(("absent", "negative", "neg", "negated", "excluded", "denied", "not"), False),
    **dict.fromkeys(("not present", "not observed"), False),
}
_PLACEHOLDERS = frozenset(
    {"", "-", "–", "—", "?", "0", "no", "none", "(none)", "nil", "null", "nan", "na", "n/a", "#n/a"}
    | {"n.a", "unknown", "not applicable"}
)

# Controls that are not white space, zero-width spaces, soft hyphens, marks of direction, BOMs.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ufe0f\ufeff\ud800-\udfff]"
)
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_LIST_MARKER = re.compile(r"^(?:[-–—]+(?: |$)|·+ ?|\* |\d{1,2}[.)] |and )", re.IGNORECASE)


def clean(cell: Cell) -> str:
    """A cell on one line, with single spaces in place of underscores and any other spacing."""
    text = cell_text(cell).replace("_", " ")
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize(
            "NFC", _INVISIBLE.sub("", text).translate(_FULL_WIDTH_TO_ASCII)
        )
    return " ".join(text.split())


def folded(cell: Cell) -> str:
    """A cell as it is compared with a known word."""
    return clean(cell).lower()


def mark(cell: Cell) -> bool | None:
    """Whether a cell of a 0/1 matrix says present or absent, if it says either."""
    text = folded(cell)
    try:
        return _MARKS.get(text if text in _MARKS else float(text.replace(",", ".")))
    except ValueError:
        return None


def stated_presence(cell: Cell) -> bool | None:
    """Whether a cell says present or absent in a word that means the same under any heading."""
    return _STATED.get(folded(cell).partition(" (")[0])


def item(text: str) -> str:
    """An item of a list without its marker and quotes, or nothing for one such as "none"."""
    bare = _LIST_MARKER.sub("", " ".join(text.split())).strip(" ,").removesuffix(".")
    if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "'\"":
        bare = bare[1:-1]
    return "" if bare.lower() in _PLACEHOLDERS else bare.strip()


def finding(text: str) -> str:
    """The one spelling of a finding."""
    return item(folded(text))
