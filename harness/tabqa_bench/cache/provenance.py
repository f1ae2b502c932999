"""What is known about cached work only once it has been done: where, and with which code."""

from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

import msgspec

from tabqa_bench.cache.dependencies import Dependency
from tabqa_bench.cache.keys import fingerprint


class Provenance(msgspec.Struct, frozen=True):
    """Work may be spread over runs and machines, so each field is a set."""

    devices: frozenset[str] = frozenset()
    processors: frozenset[str] = frozenset()
    dependencies: frozenset[Dependency] = frozenset()


def merged(provenances: Iterable[Provenance | None]) -> Provenance:
    """All that any of them says."""
    parts = list(filter(None, provenances))
    return Provenance(
        frozenset(device for part in parts for device in part.devices),
        frozenset(processor for part in parts for processor in part.processors),
        frozenset(dependency for part in parts for dependency in part.dependencies),
    )


def read_provenance(folder: Path) -> Provenance | None:
    """`None` if nothing is written there, or any of it is damaged."""
    try:
        texts = [path.read_bytes() for path in folder.glob("*.json")]
        return merged(msgspec.json.decode(t, type=Provenance) for t in texts) if texts else None
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def add_provenance(folder: Path, provenance: Provenance) -> None:
    """In a file of its own, so that two runs cannot write over each other's."""
    text = msgspec.json.encode(provenance, order="sorted")
    path = folder / f"{fingerprint(text)[:16]}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid4()}.tmp"
        draft.write_bytes(text)
        draft.replace(path)
