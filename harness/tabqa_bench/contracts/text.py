"""Comparing and hashing text, and showing text that came from outside."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_SPACE_AT_PUNCTUATION = re.compile(r" (?=\W)|(?<=\W) ")
_QUOTE_PAIRS = frozenset({'""', "''", "``", "«»"})
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼ´", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑‒–—―−﹘", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
# Unicode's compatibility form alone would turn 10² into 102, and 1½ into 11/2.
_BESIDE_A_DIGIT = {
    re.compile("(?<=[0-9])(?=[⁺⁻⁰¹²³⁴-⁹])"): "^",
    re.compile("(?<=[0-9])(?=[₀-₉])"): "_",
    re.compile("(?<=[0-9])(?=[¼-¾⅐-⅞])"): " ",
}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@lru_cache(maxsize=1 << 16)
def normalize(text: str) -> str:
    """Drop what exact match ignores: case, typography, spacing, outer quotes, a final stop."""
    folded = unicodedata.normalize("NFKC", plain_typography(text).casefold())
    bare = _SPACE_AT_PUNCTUATION.sub("", " ".join(folded.split())).removesuffix(".")
    while len(bare) > 1 and bare[0] + bare[-1] in _QUOTE_PAIRS:
        bare = bare[1:-1].removesuffix(".")
    return bare


def plain_typography(text: str) -> str:
    """One kind of quote, of dash and of each letter, and no invisible characters."""
    if text.isascii():
        return text
    for place, mark in _BESIDE_A_DIGIT.items():
        text = place.sub(mark, text)
    compatible = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY))
    return compatible.replace("−", "-").replace("⁄", "/")


def texts_of(given: str | Iterable[str]) -> tuple[str, ...]:
    """One text or several, as a tuple. Bare text would otherwise be taken letter by letter."""
    return (given,) if isinstance(given, str) else tuple(given)


def short_hash(text: str) -> str:
    """Twelve hex digits, for ids and for orders that look random but never change."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).hexdigest()


def storable(text: str | None) -> str | None:
    """Plain text: half of a surrogate pair has no UTF-8 form."""
    if text is None or (type(text) is str and text.isascii()):
        return text
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot move a cursor or start a line."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
