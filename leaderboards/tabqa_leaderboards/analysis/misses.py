"""The misses of every row of some boards: all of them counted, and a random sample read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import merge
from itertools import count, islice
from operator import itemgetter
from random import Random

from tabqa_bench import CONTROL, Prediction, Run, Table, TabqaError
from tabqa_leaderboards.analysis.naming import grouped
from tabqa_leaderboards.analysis.rows import ModelRow

MOST_OF_A_TASK = 200
"""For one model and perturbation."""
MOST_MISSES = 20_000
CONTROL_SHARE = 5
"""Where not all fit, a control gets this many misses for each that a perturbation gets."""
MOST_PREDICTIONS = 2_000_000
"""Skimming more than this many would take longer than a page is worth."""


@dataclass(eq=False)
class Misses:
    """Those of one model on one task, under one perturbation and seed."""

    run: Run
    perturbation: str
    """As the run has it. A board adds a fingerprint to the name of one that was edited."""
    task: str
    asked: int
    wrong: int
    drawn: Sequence[int] = ()
    """The places among the misses, from 0, of the sample. Any start of it is a sample too."""
    records: dict[int, Prediction] = field(default_factory=dict)
    """By place."""


def misses_of(row: ModelRow) -> dict[str, list[Misses]]:
    """Counted, by the board's name for the perturbation. They are those of one seed."""
    found: dict[str, list[Misses]] = {}
    for name in (CONTROL, *row.perturbations):
        seeds = row.under(name)
        scores = next((each for each in seeds if each.run.has_predictions), seeds[0])
        found[name] = []
        for task, tally in scores.tallies.items():
            asked = sum(tally.asked)
            misses = Misses(scores.run, tally.perturbation, task, asked, asked - sum(tally.correct))
            found[name].append(misses)
    return found


def read_sample(
    wanted: Sequence[Misses], say: Callable[[str], None]
) -> tuple[list[tuple[Misses, int]], dict[str, Table]]:
    """Fill in their records. Returns the places that were read, and the tables by digest.

    Where not all can be read, the first of `wanted` are preferred.
    """
    readable = _within_budget([misses for misses in wanted if misses.wrong])
    turns = list(islice(_in_turn(readable), MOST_MISSES))
    sizes = Counter(misses for misses, _ in turns)
    for misses in readable:
        if size := sizes[misses]:
            misses.drawn = _drawn(misses.wrong, size)
    by_run = list(grouped(filter(lambda m: m.drawn, readable), lambda m: m.run.path).values())
    for same in by_run:
        try:
            _read_records(same)
        except TabqaError as error:
            _pass_over(same, str(error), say)
    tables = _read_tables(by_run, say)
    return [(misses, misses.drawn[turn]) for misses, turn in turns if misses.records], tables


def example_questions(run: Run) -> dict[str, str]:
    """The first question of each task, as it is under the control."""
    tasks = {tally.task for tally in run.tallies}
    examples: dict[str, str] = {}
    for record in run.predictions(lambda r: r.perturbation == CONTROL and r.task not in examples):
        examples[record["task"]] = record["question"]
        if len(examples) == len(tasks):
            break
    return examples


@cache
def _drawn(wrong: int, size: int) -> tuple[int, ...]:
    """The same whatever else is on the page, so that links to the answers last."""
    return tuple(Random(0).sample(range(wrong), size))


def _within_budget(wanted: list[Misses]) -> list[Misses]:
    paths, budget = set(), MOST_PREDICTIONS
    for path, same in grouped(wanted, lambda misses: misses.run.path).items():
        if budget > 0 and same[0].run.has_predictions:
            paths.add(path)
            budget -= same[0].run.info.predictions
    return [misses for misses in wanted if misses.run.path in paths]


def _in_turn(wanted: list[Misses]) -> Iterator[tuple[Misses, int]]:
    """Each gets its first miss before any gets a second. After that, the controls get more."""

    def turns(waiting: list[Misses], pace: int) -> Iterator[tuple[int, Misses, int]]:
        for turn in range(MOST_OF_A_TASK):
            waiting = [misses for misses in waiting if misses.wrong > turn]
            yield from ((turn * pace, misses, turn) for misses in waiting)

    controls = turns([misses for misses in wanted if misses.perturbation == CONTROL], 1)
    others = turns([misses for misses in wanted if misses.perturbation != CONTROL], CONTROL_SHARE)
    return ((misses, turn) for _, misses, turn in merge(controls, others, key=itemgetter(0)))


def _read_records(same: list[Misses]) -> None:
    """Of one run."""
    by_key = {(misses.perturbation, misses.task): misses for misses in same}
    counters = {key: count() for key in by_key}
    drawn = {key: set(misses.drawn) for key, misses in by_key.items()}

    def is_drawn(key: tuple[str, str]) -> bool:
        return key in drawn and next(counters[key]) in drawn[key]

    run = same[0].run
    records = run.predictions(lambda r: not r.correct and is_drawn((r.perturbation, r.task)))
    found = grouped(records, lambda record: (record["perturbation"], record["task"]))
    for key, misses in by_key.items():
        if next(counters[key]) != misses.wrong:
            raise TabqaError(f"{run.path} is damaged: its answers do not add up to its scores.")
        misses.records = dict(zip(sorted(misses.drawn), found[key], strict=True))


def _read_tables(by_run: list[list[Misses]], say: Callable[[str], None]) -> dict[str, Table]:
    """Runs on one question set have the same tables, so few of their files need be opened."""
    needs = [{r["table_digest"] for m in same for r in m.records.values()} for same in by_run]
    missing = set().union(*needs)
    tables: dict[str, Table] = {}
    for same, needed in zip(by_run, needs, strict=True):
        if needed.isdisjoint(missing):
            continue
        try:
            tables |= same[0].run.tables(missing)
        except TabqaError as error:
            _pass_over(same, str(error), say)
            continue
        missing.difference_update(tables)
        if not needed.isdisjoint(missing):
            _pass_over(same, f"{same[0].run.path} is damaged: a table is missing.", say)
    return tables


def _pass_over(same: list[Misses], problem: str, say: Callable[[str], None]) -> None:
    say(f"Its wrong answers are left off the page: {problem}")
    for misses in same:
        misses.records = {}
