"""The cache's layout: a folder for each model key, with its entries. Only `clear` deletes work.

An entry's name is the key of its seed and training, the time of the command that began it, and
the id of the weights.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import platformdirs
from filelock import FileLock, Timeout

from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.generated import RememberedDigest
from tabqa_bench.cache.stores import Store

KEY_LENGTH = 32
_LABEL = "tabqa-model.txt"


def cache_root() -> Path:
    """`TABQA_CACHE`, or the platform's cache folder."""
    chosen = os.environ.get("TABQA_CACHE") or platformdirs.user_cache_dir("tabqa-bench")
    return Path(chosen).expanduser().absolute()


@dataclass(frozen=True)
class ModelFolder:
    """All the work under one model key."""

    path: Path

    @property
    def model(self) -> str:
        """The name of the model whose work this is."""
        return (self.path / _LABEL).read_text("utf-8", errors="replace")

    @property
    def examples_digests(self) -> Store[RememberedDigest]:
        """By `training_key`."""
        return Store(self.path / "examples.sqlite", RememberedDigest)

    def entries(self, variant_key: str = "*") -> list[CacheEntry]:
        """Of one variant, the newest first."""
        return list(map(CacheEntry, sorted(self.path.glob(f"{variant_key}-*/"), reverse=True)))

    def size(self) -> int:
        """Bytes on disk."""
        return sum(path.lstat().st_size for path in self.path.rglob("*") if path.is_file())

    def guard(self) -> FileLock:
        """Held for a moment, to choose an entry or to clear them all."""
        return FileLock(self.path.with_suffix(".lock"))

    @contextmanager
    def in_use(self, model: str) -> Iterator[None]:
        """Make the folder, and keep it from being cleared. Any number of runs may do so at once."""
        mark = FileLock(self.path / f"{uuid4().hex}.in-use")
        with self.guard():
            self.path.mkdir(exist_ok=True)
            (self.path / _LABEL).write_text(model, "utf-8", errors="replace")
            mark.acquire()
        try:
            yield
        finally:
            mark.release()
            Path(mark.lock_file).unlink(missing_ok=True)

    def clear(self) -> bool:
        """Delete the work, unless a run is using it."""
        with self.guard():
            for mark in self.path.glob("*.in-use"):
                try:
                    with FileLock(mark, timeout=0):
                        mark.unlink()  # a killed run's
                except Timeout:
                    return False
            for entry in self.entries():
                entry.remove()
            self.examples_digests.clear()
            (self.path / _LABEL).unlink(missing_ok=True)
            CacheEntry(self.path).remove()  # release 0.1 kept its work in the folder itself
        return True


def model_folder(root: Path, key: str) -> ModelFolder:
    """Nothing is written yet."""
    return ModelFolder(root / "models" / key[:KEY_LENGTH])


def model_folders(root: Path) -> list[ModelFolder]:
    """Every one that we wrote under `root`."""
    paths = (label.parent for label in sorted(root.glob(f"models/*/{_LABEL}")))
    return [ModelFolder(p) for p in paths if re.fullmatch(f"[0-9a-f]{{{KEY_LENGTH}}}", p.name)]
