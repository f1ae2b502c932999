"""The ranking of one board."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tabqa_bench import ALL, CONTROL, TabqaError
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.pairing import by_question
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.statistics import Interval, Rank, Sample, ranks, wins


class Standing(NamedTuple):
    row: ModelRow
    score: Interval
    """On all tasks, without perturbation."""
    rank: Rank


def best_first(board: Board) -> list[ModelRow]:
    return sorted(board.rows, key=lambda row: (-row.sample(board.scopes[ALL]).value, row.label))


def standings(board: Board) -> list[Standing]:
    """The highest score first."""
    rows, scope = best_first(board), board.scopes[ALL]
    beats = wins([row.sample(scope) for row in rows])
    if scope.one_table and (paired := _paired_by_question(rows)):
        beats[np.ix_(list(paired), list(paired))] = wins(list(paired.values()))
    places = ranks(beats)
    return [Standing(row, row.score(scope), rank) for row, rank in zip(rows, places, strict=True)]


def paired_samples(board: Board, a: ModelRow, b: ModelRow) -> list[Sample]:
    """What the ranks test these two rows on."""
    scope = board.scopes[ALL]
    if scope.one_table and len(paired := _paired_by_question([a, b])) == 2:
        return list(paired.values())
    return [a.sample(scope), b.sample(scope)]


def _paired_by_question(rows: Sequence[ModelRow]) -> dict[int, Sample]:
    """By place, the rows whose single answers are stored. `compare` tests them in the same way."""
    samples = {}
    for place, row in enumerate(rows):
        # A damaged file of answers leaves the scores, and so the unpaired test.
        with suppress(TabqaError):
            if answers := by_question([scores.run for scores in row.under()], CONTROL):
                questions, seeds = answers
                samples[place] = questions.mean_of(questions.cells).sample(seeds)
    return samples
