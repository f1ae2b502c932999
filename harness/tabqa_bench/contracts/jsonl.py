"""JSON Lines: tolerant of how editors save a file, strict about what is written."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from tabqa_bench.contracts.errors import UsageError

LONGEST_LINE = 100_000_000
"""In characters."""
WRITE_BUFFER = 1 << 18

# ASCII escapes keep U+2028 and its kin, at which some readers cut lines, out of the file.
strict_dumps = json.JSONEncoder(allow_nan=False, separators=(",", ":"), check_circular=False).encode
_decode = msgspec.json.Decoder().decode
_decode_keys: Callable[[str], dict[str, Any]] = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_jsonl(
    path: str | Path,
    encoding: str = "utf-8-sig",
    longest_line: int = LONGEST_LINE,
    unparsed: str = "",
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object. A byte-order mark, CRLF and blank lines are fine.

    The value of the field `unparsed` may be left as bytes of JSON, which saves time if it is large
    and many lines repeat it.
    """
    try:
        with Path(path).open(encoding=encoding) as file:
            lines = iter(partial(file.readline, longest_line + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > longest_line and not line.endswith("\n"):
                    raise UsageError(
                        f"{path}, line {number}: a line may have {longest_line:,} characters "
                        "at most. Write one object per line."
                    )
                if line.isspace():
                    continue
                try:
                    record = _parsed(line, unparsed)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", error)
                    if line.strip() in ("[", "{"):
                        cause = "this looks like one JSON document; write one object per line"
                    raise UsageError(f"{path}, line {number}: not valid JSON ({cause}).") from error
                if not isinstance(record, dict):
                    raise UsageError(f"{path}, line {number}: expected one JSON object per line.")
                yield number, record
    except UnicodeError as error:
        name = encoding.removesuffix("-sig").upper()
        raise UsageError(f"{path} is not {name} text. Save it as UTF-8.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _parsed(line: str, unparsed: str) -> object:
    try:
        if not unparsed:
            return _decode(line)
        record = _decode_keys(line)
        for key, raw in record.items():
            record[key] = bytes(raw) if key == unparsed else _decode(raw)
        return record
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(line)  # slower, but takes the NaN that Python and pandas write


class JsonlWriter:
    """Writes strict JSON, with the same bytes on every platform."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._encode = msgspec.json.Encoder().encode

    def write(self, record: object) -> None:
        # msgspec is much faster, but cannot escape what is not ASCII.
        try:
            line = self._encode(record)
        except (UnicodeEncodeError, TypeError):
            line = None
        if line is None or not line.isascii():
            line = strict_dumps(record).encode()
        self._file.write(line + b"\n")

    def write_all(self, records: Iterable[object]) -> None:
        for record in records:
            self.write(record)


@contextmanager
def jsonl_writer(path: Path) -> Iterator[JsonlWriter]:
    with path.open("wb", buffering=WRITE_BUFFER) as file:
        yield JsonlWriter(file)
