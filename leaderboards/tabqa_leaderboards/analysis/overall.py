"""The ranking across suites. A model's overall score is the mean of its scores on the suites."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tabqa_bench import ALL
from tabqa_leaderboards.analysis import formulas
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.formulas import Variance
from tabqa_leaderboards.analysis.naming import grouped, source
from tabqa_leaderboards.analysis.rows import ModelRow
from tabqa_leaderboards.analysis.standings import standings
from tabqa_leaderboards.analysis.statistics import (
    Design,
    Evidence,
    Interval,
    Rank,
    Sample,
    ranks,
    score,
    wins,
)


class SuiteColumn(NamedTuple):
    """A board that counts in the overall score."""

    name: str
    """The suite, and the split if several of its splits count."""
    board: Board
    weight: float


@dataclass(frozen=True)
class OverallRow:
    label: str
    reference: bool
    rows: list[ModelRow | None]
    """The model's row in each column, if it was run there."""
    score: Interval | None = None
    """`None`, as the rank is, if it lacks a column."""
    rank: Rank | None = None

    @property
    def present(self) -> list[ModelRow]:
        return [row for row in self.rows if row]


class Overall(NamedTuple):
    columns: list[SuiteColumn]
    rows: list[OverallRow]
    """The highest score first, and then the models that have none."""
    left_out: list[Board]
    """The suites' other question sets, which fewer models were run on, or which are smaller."""


def overall(boards: Sequence[Board]) -> Overall:
    columns = suite_columns(boards)
    by_model = [{(r.label, r.reference): r for r in column.board.rows} for column in columns]
    models = dict.fromkeys(model for rows in by_model for model in rows)
    every = [OverallRow(*model, [rows.get(model) for rows in by_model]) for model in models]
    partial = [row for row in every if not all(row.rows)]
    partial.sort(key=lambda row: (row.reference, -len(row.present), row.label))
    ranked = _ranked(columns, [row for row in every if all(row.rows)])
    counted = [column.board for column in columns]
    return Overall(columns, ranked + partial, [b for b in boards if b not in counted])


def suite_columns(boards: Sequence[Board]) -> list[SuiteColumn]:
    """The boards that count, with weights that make each suite count once."""
    suites = [_counted(same) for same in grouped(boards, lambda b: source(b.info)).values()]
    return [
        SuiteColumn(_name(board, same), board, 1 / len(suites) / len(same))
        for same in suites
        for board in same
    ]


def _counted(boards: Sequence[Board]) -> list[Board]:
    """Of one suite's boards, the one with most models, and its other splits that have as many."""

    def models(board: Board) -> tuple[int, int]:
        own = sum(not row.reference for row in board.rows)
        return own, 0 if own else len(board.rows)

    def merit(board: Board) -> tuple[object, ...]:
        size = int(board.questions.asked.sum())
        return models(board), board.info.part == "test", size, board.info.recency

    def recipe(board: Board) -> tuple[object, ...]:
        info = board.info
        profile = info.profile if info.sized_by_profile else None
        return models(board), profile, info.part, info.limit, info.metric, info.suite_revision

    best = max(boards, key=merit)
    alike = (board for board in boards if recipe(board) == recipe(best))
    return [max(same, key=merit) for same in grouped(alike, lambda b: b.info.split).values()]


def _name(board: Board, counted: Sequence[Board]) -> str:
    suite = source(board.info)
    return f"{suite} split {board.info.split}" if len(counted) > 1 else suite


def _ranked(columns: Sequence[SuiteColumn], rows: Sequence[OverallRow]) -> list[OverallRow]:
    if not rows:
        return []
    if len(columns) == 1:
        return [
            OverallRow(row.label, row.reference, [row], interval, rank)
            for row, interval, rank in standings(columns[0].board)
        ]
    mean = MeanOfSuites(columns)
    models = [mean.evidence(row.present) for row in rows]
    ranked = [
        replace(row, score=score(evidence), rank=rank)
        for row, evidence, rank in zip(rows, models, ranks(wins(models)), strict=True)
    ]
    return sorted(ranked, key=lambda row: (-row.score.value if row.score else 0, row.label))


class MeanOfSuites:
    """Suites may ask about the same tables, so each table's residuals are added over all."""

    def __init__(self, columns: Sequence[SuiteColumn]) -> None:
        self._scopes = [column.board.scopes[ALL] for column in columns]
        self._weights = [column.weight for column in columns]
        numbers: dict[object, int] = {}
        self._places = [
            np.array([numbers.setdefault(id, len(numbers)) for id in c.board.questions.table_ids])
            for c in columns
        ]
        self._table_count = len(numbers)
        designs = [(w, scope.design) for w, scope in zip(self._weights, self._scopes, strict=True)]
        questions = 1 / sum(weight**2 / design.questions for weight, design in designs)
        # A suite of few tables has most of the variance, and so decides the degrees of freedom.
        parts = [Variance(w**2 / (design.freedom + 1), design.freedom) for w, design in designs]
        freedom = float(formulas.welch(parts).freedom)
        if not any(scope.one_table for scope in self._scopes):
            freedom = min(freedom, self._table_count - 1)
        self._design = Design(questions, freedom)

    def evidence(self, rows: Sequence[ModelRow]) -> Evidence:
        """Suites that were run with the same seeds are averaged seed by seed."""
        samples = [row.sample(scope) for row, scope in zip(rows, self._scopes, strict=True)]
        parts = []
        for seeds, members in grouped(range(len(rows)), lambda at: tuple(rows[at].seeds)).items():
            values, residuals = np.zeros(len(seeds)), np.zeros((len(seeds), self._table_count))
            for at in members:
                values += self._weights[at] * samples[at].values
                residuals[:, self._places[at]] += self._weights[at] * samples[at].residuals
            parts.append(Sample.of_seeds(self._design, values, residuals, 0.0, False))
        return Evidence(
            self._design,
            round(sum(part.value for part in parts), 12),
            np.sum([part.by_table for part in parts], axis=0),
            sum(w**2 * sample.unpaired for w, sample in zip(self._weights, samples, strict=True)),
            formulas.welch([part.between_seeds for part in parts]),
            sum(part.counted_twice for part in parts),
            all(sample.is_proportion for sample in samples),
        )
