"""A cache entry: the checkpoint and the answers of one model with one seed and training."""

import hashlib
import io
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock, Timeout

from tabqa_bench.cache.provenance import Provenance, add_provenance, read_provenance
from tabqa_bench.cache.stores import Store, TimedAnswer, TimedReply
from tabqa_bench.contracts.queries import Answer, bare_answer
from tabqa_bench.messages import say

_LEFT_OUT = ".tabqa-left-out.json"
_StoredAnswer = tuple[Answer | str | None, float]
"""A bare answer is stored as its text, which takes a quarter of the room."""


@dataclass(frozen=True)
class CacheEntry:
    """One folder of work, all done with the same code and weights."""

    folder: Path
    earlier: tuple["CacheEntry", ...] = ()
    """Other entries whose answers count too, the newest first."""
    shared_scratch: Path | None = None
    """On a worker that sees the caller's disk, so that a fit outlives the worker."""

    @property
    def answers(self) -> Store[_StoredAnswer]:
        return Store(self.folder / "answers.sqlite", _StoredAnswer)

    @property
    def replies(self) -> Store[TimedReply]:
        """Only a back end's entry has any."""
        return Store(self.folder / "replies.sqlite", TimedReply)

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def draft(self) -> Path:
        """Where `fit` writes. It becomes the checkpoint by rename."""
        return self.folder / "draft"

    @property
    def scratch(self) -> Path:
        return self.shared_scratch or self.folder / "scratch"

    @property
    def _manifest(self) -> Path:
        return self.folder / "checkpoint.json"

    def known_answers(self, keys: Sequence[bytes]) -> dict[bytes, TimedAnswer]:
        """The newest stored answer for each of the keys that has one."""
        found = self.answers.get(keys)
        for entry in self.earlier:
            found |= entry.answers.get([key for key in keys if key not in found])
        return {
            key: TimedAnswer(answer if isinstance(answer, Answer) else bare_answer(answer), seconds)
            for key, (answer, seconds) in found.items()
        }

    def add_answers(self, answers: Mapping[bytes, TimedAnswer]) -> None:
        """Errors are never stored."""
        self.answers.put(
            (key, (answer.text if answer is bare_answer(answer.text) else answer, seconds))
            for key, (answer, seconds) in answers.items()
            if answer.error is None
        )

    def provenance(self) -> Provenance | None:
        """Where and how the work in this folder was done."""
        return read_provenance(self.folder / "provenance")

    def note(self, provenance: Provenance) -> None:
        """Add to the provenance. Call it before storing the work that it describes."""
        add_provenance(self.folder / "provenance", provenance)

    @contextmanager
    def training_lock(self) -> Iterator[None]:
        """Of two runs, one trains and one waits."""
        # One object for each path, so that it is re-entrant.
        lock = FileLock(self.folder / "training.lock", is_singleton=True, thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say("Waiting for another run that is training the same model.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def train_seconds(self) -> float | None:
        """How long the checkpoint took to train, or `None` if there is none."""
        try:
            seconds = float(json.loads(self._manifest.read_bytes())["seconds"])
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return seconds if self.checkpoint.is_dir() else None

    def note_left_out(self, count: int, why: str) -> None:
        """Of a fit's examples. It goes into the draft, and so wherever the checkpoint goes."""
        (self.draft / _LEFT_OUT).write_text(json.dumps([int(count), str(why)]))

    def left_out(self) -> tuple[int, str]:
        """How many examples the checkpoint was not trained on, and why."""
        try:
            count, why = json.loads((self.checkpoint / _LEFT_OUT).read_bytes())
            return int(count), str(why)
        except (OSError, ValueError, TypeError):
            return 0, ""

    def drop_if_damaged(self) -> bool:
        """Forget a checkpoint that is not intact, and say whether it was so."""
        if self._checkpoint_is_intact():
            return False
        with self.training_lock():
            # Another run may have been in the middle of training it again.
            if not self._checkpoint_is_intact():
                self._drop_checkpoint()
        return True

    def begin_checkpoint(self) -> None:
        """Make an empty draft. A damaged checkpoint's answers go, as new weights may differ."""
        self._drop_checkpoint()
        self.answers.clear()
        _remove_folder(self.draft)
        self.draft.mkdir(parents=True)
        self.scratch.mkdir(exist_ok=True)

    def commit_checkpoint(self, seconds: float) -> None:
        """Make the draft the checkpoint."""
        paths = filter(Path.is_file, self.draft.rglob("*"))
        files = {path.relative_to(self.draft).as_posix(): _digest(path) for path in paths}
        self._manifest.write_text(json.dumps({"seconds": seconds, "files": files}))
        self.draft.rename(self.checkpoint)
        # A shared one is the caller's to remove, once the checkpoint has reached it.
        _remove_folder(self.folder / "scratch")

    def pack_checkpoint(self) -> bytes:
        """The checkpoint as an archive, to send to another machine."""
        archive = io.BytesIO()
        with ZipFile(archive, "w", strict_timestamps=False) as file:
            for path in self.checkpoint.rglob("*"):
                file.write(path, path.relative_to(self.checkpoint))
        return archive.getvalue()

    def unpack_checkpoint(self, archive: bytes, seconds: float) -> None:
        """Store a checkpoint that was trained on another machine."""
        self.begin_checkpoint()
        with ZipFile(io.BytesIO(archive)) as file:
            file.extractall(self.draft)
        self.commit_checkpoint(seconds)

    def holds_work(self) -> bool:
        """Whether there are answers, replies, or a whole or half-done fit."""
        paths = self.answers.path, self.replies.path, self.checkpoint
        return any(map(Path.exists, paths)) or any(self.scratch.glob("*"))

    def remove(self) -> None:
        """Delete the stored work, and nothing that somebody else put here."""
        self._drop_checkpoint()
        self.answers.clear()
        self.replies.clear()
        for folder in (self.draft, self.scratch, self.folder / "provenance"):
            _remove_folder(folder)
        for name in ("training.lock", "provenance.json"):
            (self.folder / name).unlink(missing_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _checkpoint_is_intact(self) -> bool:
        """Whether every file still is as `fit` left it."""
        try:
            files = json.loads(self._manifest.read_bytes())["files"]
            return all(_digest(self.checkpoint / name) == digest for name, digest in files.items())
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return False

    def _drop_checkpoint(self) -> None:
        self._manifest.unlink(missing_ok=True)
        _remove_folder(self.checkpoint)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove_folder(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
