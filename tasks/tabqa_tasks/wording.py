"""Phrases for notes and errors, which stay short however much there is to report."""

from collections.abc import Collection
from itertools import islice

from tabqa_bench import printable


def quoted(text: str) -> str:
    """The user's text, on one line and cut short."""
    return f"'{printable(text if len(text) <= 50 else text[:47] + '...')}'"


def some(phrases: Collection[str], most: int = 3) -> str:
    """The first few phrases, and the number of the others."""
    rest = f" and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return ", ".join(islice(phrases, most)) + rest


def named(texts: Collection[str], most: int = 3) -> str:
    """The first few of the user's texts, and the number of the others."""
    return some([quoted(text) for text in texts], most)


def counted(number: int, one: str, many: str = "") -> str:
    """A number with its noun."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
