"""Which runs `tabqa-bench runs` acts on. Since it may delete them, no name is ever guessed at."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tabqa_bench.cli.finding import finder_of
from tabqa_bench.cli.options import Values
from tabqa_bench.contracts.errors import UsageError, unknown_name
from tabqa_bench.results.reading import Run, find_runs, read_run
from tabqa_bench.results.records import INFO_FILE


class StoredRuns:
    """The user's runs, as far as `finding_options` have chosen them."""

    def __init__(self, values: Values) -> None:
        from tabqa_leaderboards.analysis.lookup import printed_names
        from tabqa_leaderboards.analysis.sources import DEFAULT_FOLDER

        self._finder = finder_of(values)
        self._folders = self._finder.folders or [DEFAULT_FOLDER]
        self._found, self.problems = find_runs(self._folders)
        # From all of them, so that a choice of suite cannot change what a name means.
        self._rows = {path.resolve(): row for path, row in printed_names(self._found).items()}
        self.runs = list(filter(self._is_wanted, self._found))

    def row_of(self, run: Run) -> str:
        """As the leaderboard prints it."""
        from tabqa_leaderboards.analysis.naming import label_of

        return self._rows.get(run.path.resolve()) or label_of(run.info)

    def named(self, names: Sequence[str]) -> list[Run]:
        """Raises unless every name is clear, and no run is one that ships with tabqa-bench."""
        return _changeable(run for name in names for run in self._one_named(name))

    def folders_called(self, name: str) -> list[Path]:
        """The folders of runs that have this path, or this name in a folder of results."""
        places = (Path(name), *(folder / name for folder in self._folders))
        return list({_entry(p): p for p in places if name and (p / INFO_FILE).is_file()}.values())

    def whole_rows(self, runs: Sequence[Run]) -> list[Run]:
        """With the other runs of their rows on the same questions, such as other seeds."""

        def row(run: Run) -> tuple[str, str]:
            return self.row_of(run), run.info.questions_fingerprint

        rows = {row(run) for run in runs if run.path.resolve() in self._rows}
        return _changeable([*runs, *(run for run in self._found if row(run) in rows)])

    def _is_wanted(self, run: Run) -> bool:
        finder = self._finder
        # Stricter than a leaderboard, where a run that has no split stands beside every split.
        wanted = {**finder.only, "seed": finder.seeds}
        return all(getattr(run.info, name) in values for name, values in wanted.items() if values)

    def _one_named(self, name: str) -> list[Run]:
        in_row = [run for run in self.runs if self.row_of(run) == name]
        folders = self.folders_called(name)
        meanings = [f"the folder {path}" for path in folders]
        if in_row:
            meanings.append("the row of that name")
        if len(meanings) > 1:
            raise UsageError(
                f"{name!r} could be {' or '.join(meanings)}. Give each run's whole path."
            )
        if folders:
            run = read_run(folders[0])
            if not self._is_wanted(run):
                raise UsageError(f"{name} is not of that suite, split, profile or seed.")
            return [run]
        if not in_row:
            raise self._unknown(name)
        return in_row

    def _unknown(self, name: str) -> UsageError:
        rows = sorted(set(map(self.row_of, self.runs)))
        if longer := [row for row in rows if row.startswith(f"{name} ")]:
            return UsageError(
                f"No row is called just {name!r}. Name each that you mean: "
                f"{', '.join(map(repr, longer))}."
            )
        if name in self._rows.values():
            return UsageError(f"{name!r} has no run of that suite, split, profile or seed.")
        if name.endswith(" (ref)"):
            return UsageError(f"{name!r} is a reference row, which cannot be changed.")
        return unknown_name(f"row in {' or '.join(map(str, self._folders))}:", name, rows)


def _entry(path: Path) -> Path:
    """The same for every way of writing a path. A link is not the folder that it leads to."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def _changeable(runs: Iterable[Run]) -> list[Run]:
    """Each once."""
    from tabqa_leaderboards.analysis.naming import REFERENCE

    distinct = {_entry(run.path): run for run in runs}
    for path in distinct:
        if path.resolve().is_relative_to(REFERENCE.resolve()):
            raise UsageError(f"{path.name} is a reference run, which cannot be changed.")
    return list(distinct.values())
