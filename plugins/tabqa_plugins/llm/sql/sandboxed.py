"""The program that runs one query: JSON in, JSON out. It imports only the standard library."""

import faulthandler
import json
import re
import sqlite3
import sys
from decimal import Decimal
from functools import lru_cache

SPARE_BYTES = 200_000_000
LONGEST_VALUE = 10_000_000
MOST_VALUES, MOST_CHARACTERS = 1000, 100_000
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--.*|"(?P<name>(?:[^"]|"")*)\"""")


def _load(columns: list[str], rows: list[list[object]]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.text_factory = lambda raw: raw.decode(errors="replace")
    database.execute("PRAGMA temp_store = MEMORY")
    database.create_collation("readable", _compare)
    database.execute(f"CREATE TABLE t ({', '.join(f'{c} COLLATE readable' for c in columns)})")
    if rows:
        database.executemany(f"INSERT INTO t VALUES ({','.join('?' * len(rows[0]))})", rows)
        database.commit()
    ((pages,),) = database.execute("PRAGMA page_count")
    ((page_size,),) = database.execute("PRAGMA page_size")
    database.execute(f"PRAGMA hard_heap_limit = {2 * pages * page_size + SPARE_BYTES}")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    database.set_authorizer(_only_reading)
    return database


def _compare(first: str, second: str) -> int:
    """Without case, and with "9 km" before "10 km"."""
    one, other = _sort_key(first), _sort_key(second)
    if one == other:
        return 0
    return -1 if one < other else 1


@lru_cache(maxsize=1 << 10)
def _sort_key(text: str) -> tuple[list[object], str]:
    folded = text.casefold()
    parts = re.split(r"((?:^[-−])?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)", folded[:200])
    numbers = (float(part.replace(",", "").replace("−", "-")) for part in parts[1::2])
    return [*zip(parts[::2], [*numbers, float("-inf")], strict=True)], folded


def _only_reading(action: int, _table: object, function: str | None, *_: object) -> int:
    if action == sqlite3.SQLITE_FUNCTION:
        allowed = function not in ("load_extension", "fts3_tokenizer")
    else:
        allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _values(database: sqlite3.Connection, statement: str) -> list[str]:
    values: list[str] = []
    characters = 0
    for row in database.execute(_first_statement(statement)):
        for text in filter(None, map(_text, row)):
            values.append(text)
            characters += len(text)
        if len(values) > MOST_VALUES or characters > MOST_CHARACTERS:
            raise ValueError("its result is too large to be an answer")
    if not values:
        raise ValueError("its result is empty")
    return values


def _first_statement(text: str) -> str:
    """A model often goes on after the semicolon."""
    starts = (text[: mark.end()] for mark in re.finditer(";", text))
    return next(filter(sqlite3.complete_statement, starts), text)


def _with_strict_names(statement: str, rows: list[list[object]]) -> str:
    """SQLite takes a misspelt "column" for text. That stays so only for a cell or a pattern."""
    cells = {str(value).casefold() for row in rows for value in row}

    def strict(quoted: re.Match[str]) -> str:
        if quoted["name"] is None:
            return quoted[0]
        name = quoted["name"].replace('""', '"')
        if not name or "%" in name or name.casefold() in cells:
            return quoted[0]
        return "`" + name.replace("`", "``") + "`"

    return _QUOTED.sub(strict, statement)


def _text(value: object) -> str:
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f")  # without the noise of binary fractions
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else str(value)


def main() -> None:
    job = json.load(sys.stdin.buffer)
    database = _load(job["columns"], job["rows"])
    # Unlike a progress handler, this also ends one long step, such as a slow LIKE.
    faulthandler.dump_traceback_later(job["seconds"], exit=True)
    try:
        statement = _with_strict_names(job["statement"], job["rows"])
        json.dump({"values": _values(database, statement)}, sys.stdout)
    except MemoryError:
        json.dump({"error": "it needs too much memory"}, sys.stdout)
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        json.dump({"error": str(error)[:300]}, sys.stdout)


if __name__ == "__main__":
    main()
