"""Pacing the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEW_OBJECTS_PER_COLLECTION = 200_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """While many questions are made, which at its usual pace it would go through again and again.

    Not while a model works, whose garbage may be large.
    """
    usual = gc.get_threshold()
    # The user has turned it off or slowed it. Or another thread has, which alone may restore it.
    if not (gc.isenabled() and 0 < usual[0] < NEW_OBJECTS_PER_COLLECTION):
        yield
        return
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION, *usual[1:])
    try:
        yield
        gc.collect(generation=1)  # once, after which they count as old
    finally:
        gc.set_threshold(*usual)
