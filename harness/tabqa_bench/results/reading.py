"""Reading stored runs."""

import json
from collections.abc import Callable, Container, Iterable, Iterator, Sized
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tabqa_bench.contracts.errors import TabqaError, UsageError, describe
from tabqa_bench.contracts.jsonl import LONGEST_LINE, read_jsonl, strict_dumps
from tabqa_bench.contracts.suites import ALL
from tabqa_bench.contracts.tables import Table
from tabqa_bench.results.migration import migrate_prediction, migrate_run
from tabqa_bench.results.records import (
    FORMAT,
    INFO_FILE,
    PREDICTIONS_FILE,
    SCORES_FILE,
    TABLES_FILE,
    Prediction,
    RunInfo,
    Tally,
)

REPORT_FOLDER = "report"
# Escapes make a stored table several times as long as the file that it was read from.
LONGEST_STORED_LINE = 10 * LONGEST_LINE
_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    msgspec.DecodeError,
)
Skimmed = TypeVar("Skimmed", bound=msgspec.Struct)


class Outline(msgspec.Struct):
    """Enough of a line of predictions to choose it by."""

    id: str
    task: str
    perturbation: str
    correct: bool


class _StoredTable(msgspec.Struct):
    digest: str


@dataclass(frozen=True)
class Run:
    """A finished run, read from its folder."""

    path: Path
    info: RunInfo
    tallies: tuple[Tally, ...]

    @property
    def has_predictions(self) -> bool:
        """False for a run that was shared as scores alone."""
        return (self.path / PREDICTIONS_FILE).is_file()

    def predictions(self, wanted: Callable[[Outline], bool] | None = None) -> Iterator[Prediction]:
        """Stream the records. Raises at the end if they do not add up to the scores.

        `wanted` sees each record's outline. Those that it declines are not parsed any further.
        """
        path = self.path / PREDICTIONS_FILE
        if not self.has_predictions:
            raise UsageError(f"{self.path} holds scores only; this needs its {PREDICTIONS_FILE}.")
        count = correct = 0
        for number, outline, line in _skimmed(path, Outline):
            count += 1
            if outline.correct:
                correct += 1
            if wanted is None or wanted(outline):
                yield self._prediction(line, number)
        if (count, correct) != (self.info.predictions, self.info.correct):
            raise TabqaError(f"{path} is damaged: it does not add up to the totals in {INFO_FILE}.")

    def tables(self, digests: Container[str] | None = None) -> dict[str, Table]:
        """Every table that the model saw, or those of `digests`, by `table_digest`."""
        path = self.path / TABLES_FILE
        tables = {}
        for number, stored, line in _skimmed(path, _StoredTable):
            if digests is not None and stored.digest not in digests:
                continue
            try:
                record = _parsed(line)
                table = Table(record["columns"], record["rows"], record.get("caption", ""))
                whole = table.digest == stored.digest
            except (*_MALFORMED, UsageError):
                whole = False
            if not whole:
                raise TabqaError(f"{path} is damaged at line {number}.")
            tables[table.digest] = table
        return tables

    def _prediction(self, line: bytes, number: int) -> Prediction:
        try:
            record = _parsed(line)
            if self.info.format == 1:
                record = migrate_prediction(record, self.tallies[0].group != ALL)
            return msgspec.convert(record, Prediction)
        except _MALFORMED as error:
            path = self.path / PREDICTIONS_FILE
            raise TabqaError(f"{path} is damaged at line {number}: {error}.") from error


def read_run(path: str | Path) -> Run:
    """Read a run's folder. Anything but a whole, finished run is an error with the path."""
    path = Path(path)
    if not (path / INFO_FILE).is_file():
        raise UsageError(f"{path} is not a run: it has no {INFO_FILE}.")
    try:
        stored = json.loads((path / INFO_FILE).read_bytes())
        strict_dumps(stored)  # refuses NaN, wherever it is
        if stored["format"] > FORMAT:
            raise TabqaError(
                f"{path} has results format {stored['format']}, and this release reads up to "
                f"format {FORMAT}. Upgrade tabqa-bench."
            )
        if stored["finished"] is not True:
            raise TabqaError(f"{path} is unfinished. Run its command again to finish it.")
        lines = [line for _, line in _lines(path / SCORES_FILE)]
        if stored["format"] == 1:
            stored, lines = migrate_run(stored, lines)
        run = Run(path, msgspec.convert(stored, RunInfo), msgspec.convert(lines, tuple[Tally, ...]))
        _check_whole(run)
    except (*_MALFORMED, OSError, UsageError) as error:
        raise TabqaError(f"{path} is damaged, or is not a run: {describe(error)}") from error
    return run


def find_runs(folders: Iterable[str | Path]) -> tuple[list[Run], list[str]]:
    """The runs that are in, or are, the folders, and a message for each thing passed over."""
    runs, problems = [], []
    for folder in {Path(name).resolve(): Path(name) for name in folders}.values():
        try:
            is_run = (folder / INFO_FILE).exists()
            paths = [folder] if is_run else list(filter(_may_be_run, folder.iterdir()))
        except OSError as error:
            problems.append(f"Cannot read {folder}: {error.strerror}.")
            continue
        if not paths:
            problems.append(f"{folder} has no runs. Make one with: tabqa-bench run --model overlap")
        for path in sorted(paths):
            try:
                runs.append(read_run(path))
            except TabqaError as error:
                problems.append(str(error))
    return runs, problems


def _lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    return read_jsonl(path, longest_line=LONGEST_STORED_LINE)


def _skimmed(path: Path, kind: type[Skimmed]) -> Iterator[tuple[int, Skimmed, bytes]]:
    """Each line with its number, and with the fields that `kind` has. The rest is not built."""
    decode = msgspec.json.Decoder(kind).decode
    try:
        with path.open("rb", buffering=1 << 18) as file:
            lines = iter(partial(file.readline, LONGEST_STORED_LINE), b"")
            for number, line in enumerate(lines, 1):
                try:
                    fields = decode(line)
                except _MALFORMED:
                    if line.isspace():
                        continue
                    fields = msgspec.convert(_parsed(line), kind)
                yield number, fields, line
    except _MALFORMED as error:
        raise TabqaError(f"{path} is damaged at line {number}: {error}.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _parsed(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return json.loads(line)  # it takes half of a surrogate pair, which a model may reply


def _may_be_run(path: Path) -> bool:
    """Not a run that is being written, which has a hidden name, nor what `reproduce` wrote."""
    is_report = path.name == REPORT_FOLDER and not (path / INFO_FILE).exists()
    return not (path.name.startswith(".") or is_report)


def _check_whole(run: Run) -> None:
    info, tallies = run.info, run.tallies
    datetime.fromisoformat(info.created)
    if info.metric not in info.metric_fingerprints:
        raise ValueError(f"its metric {info.metric!r} has no fingerprint.")
    for tally in (*tallies, *(each.control for each in tallies if each.control)):
        columns: tuple[Sized, ...] = (
            tally.asked,
            tally.correct,
            tally.scores,
            *(p.scores for p in tally.pooled.values()),
        )
        if not tally.tables or any(len(column) != len(tally.tables) for column in columns):
            raise ValueError(f"{SCORES_FILE} does not have one count for each table.")
    totals = (
        sum(sum(tally.asked) for tally in tallies),
        sum(sum(tally.correct) for tally in tallies),
        sum(tally.errors for tally in tallies),
    )
    if not tallies or totals != (info.predictions, info.correct, info.errors):
        raise ValueError(f"{SCORES_FILE} does not add up to the totals in {INFO_FILE}.")
