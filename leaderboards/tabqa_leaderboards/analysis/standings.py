"""The ranking of one board."""

from typing import NamedTuple

from tabqa_bench import ALL
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.statistics import Interval, Rank, ranks, wins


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
    places = ranks(wins([row.sample(scope) for row in rows]))
    return [Standing(row, row.score(scope), rank) for row, rank in zip(rows, places, strict=True)]
