"""Writing a run's folder. It is drafted under a hidden name, and appears whole by rename."""

import filecmp
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from filelock import FileLock, Timeout

from tabqa_bench.cache.keys import fingerprint
from tabqa_bench.contracts.errors import TabqaError, UsageError
from tabqa_bench.contracts.jsonl import jsonl_writer
from tabqa_bench.contracts.tables import Table
from tabqa_bench.results.reading import Run, read_run
from tabqa_bench.results.records import (
    INFO_FILE,
    PREDICTIONS_FILE,
    SCORES_FILE,
    TABLES_FILE,
    Prediction,
    RunInfo,
    Tally,
)

DRAFT_PREFIX = ".tabqa-draft-"


def check_writable(out: Path) -> None:
    """Fail now, and not after hours of training."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise UsageError(
            f"Cannot write results to {out}: {error.strerror}. Choose another folder with --out."
        ) from error


def check_row_name(name: str) -> None:
    """A row's name must be something that a user can read in a table, and type again."""
    if not name or name != name.strip() or not name.isprintable():
        raise UsageError(
            f"{name!r} cannot name a row. A name is one line of text, with no space at either end."
        )


def amend_run(run: Run, **changes: Any) -> Run:
    """Change fields of a stored `run.json`, in one step. Its format and its other files stay."""
    path = run.path / INFO_FILE
    stored = json.loads(path.read_bytes()) | msgspec.to_builtins(changes)
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid4().hex}")
    try:
        _write_info(draft, stored).replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return replace(run, info=replace(run.info, **changes))


def delete_run(run: Run) -> bool:
    """Delete the files that we wrote, and then the folder. False if it holds others, and stays."""
    if run.path.is_symlink():
        run.path.unlink()  # the run itself may be somebody else's
        return True
    # run.json first, so that what an interruption leaves is not taken for a run.
    for name in (INFO_FILE, SCORES_FILE, PREDICTIONS_FILE, TABLES_FILE):
        (run.path / name).unlink(missing_ok=True)
    if any(run.path.iterdir()):
        return False
    run.path.resolve().rmdir()
    return True


class RunDraft:
    """A run that is being written."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self._folder = folder
        self._files = files
        self._predictions = files.enter_context(jsonl_writer(folder / PREDICTIONS_FILE))
        self._tables = files.enter_context(jsonl_writer(folder / TABLES_FILE))
        self._digests: set[str] = set()

    def add(self, record: Prediction, table: Table) -> None:
        """Write a record, and its table if that is new."""
        self._predictions.write(record)
        if table.digest not in self._digests:
            self._digests.add(table.digest)
            self._tables.write({"digest": table.digest, **table.to_json()})

    def publish(self, info: RunInfo, tallies: Sequence[Tally]) -> Run:
        """Give the run a name that is free, unless the very same run is already there."""
        self._files.close()
        with jsonl_writer(self._folder / SCORES_FILE) as scores:
            scores.write_all(map(msgspec.to_builtins, tallies))
        self._write(info)
        name = folder_name(info)
        for number in count(1):
            path = self._folder.parents[1] / (name if number == 1 else f"{name}-{number}")
            if _renamed(self._folder, path):
                break
            if earlier := self._same_run(path, info):
                info = replace(
                    info,
                    name=info.name or earlier.name,
                    created=max(info.created, earlier.created),
                    weights_ids=sorted({*info.weights_ids, *earlier.weights_ids}),
                )
                self._write(info).replace(path / INFO_FILE)
                break
        return Run(path, info, tuple(tallies))

    def _write(self, info: RunInfo) -> Path:
        return _write_info(self._folder / INFO_FILE, asdict(info))

    def _same_run(self, path: Path, info: RunInfo) -> RunInfo | None:
        """The run at `path`, if the same code gave it the same answers and scores."""
        try:
            earlier = read_run(path).info
        except TabqaError:
            return None
        files = (PREDICTIONS_FILE, SCORES_FILE, TABLES_FILE)
        equal = filecmp.cmpfiles(path, self._folder, files, shallow=False)[0]
        same = (
            len(equal) == len(files)
            and (earlier.metric_fingerprints, earlier.average)
            == (info.metric_fingerprints, info.average)
            and earlier.has_same_code(info)
        )
        return earlier if same else None


@contextmanager
def draft_run(out: Path) -> Iterator[RunDraft]:
    """A draft under `out`, which is deleted unless it is published."""
    _remove_abandoned_drafts(out)
    shell = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=out))
    try:
        with FileLock(shell / "lock"), ExitStack() as files:
            (shell / "run").mkdir()
            yield RunDraft(shell / "run", files)
    finally:
        shutil.rmtree(shell, ignore_errors=True)


def folder_name(info: RunInfo) -> str:
    """Model and suite, the split and profile if they count, and a hash of the rest."""
    parts = [info.model, info.suite]
    if info.split:
        parts.append(f"split{info.split}")
    if info.profile:
        parts.append(info.profile)
    words = (re.sub(r"[^A-Za-z0-9_]+", "-", part).strip("-")[-60:] or "x" for part in parts)
    identity = info.model_fingerprint, info.questions_fingerprint, info.perturbation_fingerprints
    return "_".join([*words, fingerprint(identity, info.family_fingerprint, parts)[:8]])


def _write_info(path: Path, fields: dict[str, Any]) -> Path:
    text = json.dumps(fields, indent=2, allow_nan=False)
    path.write_text(f"{text}\n", "utf-8", newline="\n")
    return path


def _renamed(source: Path, target: Path) -> bool:
    try:
        source.rename(target)
    except OSError:
        if not target.exists():
            raise
        return False
    return True


def _remove_abandoned_drafts(out: Path) -> None:
    # The inner folder is made only once the lock is held, so a free lock means a dead owner.
    for folder in out.glob(f"{DRAFT_PREFIX}*/run"):
        with suppress(Timeout, OSError):
            with FileLock(folder.parent / "lock", timeout=0):
                shutil.rmtree(folder)
            shutil.rmtree(folder.parent)
