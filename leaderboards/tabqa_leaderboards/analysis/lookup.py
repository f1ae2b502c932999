"""Finding the rows and the runs that a user names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tabqa_bench import CONTROL, Run, TabqaError, UsageError, find_runs, read_run, say, unknown_name
from tabqa_leaderboards.analysis import captions, naming, sources
from tabqa_leaderboards.analysis.boards import Board, boards_of
from tabqa_leaderboards.analysis.labels import restated_defaults, row_traits
from tabqa_leaderboards.analysis.matching import newest_first, questions_key, scoring_key
from tabqa_leaderboards.analysis.naming import grouped, label_of, model_of, setting_parts, source
from tabqa_leaderboards.analysis.overall import SuiteColumn, suite_columns
from tabqa_leaderboards.analysis.rows import ModelRow

MOST_LISTED = 8
Named = str | Sequence[Run]
"""A name to look up, or the runs themselves."""


class Entry(NamedTuple):
    """One model's runs on one question set: a row of a leaderboard, or a single run."""

    label: str
    runs: list[Run]

    @staticmethod
    def of_run(run: Run) -> "Entry":
        return Entry(label_of(run.info), [run])

    def under(self, perturbation: str) -> list[Run]:
        """The newest run of each seed that has the perturbation, the lowest seed first."""
        runs = newest_first(self.runs)
        having = [r for r in runs if any(t.perturbation == perturbation for t in r.tallies)]
        if not having:
            captions.check_perturbation(runs[0], perturbation)
        return [same[0] for _, same in sorted(grouped(having, lambda run: run.info.seed).items())]


class Rivals(NamedTuple):
    """Two models on the question sets that make an overall score. Each has a row in each column."""

    columns: list[SuiteColumn]
    a: list[ModelRow]
    b: list[ModelRow]


def rows_called(name: str, rows: Sequence[ModelRow]) -> list[ModelRow]:
    """Those that are printed so. Failing that, those of which the name says nothing untrue."""
    exact = [row for row in rows if name in (row.label, *_as_printed(row))]
    return exact or [row for row in rows if _describes(name, row)]


def printed_names(runs: Sequence[Run]) -> dict[Path, str]:
    """By folder, the label of each run's row, even if a newer run has taken its place there."""

    def model(run: Run) -> tuple[object, ...]:
        return questions_key(run), run.info.family_fingerprint

    rows = _rows_of([*runs, *sources.beside(runs, sources.reference_runs())])
    by_model = grouped((r for r in rows if not r.reference), lambda row: model(row.runs[0]))
    by_path = {run.path: row.label for row in rows for run in row.runs}

    def label_in_its_place(run: Run) -> str:
        versions = by_model.get(model(run), [])
        alike = [row for row in versions if run.info.has_same_code(row.info)] or versions
        return alike[0].label if alike else label_of(run.info)

    return {run.path: by_path.get(run.path) or label_in_its_place(run) for run in runs}


def keep_models(boards: Sequence[Board], names: Sequence[str]) -> list[Board]:
    """Leave only the named rows on the boards, and return the boards that still have any."""
    rows = [row for board in boards for row in board.rows]
    kept = set()
    for name in names:
        found = rows_called(name, rows) or [row for row in rows if fnmatchcase(row.label, name)]
        if not found:
            raise unknown_name("model", name, dict.fromkeys(row.label for row in rows))
        kept |= set(map(id, found))
    for board in boards:
        board.rows = [row for row in board.rows if id(row) in kept or not names]
    return [board for board in boards if board.rows]


@dataclass
class Finder:
    """Looks names up among the user's runs, and then among the reference runs."""

    folders: Sequence[Path] = ()
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values wanted of `suite`, `split` and `profile`."""
    seeds: Sequence[int] = ()

    def run(self, name: str, perturbation: str = CONTROL) -> Run:
        """The one run that the name means."""
        entries = self.entries(name)
        if len(entries) > 1:
            raise _ambiguous(repr(name), entries)
        first, *others = entries[0].under(perturbation)
        if others:
            seeds = ", ".join(str(run.info.seed) for run in (first, *others))
            raise UsageError(f"{name!r} has the seeds {seeds}. Choose one with --seed.")
        return first

    def pair(self, a: Named, b: Named) -> tuple[Entry, Entry]:
        """Two names settle each other: what counts is the question set that both were run on."""
        these, those = self.entries(a), self.entries(b)
        if alike := self._on_the_same_questions(these, those):
            these = [entry for entry in these if any(entry is x for x, _ in alike)]
            those = [entry for entry in those if any(entry is y for _, y in alike)]
        for name, entries in ((a, these), (b, those)):
            if len(entries) > 1:
                raise _ambiguous(
                    repr(name) if isinstance(name, str) else "The list of runs", entries
                )
        if these[0].runs is those[0].runs and a != b:
            raise UsageError(
                f"{a!r} and {b!r} both name the row {these[0].label!r}. "
                "The name of a reference row ends in ' (ref)'."
            )
        return these[0], those[0]

    def across_suites(self, a: Named, b: Named) -> Rivals | None:
        """`None` unless each name is one model, and they share several suites or splits."""
        alike = self._on_the_same_questions(self.entries(a), self.entries(b))
        pairs = {_board_key(x.runs[0]): (x, y) for x, y in alike if x.runs is not y.runs}
        if len(pairs) < max(len(alike), 2) or len({(x.label, y.label) for x, y in alike}) > 1:
            return None
        # The leaderboard's columns, if both models have them all, so that its ranks agree.
        if isinstance(a, str) and isinstance(b, str):
            printed = [board for board in self._boards[0] or self._boards[1] if board.rows]
            ranked = {_board_key(each.board.rows[0].runs[0]) for each in suite_columns(printed)}
            if ranked and ranked <= pairs.keys():
                pairs = {key: pair for key, pair in pairs.items() if key in ranked}
        by_board = {Board([*x.runs, *y.runs]): (x, y) for x, y in pairs.values()}
        columns = suite_columns(list(by_board))
        if len(columns) < 2:
            return None
        rivals = Rivals(columns, [], [])
        for board in (column.board for column in columns):
            for rows, entry in zip((rivals.a, rivals.b), by_board[board], strict=True):
                rows.append(replace(board.row_of(newest_first(entry.runs)), label=entry.label))
                if not rows[-1].seeds:
                    raise TabqaError(board.messages[0])
        return rivals

    def entries(self, name: Named) -> list[Entry]:
        """By a run's folder, by a name that the leaderboard prints, or by a folder's start."""
        if not isinstance(name, str):
            if not (rows := _rows_of(list(filter(self._is_wanted, name)))):
                raise UsageError("There is no run of that kind to compare.")
            return [Entry(label_of(row.info), row.runs) for row in rows]
        places = [*(self.folders or [sources.DEFAULT_FOLDER]), naming.REFERENCE]
        for path in (Path(name), *(place / name for place in places)):
            if path.joinpath("run.json").exists():
                return [Entry.of_run(read_run(path))]
        for rows in self._rows:
            if found := rows_called(name, rows):
                return [Entry(row.label, row.runs) for row in found]
        paths = [sorted(place.glob("[!.]*/")) for place in places]
        for matches in ([p for p in each if p.name.startswith(name)] for each in paths):
            if entries := self._in_folders(matches):
                return entries
        if Path(name).exists():
            return [Entry.of_run(read_run(name))]
        labels = dict.fromkeys(row.label for rows in self._rows for row in rows)
        wanted = [*self.only.items(), ("seed", self.seeds)]
        limits = [f"{key} {' or '.join(map(str, values))}" for key, values in wanted if values]
        raise unknown_name(f"run of {', '.join(limits)}:" if limits else "run", name, labels)

    def _on_the_same_questions(self, a: list[Entry], b: list[Entry]) -> list[tuple[Entry, Entry]]:
        alike = [(x, y) for x in a for y in b if _board_key(x.runs[0]) == _board_key(y.runs[0])]
        # A misspelt suite among several would otherwise drop out of the comparison unseen.
        for option, wanted in self.only.items():
            shared = {getattr(x.runs[0].info, option) for x, _ in alike}
            if alike and len(wanted) > 1 and (missing := set(wanted) - shared):
                raise UsageError(f"A and B share no runs of the {option} {min(missing)!r}.")
        return alike

    def _is_wanted(self, run: Run) -> bool:
        return sources.is_wanted(run, self.only) and (not self.seeds or run.info.seed in self.seeds)

    @property
    def _rows(self) -> tuple[list[ModelRow], list[ModelRow], list[ModelRow]]:
        """The user's, the reference rows that are printed beside them, and all reference rows."""
        printed, every = ([row for b in boards for row in b.rows] for boards in self._boards)
        return [r for r in printed if not r.reference], [r for r in printed if r.reference], every

    @cached_property
    def _boards(self) -> tuple[list[Board], list[Board]]:
        """Those that the user's runs are on, and those of the reference runs alone."""
        runs, problems = find_runs(self.folders or [sources.DEFAULT_FOLDER])
        # A damaged run leaves its name to an older run, or to a reference run.
        if self.folders or any(sources.DEFAULT_FOLDER.glob("*/")):
            for problem in problems:
                say(problem)
        own = list(filter(self._is_wanted, runs))
        shipped = list(filter(self._is_wanted, sources.reference_runs()))
        return boards_of(own + sources.beside(own, shipped)), boards_of(shipped)

    def _in_folders(self, paths: Sequence[Path]) -> list[Entry]:
        runs, _ = find_runs(paths)
        if paths and not runs:
            read_run(paths[0])  # raises what is wrong with it
        # A run that is made again with other answers gets its earlier name and a number.
        reruns = grouped(
            filter(self._is_wanted, runs),
            lambda run: re.sub(r"(_[0-9a-f]{8})-\d+$", r"\1", run.path.name),
        )
        return [Entry.of_run(newest_first(same)[0]) for same in reruns.values()]


def _rows_of(runs: Sequence[Run]) -> list[ModelRow]:
    return [row for board in boards_of(runs) for row in board.rows]


def _as_printed(row: ModelRow) -> list[str]:
    cell = captions.model_cell(row)
    return [cell.text + cell.aside, *([f"{row.label} (ref)"] if row.reference else [])]


def _describes(name: str, row: ModelRow) -> bool:
    """Whether the name is the row's or its model's, with any of the things that were set on it."""
    rest = f"{name} "
    traits = row_traits(row, restated_defaults([row]))
    for words in (*traits.values(), *(["(ref)"] if row.reference else [])):
        rest = rest.replace(f" {words} ", " ", 1)
    return rest[:-1] in (row.name, model_of(row.info))


def _board_key(run: Run) -> tuple[object, ...]:
    return questions_key(run), scoring_key(run)


def _ambiguous(name: str, entries: Sequence[Entry]) -> UsageError:
    """Says how the entries differ, and how to choose one."""
    infos = [entry.runs[0].info for entry in entries]
    differ_by_suite = len({source(info) for info in infos}) == len(infos)
    facts = [
        [repr(entry.label), source(info)]
        if differ_by_suite
        else [repr(entry.label), *setting_parts(info), f"seed {info.seed}"]
        for entry, info in zip(entries, infos, strict=True)
    ]
    common = set(facts[0]).intersection(*facts)
    described = []
    for entry, own in zip(entries, facts, strict=True):
        differences = ", ".join(fact for fact in own if fact not in common)
        described.append(f"{differences} ({entry.runs[0].path.name})".strip())
    if len(described) > MOST_LISTED:
        described[MOST_LISTED:] = [f"and {len(described) - MOST_LISTED} more"]
    ways = ["its whole name"] if len({entry.label for entry in entries}) > 1 else []
    for option in ("suite", "split", "profile"):
        if len({getattr(info, option) for info in infos} - {None}) > 1:
            ways.append(f"--{option}")
    return UsageError(
        f"{name} could be any of these: {'; '.join(described)}. "
        f"Choose one by {' or '.join([*ways, 'the folder in brackets'])}."
    )
