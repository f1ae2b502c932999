"""Sorting runs into boards, one for each question set, and into rows, one for each model."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from tabqa_bench import CONTROL, Run, RunInfo, Tally
from tabqa_leaderboards.analysis.statistics import Array, Interval, Questions, Sample, Scope, change
from tabqa_leaderboards.paper.published import PERTURBATIONS

REFERENCE = Path(__file__).parents[1] / "reference"
ALL = "all"

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by key, in the order in which they came."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def natural(name: str) -> str:
    """A sort key that puts task 2 before task 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def in_usual_order(perturbations: set[str]) -> list[str]:
    """Those of the paper in its order, then the others."""
    usual = [name for name in PERTURBATIONS if name in perturbations]
    return usual + sorted(perturbations.difference(usual))


def label_of(info: RunInfo) -> str:
    """A model's name, with what was set on it."""
    options = [
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in sorted(info.options.items())
    ]
    how = {"on": info.training_file, "with": info.train_perturbation}
    training = [f"{word} {name}" for word, name in how.items() if name]
    return " ".join([info.model, *options, *["trained"] * bool(training), *training])


def source(info: RunInfo) -> str:
    """The suite, and the user's file if the questions come from one."""
    named = info.test_file and info.test_file != info.suite
    return f"{info.suite} on {info.test_file}" if named else info.suite


def setting(info: RunInfo) -> str:
    """The suite, split and profile, in words."""
    split = [f"split {info.split}"] if info.split else []
    return ", ".join([source(info), *split, info.profile, *["dev"] * (info.part == "dev")])


def is_reference(run: Run) -> bool:
    """Whether the run is one of those that ship with the package."""
    return run.path.absolute().parent == REFERENCE


@dataclass(frozen=True)
class RunScores:
    """One run under one perturbation."""

    run: Run
    tallies: dict[str, Tally]
    """By task."""
    correct: Array
    """By cell of the board's questions."""

    @property
    def errors(self) -> int:
        return sum(tally.errors for tally in self.tallies.values())


@dataclass
class ModelRow:
    """One model on one question set."""

    label: str
    seeds: dict[int, dict[str, RunScores]]
    """By seed, then by perturbation. Every seed has the control."""
    reference: bool

    @cached_property
    def runs(self) -> list[Run]:
        """Those that its figures come from."""
        outcomes = (outcome for seed in self.seeds.values() for outcome in seed.values())
        return list({outcome.run.path: outcome.run for outcome in outcomes}.values())

    @property
    def info(self) -> RunInfo:
        return self.runs[0].info

    @property
    def errors(self) -> int:
        """Over all seeds and perturbations."""
        return sum(outcome.errors for seed in self.seeds.values() for outcome in seed.values())

    @cached_property
    def perturbations(self) -> list[str]:
        return in_usual_order({name for seed in self.seeds.values() for name in seed} - {CONTROL})

    def outcomes(self, perturbation: str = CONTROL) -> list[RunScores]:
        """One for each seed that was run under the perturbation."""
        return [seed[perturbation] for seed in self.seeds.values() if perturbation in seed]

    def seeds_under(self, perturbation: str) -> list[int]:
        return [seed for seed, outcomes in self.seeds.items() if perturbation in outcomes]

    def control(self, seed: int) -> Array:
        return self.seeds[seed][CONTROL].correct

    def sample(self, scope: Scope, perturbation: str = CONTROL) -> Sample:
        return scope.sample(outcome.correct for outcome in self.outcomes(perturbation))

    def change(self, scope: Scope, perturbation: str) -> Interval:
        """Against the controls of the same seeds, and of no others."""
        controls = (seed[CONTROL].correct for seed in self.seeds.values() if perturbation in seed)
        return change(self.sample(scope, perturbation).less(scope.sample(controls)))

    def seen(self, tasks: Iterable[str]) -> bool:
        """Whether it was trained on any of the tasks."""
        tallies = self.outcomes()[0].tallies
        return any(tallies[task].seen for task in tasks)

    def metric(self, name: str, tasks: Iterable[str], perturbation: str = CONTROL) -> float | None:
        """The mean over tasks and seeds, if every one of them has the metric."""
        outcomes = self.outcomes(perturbation)
        values = [one.tallies[task].metrics.get(name, np.nan) for task in tasks for one in outcomes]
        mean = float(np.mean(values))
        return None if np.isnan(mean) else mean


class Board:
    """The runs that share their questions, split and profile."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.messages: list[str] = []
        """What was passed over, and why."""
        # The commonest shape is the true one, so that a damaged run cannot exclude the others.
        controls = ([t for t in run.tallies if t.perturbation == CONTROL] for run in runs)
        shapes = grouped(controls, lambda tallies: frozenset(map(_shape, tallies)))
        tallies = max(shapes.values(), key=lambda same: len(same) * bool(same[0]))[0]
        named = {tally.task: tally for tally in tallies or runs[0].tallies}
        self.info = runs[0].info
        self.name = setting(self.info)
        self.tasks = {task: named[task] for task in sorted(named, key=natural)}
        """A tally of each task, for its group and its tables."""
        self.questions = Questions({name: (t.tables, t.asked) for name, t in self.tasks.items()})
        members = grouped(self.tasks, lambda task: self.tasks[task].group)
        self.groups = {name: members[name] for name in sorted(members, key=lambda g: g != "iid")}
        scoped = {ALL: list(self.tasks)} | self.groups
        self.scopes = {name: self.questions.mean_of(tasks) for name, tasks in scoped.items()}
        versions = {pair for run in runs for pair in run.info.perturbation_fingerprints.items()}
        by_name = grouped(versions, lambda pair: pair[0])
        self._edited = {name for name, same in by_name.items() if len(same) > 1}
        families = grouped(runs, lambda run: (is_reference(run), run.info.family_fingerprint))
        rows = [self._row(family) for family in families.values()]
        self.rows = _told_apart(_without_repeats([row for row in rows if row.seeds]))

    @cached_property
    def task_scopes(self) -> dict[str, Scope]:
        return {task: self.questions.mean_of([task]) for task in self.tasks}

    @cached_property
    def metrics(self) -> set[str]:
        """The names of all metrics that any row has."""
        tallies = (tally for row in self.rows for tally in row.outcomes()[0].tallies.values())
        return {name for tally in tallies for name in tally.metrics}

    def _row(self, runs: Sequence[Run]) -> ModelRow:
        seeds = {}
        for seed, same in sorted(grouped(runs, lambda run: run.info.seed).items()):
            # Newest first, which then breaks ties in the number of errors.
            same.sort(key=lambda run: run.info.created, reverse=True)
            if whole := [outcomes for outcomes in map(self.outcomes, same) if outcomes]:
                seeds[seed] = self._merged(whole)
        return ModelRow(label_of(runs[0].info), seeds, is_reference(runs[0]))

    def _merged(self, runs: list[dict[str, RunScores]]) -> dict[str, RunScores]:
        """One outcome for each perturbation, from runs of one model and seed."""
        merged: dict[str, RunScores] = {}
        for name in dict.fromkeys([CONTROL, *(name for run in runs for name in run)]):
            if not (rivals := [run[name] for run in runs if name in run]):
                continue
            best = merged[name] = min(rivals, key=lambda outcome: outcome.errors)
            differing = [one.run.path for one in rivals if (one.correct != best.correct).any()]
            part = "" if name == CONTROL else f"{name} in "
            self.messages += [
                f"Passed over {part}{path}: {best.run.path} has other scores for the same model "
                "and seed, and has fewer errors or is newer."
                for path in differing
            ]
            if name == CONTROL:
                runs = [run for run in runs if run[CONTROL].run.path not in differing]
        return merged

    def _perturbation_label(self, run: Run, name: str) -> str:
        """A perturbation and its edit are never averaged, nor shown in one column."""
        version = run.info.perturbation_fingerprints.get(name)
        return f"{name} #{version[:6]}" if version and name in self._edited else name

    def outcomes(self, run: Run) -> dict[str, RunScores]:
        """By perturbation; none, and a message, if the run does not fit the board."""
        outcomes = {}
        try:
            for name, same in grouped(run.tallies, lambda tally: tally.perturbation).items():
                tallies = {tally.task: tally for tally in same}
                if len(same) != len(self.tasks):
                    raise ValueError
                counts = [_aligned(tallies[task], like) for task, like in self.tasks.items()]
                correct = np.concatenate(counts)
                if ((correct < 0) | (correct > self.questions.asked)).any():
                    raise ValueError
                outcomes[self._perturbation_label(run, name)] = RunScores(run, tallies, correct)
            return {CONTROL: outcomes[CONTROL]} | outcomes
        except (KeyError, ValueError):
            self.messages.append(f"{run.path} is damaged: its scores do not fit its question set.")
            return {}


def question_set(run: Run) -> tuple[str, ...]:
    """What runs must share to be ranked together."""
    info = run.info
    return info.suite, info.profile, info.part, info.split, info.questions_fingerprint, info.metric


def boards_of(runs: Iterable[Run]) -> list[Board]:
    """A board for each question set, in a fixed order."""
    boards = [Board(same) for _, same in sorted(grouped(runs, question_set).items())]
    for alike in grouped(boards, lambda board: setting(board.info)).values():
        for board in alike if len(alike) > 1 else ():
            board.name += f" #{board.info.questions_fingerprint[:6]}"
    return boards


def _shape(tally: Tally) -> tuple[str, str, int, int]:
    return tally.task, tally.group, len(tally.tables), sum(tally.asked)


def _aligned(tally: Tally, like: Tally) -> list[int]:
    """The counts of right answers, in the order of another tally's tables."""
    if (tally.tables, tally.asked) == (like.tables, like.asked):
        return tally.correct
    if len(tally.tables) != len(like.tables):
        raise ValueError
    cells = dict(zip(zip(tally.tables, tally.asked, strict=True), tally.correct, strict=True))
    return [cells[cell] for cell in zip(like.tables, like.asked, strict=True)]


def _without_repeats(rows: list[ModelRow]) -> list[ModelRow]:
    """Drop each reference row all of whose results the user has made again."""

    def results(row: ModelRow) -> set[tuple[str, str, bytes]]:
        outcomes = (item for seed in row.seeds.values() for item in seed.items())
        return {(row.label, name, outcome.correct.tobytes()) for name, outcome in outcomes}

    own = [results(row) for row in rows if not row.reference]
    return [row for row in rows if not (row.reference and any(map(results(row).issubset, own)))]


def _told_apart(rows: list[ModelRow]) -> list[ModelRow]:
    """Add the fingerprint to labels that two models share, such as a plugin and its edit."""
    for same in grouped(rows, lambda row: (row.label, row.reference)).values():
        for row in same if len(same) > 1 else ():
            row.label += f" #{row.info.family_fingerprint[:6]}"
    return rows
