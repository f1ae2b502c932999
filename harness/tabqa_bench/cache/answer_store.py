"""One model's cached answers, in an SQLite file."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.jsonl import strict_dumps
from tabqa_bench.contracts.queries import Answer
from tabqa_bench.messages import say

KEYS_PER_LOOKUP = 900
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


class AnswerStore:
    """Each row has a checksum, because SQLite does not notice a changed byte in a value."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, keys: Sequence[bytes]) -> dict[bytes, TimedAnswer]:
        """The answers that are stored, and whole, for these keys."""

        def read(database: sqlite3.Connection) -> dict[bytes, TimedAnswer]:
            found = {}
            for start in range(0, len(keys), KEYS_PER_LOOKUP):
                some = keys[start : start + KEYS_PER_LOOKUP]
                marks = ",".join("?" * len(some))
                for key, value, checksum in database.execute(
                    f"SELECT key, value, checksum FROM answers WHERE key IN ({marks})", some
                ):
                    if isinstance(value, bytes) and zlib.crc32(key + value) == checksum:
                        found[key] = _decode(value)
            return found

        return self._use(read) if self.path.exists() else {}

    def put(self, answers: Iterable[tuple[bytes, TimedAnswer]]) -> None:
        """Commit these answers, all or none. Errors are never stored."""
        rows = []
        for key, (answer, seconds) in answers:
            if answer.error is None:
                parts = (seconds, answer.text, answer.raw, answer.reason, answer.usage)
                value = strict_dumps(parts).encode()
                rows.append((key, value, zlib.crc32(key + value)))
        if rows:
            self._use(lambda db: db.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows))

    def count(self) -> int:
        """How many answers are stored."""
        if not self.path.exists():
            return 0
        return int(self._use(lambda db: db.execute("SELECT count(*) FROM answers").fetchone()[0]))

    def clear(self) -> None:
        """Forget every answer."""
        for path in (self.path.with_name(f"{self.path.name}-journal"), self.path):
            path.unlink(missing_ok=True)

    def _use(self, action: Callable[[sqlite3.Connection], Result], retry: bool = True) -> Result:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                # The journal covers a killed process, and the checksums cover a power cut.
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS answers "
                    "(key BLOB PRIMARY KEY, value BLOB, checksum INTEGER) WITHOUT ROWID"
                )
                return action(database)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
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
        say(f"The cache file {self.path} was damaged; its answers will be computed again.")
        self.clear()
        return self._use(action, retry=False)


@lru_cache(maxsize=4096)
def _decode(value: bytes) -> TimedAnswer:
    seconds, text, raw, reason, usage = json.loads(value)
    return TimedAnswer(Answer(text, raw, reason, None, usage), seconds)
