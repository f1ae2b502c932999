"""Which runs a command is about: the user's, and the reference runs that ship with the package."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tabqa_bench import Run, UsageError, find_runs, read_run, unknown_name
from tabqa_leaderboards.analysis.boards import Board, boards_of
from tabqa_leaderboards.analysis.matching import newest_first, questions_key
from tabqa_leaderboards.analysis.naming import REFERENCE

DEFAULT_FOLDER = Path("results")


def gather(
    folders: Sequence[Path],
    reference: bool,
    only: dict[str, Sequence[str]],
    say: Callable[[str], None],
    relevant: Callable[[Run], bool],
) -> list[Board]:
    """The boards of the runs in `folders`. `only` lists the values wanted of `RunInfo` fields.

    Runs that are not `relevant` neither appear nor decide which reference runs do.
    """
    searched = folders
    if not folders and (DEFAULT_FOLDER.exists() or not reference):
        searched = [DEFAULT_FOLDER]
    runs, problems = find_runs(searched)
    for problem in problems:
        say(problem)
    runs = list(filter(relevant, runs))
    shipped = list(filter(relevant, reference_runs())) if reference else []
    if folders or any(all(_has(run, *pair) for pair in only.items()) for run in runs):
        sets = set(map(questions_key, runs))
        shipped = [run for run in shipped if questions_key(run) in sets]
    elif shipped:
        say(f"Nothing in {DEFAULT_FOLDER} matches, so only reference runs are shown.")
    boards = boards_of(_chosen([*runs, *shipped], only))
    for board in boards:
        for message in board.messages:
            say(message)
    return [board for board in boards if board.rows]


def _chosen(runs: list[Run], only: dict[str, Sequence[str]]) -> list[Run]:
    for field, wanted in only.items():
        present = sorted({getattr(run.info, field) for run in runs} - {None})
        if present and (missing := set(wanted).difference(present)):
            raise UsageError(
                f"None of these runs has the {field} {min(missing)!r}. "
                f"They have: {', '.join(present)}."
            )
        runs = [run for run in runs if _has(run, field, wanted)]
    return runs


def _has(run: Run, field: str, wanted: Sequence[str]) -> bool:
    """A run to which the split or the profile makes no difference has every one."""
    return not wanted or getattr(run.info, field) in (None, *wanted)


def reference_runs() -> list[Run]:
    return [read_run(path) for path in sorted(REFERENCE.glob("*/"))]


def open_run(name: str) -> Run:
    """A run by its path, or by the start of its name: in `results`, else among the reference."""
    for path in (Path(name), DEFAULT_FOLDER / name, REFERENCE / name):
        if (path / "run.json").exists():
            return read_run(path)
    places = [sorted(folder.glob("[!.]*/")) for folder in (DEFAULT_FOLDER, REFERENCE)]
    for kind, paths in zip(("runs", "reference runs"), places, strict=True):
        matches = [path for path in paths if path.name.startswith(name)]
        # A run that is made again with other answers gets its earlier name and a number.
        if len({re.sub(r"(_[0-9a-f]{8})-\d+$", r"\1", path.name) for path in matches}) > 1:
            names = ", ".join(path.name for path in matches)
            raise UsageError(f"Several {kind} start with {name!r}. Choose from: {names}.")
        if matches:
            whole, _ = find_runs(matches)
            return newest_first(whole)[0] if whole else read_run(matches[0])
    if Path(name).exists():
        return read_run(name)
    raise unknown_name("run", name, [path.name for paths in places for path in paths])
