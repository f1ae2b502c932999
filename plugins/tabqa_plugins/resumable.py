"""Training steps that carry on after an interruption as if there had been none."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import torch

from tabqa_bench import Context

SAVE_EVERY_SECONDS = 30.0
QUICK_SAVE_SECONDS = 0.5
"""A save that takes longer comes that much less often, so saving is under 2% of the time."""
ASSUMED_BYTES_A_SECOND = 200e6
"""Until the first save has been timed."""


class Stateful(Protocol):
    """A module, optimiser, schedule or loss scaler."""

    def state_dict(self) -> Mapping[str, Any]: ...
    def load_state_dict(self, state: Any, /) -> object: ...


def resumable_steps(total: int, context: Context, parts: Mapping[str, Stateful]) -> Iterator[int]:
    """Yield the steps still to do, restoring `parts` first and saving them now and then.

    Torch is seeded afresh for each step, so no random state needs saving. The caller's data
    order must likewise follow from the seed and the step.
    """
    first = _restore(context.scratch, parts)
    saved_at = time.monotonic()
    save_seconds: float | None = None
    for step in range(first, total):
        now = time.monotonic()
        # An optimiser's state has its size only after a step.
        if step > first and now - saved_at > SAVE_EVERY_SECONDS:
            if save_seconds is None:
                save_seconds = _size(_states(parts)) / ASSUMED_BYTES_A_SECOND
            if now - saved_at > SAVE_EVERY_SECONDS * save_seconds / QUICK_SAVE_SECONDS:
                _save(context.scratch, parts, step)
                saved_at = time.monotonic()
                save_seconds = saved_at - now
        # The CPU generator keeps 32 bits of its seed.
        torch.manual_seed((context.seed * 1_000_003 + step) % 2**32)
        yield step


def _states(parts: Mapping[str, Stateful]) -> dict[str, Mapping[str, Any]]:
    return {name: part.state_dict() for name, part in parts.items()}


def _size(state: object) -> int:
    """The bytes of the tensors in nested mappings."""
    if isinstance(state, Mapping):
        return sum(map(_size, state.values()))
    return state.nbytes if isinstance(state, torch.Tensor) else 0


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _save(folder: Path, parts: Mapping[str, Stateful], step: int) -> None:
    for unfinished in folder.glob("*.draft"):
        unfinished.unlink()
    earlier = list(folder.glob("*.state"))
    draft = folder / f"{uuid4()}.draft"
    # Given a file object, torch reports a full disk as the OSError that it is.
    with draft.open("wb") as file:
        torch.save((step, _states(parts)), file)
    # Named for its content, because torch.load does not notice flipped bits.
    saved = draft.replace(folder / f"{_digest(draft)}.state")
    for path in set(earlier) - {saved}:
        path.unlink()


def _restore(folder: Path, parts: Mapping[str, Stateful]) -> int:
    for path in folder.glob("*.state"):
        if _digest(path) == path.stem:
            step, states = torch.load(path, map_location="cpu", weights_only=True)
            for name, part in parts.items():
                part.load_state_dict(states[name])
            return int(step)
    return 0
