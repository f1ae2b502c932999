"""Intervals and paired tests for means of task scores, clustered by table.

Every figure is a weighted sum of task scores, so its error is a sum of one residual per table,
and the residuals of two models on the same questions can be subtracted table by table.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
UNSEEN_DEVIATION = 0.1
"""How far the seeds' standard deviation may exceed the one observed. Without a bound, a t test
on two seeds cannot tell 0.2 from 0.9."""
_TINY = 1e-300
Array = NDArray[Any]


@dataclass(frozen=True)
class Interval:
    """A score, or a difference of scores, with its 95% interval."""

    value: float
    low: float
    high: float
    p_value: float | None = None
    """Two-sided, against no difference. A score has none."""


class Spread(NamedTuple):
    """How uncertain a figure is, or each of an array of them."""

    variance: Any
    freedom: Any
    most: Any
    """The variance if seeds vary as much as is plausible."""
    table_freedom: float

    def critical(self) -> float:
        """Half the width of a 95% interval, in standard errors."""
        usual, known = stdtrit([self.freedom, self.table_freedom], 1 - ALPHA / 2)
        return float(min(usual, known * np.sqrt((self.most + _TINY) / (self.variance + _TINY))))

    def p_value(self, value: Any) -> Any:
        usual = stdtr(self.freedom, -np.abs(value) / np.sqrt(self.variance))
        return 2 * np.minimum(usual, stdtr(self.table_freedom, -np.abs(value) / np.sqrt(self.most)))


class Seeds(NamedTuple):
    """How a mean varies with the seeds that were drawn; or arrays of the same."""

    variance: Any
    freedom: Any
    counted: Any
    """The part that is the seeds' disagreement on single tables, which the residuals hold too."""
    distinct: Any
    """Seeds that gave the same answers are no more evidence than one."""
    most: Any


class Questions:
    """How many questions each task asks about each table. A task and a table make a cell."""

    def __init__(
        self,
        tasks: Mapping[Any, tuple[Sequence[Hashable], Sequence[int] | Array]],
        average: str = "tasks",
    ) -> None:
        self._average = average
        numbers: dict[Hashable, int] = {}
        self.table = np.array(
            [numbers.setdefault(id, len(numbers)) for ids, _ in tasks.values() for id in ids]
        )
        self.asked = np.concatenate([asked for _, asked in tasks.values()])
        self.table_count = len(numbers)
        sizes = [len(ids) for ids, _ in tasks.values()]
        parts = np.split(np.arange(len(self.asked)), np.cumsum(sizes)[:-1])
        self.cells = dict(zip(tasks, parts, strict=True))

    def mean_of(self, tasks: Iterable[Any], group: str = "") -> "Scope":
        """The mean of these tasks' scores, in which each task or each question counts equally."""
        sizes = dict.fromkeys(tasks, 1)
        if self._average == "questions":
            sizes = {task: int(self.asked[self.cells[task]].sum()) for task in sizes}
        total = sum(sizes.values())
        return Scope(self, {task: size / total for task, size in sizes.items()}, group)

    def gap(self, these: Sequence[Any], those: Sequence[Any]) -> "Scope":
        """The mean of `these` tasks less the mean of `those`."""
        weights = dict.fromkeys(these, 1 / len(these)) | dict.fromkeys(those, -1 / len(those))
        return Scope(self, weights)


class Scope:
    """A weighted sum of task scores, ready to be taken of any model's answers."""

    def __init__(self, questions: Questions, weights: Mapping[Any, float], group: str = "") -> None:
        self.task_weights = weights
        self.group = group
        """The name of these tasks, if they are a group or all that there are."""
        parts = [questions.cells[task] for task in weights]
        self._cells = np.concatenate(parts)
        self._task = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        self._table = np.unique(questions.table[self._cells], return_inverse=True)[1]
        self._asked = questions.asked[self._cells]
        self._task_sizes = np.bincount(self._task, self._asked)
        self._task_weights = np.array(list(weights.values()))
        self._weights = (self._task_weights / self._task_sizes)[self._task]
        self.reach = float(np.abs(self._task_weights).sum())
        """The most that two models can differ by."""

        shares = np.bincount(self._table, np.abs(self._weights) * self._asked) / self.reach
        self.one_table = len(shares) == 1
        # Kish's effective sizes: unequal weights count for less than equal ones.
        self.questions = float(1 / (self._weights**2 * self._asked).sum())
        self.tables = self.questions if self.one_table else float(1 / (shares**2).sum())
        self.freedom = max(self.tables - 1, 1)

        # A residual is smaller than the error behind it by the cell's pull on its own centre (CR2).
        pull = self._asked / self._task_sizes[self._task]
        self._alone = pull == 1
        pull = np.where(self._alone, 0 if self.one_table else shares[self._table], pull)
        self._scale = self._weights / np.sqrt(1 - pull)

    def sample(self, seeds: Iterable[Array]) -> "Sample":
        """`seeds` holds, for each seed, the sum of the questions' scores in every cell."""
        values, residuals, unpaired = [], [], []
        for sums in seeds:
            earned = sums[self._cells]
            scores = np.bincount(self._task, earned) / self._task_sizes
            overall = _within(scores @ np.abs(self._task_weights) / self.reach, 0, 1)
            # A task with one table cannot vary around its own score.
            expected = np.where(self._alone, overall, scores[self._task]) * self._asked
            by_table = np.bincount(self._table, (earned - expected) * self._scale)
            values.append(scores @ self._task_weights)
            residuals.append(np.zeros(1) if self.one_table else by_table)
            unpaired.append(overall * (1 - overall) / self.questions if self.one_table else 0)
        return Sample(self, np.array(values), np.array(residuals), float(np.mean(unpaired)))


@dataclass(frozen=True)
class Sample:
    """One model's result in a scope."""

    scope: Scope
    values: Array
    """By seed."""
    residuals: Array
    """By seed and table."""
    unpaired: float
    """The binomial variance, which stands in for the residuals if there is only one table."""

    @cached_property
    def value(self) -> float:
        # Rounded, so that equal counts give equal scores whatever the order of the sum.
        return round(float(self.values.mean()), 12) + 0.0

    @cached_property
    def by_table(self) -> Array:
        return np.asarray(self.residuals.mean(axis=0))

    @cached_property
    def between_seeds(self) -> Seeds:
        count = len(self.values)
        distinct = len(set(zip(self.values, map(bytes, self.residuals), strict=True)))
        if distinct == 1:
            return Seeds(0.0, 1, 0.0, 1, 0.0)
        counted = ((self.residuals - self.by_table) ** 2).sum() / (count - 1)
        deviation = self.values.std(ddof=1)
        most = (deviation + UNSEEN_DEVIATION) ** 2
        return Seeds(deviation**2 / count, count - 1, counted / count, distinct, most / count)

    def less(self, other: Self) -> Self:
        """Seed by seed, for two results of the same checkpoints."""
        return replace(
            self,
            values=self.values - other.values,
            residuals=self.residuals - other.residuals,
            unpaired=self.unpaired + other.unpaired,
        )


def score(sample: Sample) -> Interval:
    """Wilson's interval, at the number of independent questions that has this variance."""
    scope, value = sample.scope, _within(sample.value, 0, 1)
    spread = _total(
        sample.by_table @ sample.by_table + sample.unpaired, scope, sample.between_seeds
    )
    # Few errors say little about how errors cluster. Half an error that clusters fully is added,
    # so that with none at all each table counts as one question.
    answers = scope.questions * sample.between_seeds.distinct
    prior = 0.5 / answers
    size = min((value * (1 - value) + prior) / (spread.variance + prior / scope.tables), answers)
    pad = spread.critical() ** 2 / size
    centre = (value + pad / 2) / (1 + pad)
    half = np.sqrt(pad * value * (1 - value) + pad**2 / 4) / (1 + pad)
    return Interval(value, _within(centre - half, 0, value), _within(centre + half, value, 1))


def change(paired: Sample) -> Interval:
    """Test a difference made with `Sample.less`."""
    variance = paired.by_table @ paired.by_table + paired.unpaired
    return _tested(paired.value, variance, paired.scope, paired.between_seeds)


def difference(first: Sample, second: Sample) -> Interval:
    """The second less the first: paired by table, but the models' seeds are unrelated."""
    by_table = second.by_table - first.by_table
    variance = by_table @ by_table + first.unpaired + second.unpaired
    value = round(second.value - first.value, 12)
    return _tested(value, variance, first.scope, first.between_seeds, second.between_seeds)


def holm(p_values: Sequence[float] | Array) -> Array:
    """Adjust p-values, so that the chance of any false finding among them is at most `ALPHA`."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.asarray(np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)])


def pairwise(samples: Sequence[Sample]) -> Array:
    """The p-values of `difference` for all pairs at once, in the order of `np.triu_indices`."""
    first, second = np.triu_indices(len(samples), 1)
    residuals = np.array([sample.by_table for sample in samples])
    products = residuals @ residuals.T
    own = products.diagonal() + [sample.unpaired for sample in samples]
    values = np.array([sample.value for sample in samples])
    seeds = np.array([sample.between_seeds for sample in samples])
    variance = np.maximum(own[first] + own[second] - 2 * products[first, second], 0)
    spread = _paired(variance, samples[0].scope, Seeds(*seeds[first].T), Seeds(*seeds[second].T))
    return np.asarray(spread.p_value(values[second] - values[first]))


def ranks(samples: Sequence[Sample]) -> list[int]:
    """Given the best first. A new rank starts at a model told apart from one in the last rank."""
    apart = np.zeros((len(samples), len(samples)), dtype=bool)
    apart[np.triu_indices(len(samples), 1)] = holm(pairwise(samples)) < ALPHA
    result = [1]
    for place in range(1, len(samples)):
        result.append(place + 1 if apart[result[-1] - 1 : place, place].any() else result[-1])
    return result


def _total(tables: Any, scope: Scope, *models: Seeds) -> Spread:
    """Add what the models' seeds contribute beyond the variance between tables."""
    whole = sum(seeds.variance for seeds in models)
    counted = sum(seeds.counted for seeds in models)
    welch = sum(seeds.variance**2 / seeds.freedom for seeds in models) / (whole**2 + _TINY)
    # A few seeds often understate their spread, and Satterthwaite's rule then covers as little as
    # 88%. So the degrees of freedom allow for a larger spread; 3 and 2 were set by simulation.
    possible = np.maximum(3 * whole - 2 * counted, 0)
    share = possible / (tables + possible + _TINY)
    freedom = 1 / ((1 - share) / scope.freedom + share * welch)
    most = tables + sum(seeds.most for seeds in models)
    return Spread(tables + np.maximum(whole - counted, 0), freedom, most, scope.freedom)


def _paired(variance: Any, scope: Scope, *seeds: Seeds) -> Spread:
    # One unseen disagreement, so that models which agreed on every question still get a width.
    answers = scope.questions * np.min([model.distinct for model in seeds], axis=0)
    unseen = scope.reach**2 / (answers * scope.tables)
    return _total(variance + unseen, scope, *seeds)


def _tested(value: float, variance: float, scope: Scope, *seeds: Seeds) -> Interval:
    spread = _paired(variance, scope, *seeds)
    half = spread.critical() * np.sqrt(spread.variance)
    low, high = (_within(end, -scope.reach, scope.reach) for end in (value - half, value + half))
    return Interval(value, low, high, float(spread.p_value(value)))


def _within(value: float, lowest: float, highest: float) -> float:
    return round(float(min(max(value, lowest), highest)), 12)
