"""Lazy random orders. They use only `Random.random`, the one method that Python keeps stable."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


def shuffled(items: Sequence[T], rng: Random) -> Iterator[T]:
    """A Fisher-Yates shuffle that pays only for the items taken."""
    moved: dict[int, int] = {}
    for last in range(len(items) - 1, -1, -1):
        at = int(rng.random() * (last + 1))
        yield items[moved.get(at, at)]
        moved[at] = moved.get(last, last)


def take_turns(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    """One item from each source, then a second from each, and so on."""
    while sources:
        unfinished = []
        for source in sources:
            for item in source:
                yield item
                unfinished.append(source)
                break
        sources = unfinished
