"""Cached answers, replies or digests, in an SQLite file."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from tabqa_bench.contracts.calls import Reply
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.queries import Answer
from tabqa_bench.messages import say

KEYS_PER_LOOKUP, ROWS_PER_WRITE = 900, 300
# Faults of the surroundings. Anything else from SQLite means that the file is damaged.
_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
}
Result = TypeVar("Result")


class TimedAnswer(NamedTuple):
    """An answer, and the time that the model took over it."""

    answer: Answer
    seconds: float


class TimedReply(NamedTuple):
    """A reply, and its share of the time in which replies came."""

    reply: Reply
    seconds: float


Value = TypeVar("Value")


class Store(Generic[Value]):
    """Each row has a checksum, because SQLite does not notice a changed byte in a value."""

    def __init__(self, path: Path, kind: Any) -> None:
        """`kind` is the type `Value`, in any form that msgspec takes."""
        self.path = path
        self._decoder: msgspec.json.Decoder[Value] = msgspec.json.Decoder(kind)
        self._database: sqlite3.Connection | None = None
        self._stays_open = False

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Value]:
        """The values that are stored, and whole, for these keys."""

        def read(database: sqlite3.Connection) -> dict[bytes, Value]:
            found = {}
            for start in range(0, len(keys), KEYS_PER_LOOKUP):
                some = keys[start : start + KEYS_PER_LOOKUP]
                marks = ",".join("?" * len(some))
                for key, value, checksum in database.execute(
                    f"SELECT key, value, checksum FROM stored WHERE key IN ({marks})", some
                ):
                    if isinstance(value, bytes) and zlib.crc32(key + value) == checksum:
                        found[key] = self._decoder.decode(value)
            return found

        return self._use(read) if self.path.exists() else {}

    def put(self, values: Iterable[tuple[bytes, Value]]) -> None:
        """Commit these, all or none."""
        encoded = ((key, msgspec.json.encode(value)) for key, value in values)
        rows = [(key, value, zlib.crc32(key + value)) for key, value in encoded]

        def write(database: sqlite3.Connection) -> None:
            # Many rows a statement, since each statement has to win the interpreter's lock back.
            for start in range(0, len(rows), ROWS_PER_WRITE):
                some = rows[start : start + ROWS_PER_WRITE]
                marks = ",".join(["(?,?,?)"] * len(some))
                database.execute(f"REPLACE INTO stored VALUES {marks}", list(chain(*some)))

        if rows:
            self._use(write)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For many small commits or lookups, by one thread at a time."""
        self._stays_open = True
        try:
            yield
        finally:
            self._stays_open = False
            self._close()

    def stored_keys(self) -> list[bytes]:
        if not self.path.exists():
            return []
        return self._use(lambda db: [key for (key,) in db.execute("SELECT key FROM stored")])

    def count(self) -> int:
        """How many values are stored."""
        if not self.path.exists():
            return 0
        return int(self._use(lambda db: db.execute("SELECT count(*) FROM stored").fetchone()[0]))

    def clear(self) -> None:
        """Forget every value."""
        self._close()
        for path in (self.path.with_name(f"{self.path.name}-journal"), self.path):
            path.unlink(missing_ok=True)

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self.path, timeout=120, check_same_thread=False)
            # The journal covers a killed process, and the checksums cover a power cut.
            self._database.execute("PRAGMA synchronous = OFF")
            if self._stays_open:
                self._database.execute("PRAGMA journal_mode = PERSIST")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS stored "
                "(key BLOB PRIMARY KEY, value BLOB, checksum INTEGER) WITHOUT ROWID"
            )
        return self._database

    def _close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _use(self, action: Callable[[sqlite3.Connection], Result], retry: bool = True) -> Result:
        was_open = self._database is not None
        try:
            try:
                with self._open() as database:
                    return action(database)
            finally:
                if not self._stays_open:
                    self._close()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if was_open:  # another run may have replaced the file since, with a sound one
                self._close()
                return self._use(action, retry)
            read_only = self.path.exists() and not os.access(self.path, os.W_OK)
            if (
                read_only
                or not retry
                or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE
            ):
                raise TabqaError(
                    f"Cannot use the cache file {self.path}: {error}. Free some disk space, "
                    "or set TABQA_CACHE to another folder."
                ) from error
        say(f"The cache file {self.path} was damaged; what it held will be computed again.")
        self.clear()
        return self._use(action, retry=False)
