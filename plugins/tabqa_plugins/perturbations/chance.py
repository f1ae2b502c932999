"""Random choices that use only `random()`, which Python keeps the same in every version."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

Thing = TypeVar("Thing")


def pick(choices: Sequence[Thing], rng: Random) -> Thing:
    return choices[int(rng.random() * len(choices))]


def shuffled(things: Sequence[Thing], rng: Random) -> tuple[Thing, ...]:
    return tuple(sorted(things, key=lambda _: rng.random()))
