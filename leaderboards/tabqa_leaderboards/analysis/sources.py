"""Which runs a command is about: the user's, and the reference runs that ship with the package."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tabqa_bench import Run, UsageError, find_runs, read_run
from tabqa_leaderboards.analysis.boards import Board, boards_of
from tabqa_leaderboards.analysis.matching import questions_key
from tabqa_leaderboards.analysis.naming import REFERENCE

DEFAULT_FOLDER = Path("results")


def gather(
    sources: Sequence[Path | Run],
    reference: bool,
    only: Mapping[str, Sequence[str]],
    say: Callable[[str], None],
    relevant: Callable[[Run], bool] = lambda _: True,
    renamed: Callable[[Sequence[Run]], list[Run]] = list,
) -> list[Board]:
    """The boards of some runs, or folders of runs. `only` lists the values wanted of their fields.

    Runs that are not `relevant` neither appear nor decide which reference runs do.
    """
    folders = [source for source in sources if isinstance(source, Path)]
    if not sources and (DEFAULT_FOLDER.exists() or not reference):
        folders = [DEFAULT_FOLDER]
    runs, problems = find_runs(folders)
    for problem in problems:
        say(problem)
    runs += [source for source in sources if isinstance(source, Run)]
    runs = list(filter(relevant, runs))
    shipped = list(filter(relevant, reference_runs())) if reference else []
    if sources or any(is_wanted(run, only) for run in runs):
        shipped = beside(runs, shipped)
    elif shipped:
        say(f"Nothing in {DEFAULT_FOLDER} matches, so only reference runs are shown.")
    boards = boards_of(renamed(_chosen([*runs, *shipped], only)))
    for board in boards:
        for message in board.messages:
            say(message)
    return [board for board in boards if board.rows]


def beside(own: Sequence[Run], shipped: Sequence[Run]) -> list[Run]:
    """The reference runs that join the user's, because they were asked the same questions."""
    sets = set(map(questions_key, own))
    return [run for run in shipped if questions_key(run) in sets]


def _chosen(runs: list[Run], only: Mapping[str, Sequence[str]]) -> list[Run]:
    for field, wanted in only.items():
        present = sorted({getattr(run.info, field) for run in runs} - {None})
        if present and (missing := set(wanted).difference(present)):
            raise UsageError(
                f"None of these runs has the {field} {min(missing)!r}. "
                f"They have: {', '.join(present)}."
            )
        runs = [run for run in runs if _has(run, field, wanted)]
    return runs


def is_wanted(run: Run, only: Mapping[str, Sequence[str]]) -> bool:
    return all(_has(run, field, wanted) for field, wanted in only.items())


def _has(run: Run, field: str, wanted: Sequence[str]) -> bool:
    """A run to which the split or the profile makes no difference has every one."""
    return not wanted or getattr(run.info, field) in (None, *wanted)


def reference_runs() -> list[Run]:
    return [read_run(path) for path in sorted(REFERENCE.glob("*/"))]
