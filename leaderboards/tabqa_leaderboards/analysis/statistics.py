"""Intervals and paired tests for means of task scores, clustered by table.

Every figure is a weighted sum of task scores, so its error is a sum of one residual per table,
and the residuals of two models on the same questions can be subtracted table by table.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabqa_leaderboards.analysis import formulas
from tabqa_leaderboards.analysis.formulas import ALPHA, Variance

Array = NDArray[Any]
Verdict = Literal["better", "worse", "undecided"]


@dataclass(frozen=True)
class Interval:
    """A score with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Interval):
    """A difference of two scores, with its 95% interval and its test."""

    p_value: float
    """Two-sided, against no difference."""

    @property
    def verdict(self) -> Verdict:
        """It rests on this test alone, so it is the same beside any other results."""
        if self.p_value >= ALPHA:
            return "undecided"
        return "better" if self.value > 0 else "worse"


class Rank(NamedTuple):
    """The range of places that a model's tests allow. `best` is its rank."""

    best: int
    """One more than the number of models that are significantly better."""
    worst: int
    """The number of models, less those that are significantly worse."""


class Design(NamedTuple):
    """How much a set of questions can tell, whoever answers them."""

    questions: float
    """Kish's effective number: questions of unequal weight count for less than equal ones."""
    freedom: float
    """Likewise the number of tables, less one. Within a single table, that of its questions."""
    reach: float = 1.0
    """The most that two models can differ by."""


@dataclass(frozen=True)
class Evidence:
    """One model's score, and all that its interval and its tests are made from."""

    design: Design
    value: float
    by_table: Array
    """Each table's part in the score's error."""
    unpaired: float
    """The binomial variance, which stands in for the residuals if there is only one table."""
    between_seeds: Variance
    """Of the mean of the seeds' scores."""
    counted_twice: float
    """The seeds' disagreement on single tables, which is in `by_table` and in `between_seeds`."""
    is_proportion: bool
    """Whether every answer is either right or wrong."""

    @property
    def between_tables(self) -> float:
        """The variance that is not the seeds'."""
        return max(float(self.by_table @ self.by_table) + self.unpaired - self.counted_twice, 0)


@dataclass(frozen=True)
class Sample(Evidence):
    """Evidence that keeps its seeds apart."""

    values: Array
    """By seed."""
    residuals: Array
    """By seed and table."""

    @staticmethod
    def of_seeds(
        design: Design, values: Array, residuals: Array, unpaired: float, is_proportion: bool
    ) -> "Sample":
        count = len(values)
        value, by_table, between, twice = values[0], residuals[0], Variance(0.0, 1), 0.0
        if count > 1:
            value, by_table = values.mean(), residuals.mean(axis=0)
            # Rounded, so that seeds with equal scores have no spread at all.
            between = Variance(round(values.var(ddof=1) / count, 24), count - 1)
            twice = min(((residuals - by_table) ** 2).sum() / (count - 1) / count, between.size)
        return Sample(
            design=design,
            # Likewise, so that equal counts give equal scores whatever the order of the sum.
            value=round(float(value), 12) + 0.0,
            by_table=by_table,
            unpaired=unpaired,
            between_seeds=between,
            counted_twice=twice,
            is_proportion=is_proportion,
            values=values,
            residuals=residuals,
        )

    def less(self, other: "Sample") -> "Sample":
        """Seed by seed, for two results of the same checkpoints."""
        return Sample.of_seeds(
            self.design,
            self.values - other.values,
            self.residuals - other.residuals,
            self.unpaired + other.unpaired,
            self.is_proportion and other.is_proportion,
        )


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
        self.table_ids = list(numbers)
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
        cell_weights = (self._task_weights / self._task_sizes)[self._task]
        reach = round(float(np.abs(self._task_weights).sum()), 12)
        self._task_shares = np.abs(self._task_weights) / reach

        shares = np.bincount(self._table, np.abs(cell_weights) * self._asked) / reach
        self.one_table = len(shares) == 1
        size = float(1 / (cell_weights**2 * self._asked).sum())
        tables = size if self.one_table else float(1 / (shares**2).sum())
        self.design = Design(size, max(tables - 1, 1), reach)

        # A residual is smaller than the error behind it by the cell's pull on its own centre (CR2).
        pull = self._asked / self._task_sizes[self._task]
        self._alone = pull == 1
        pull = np.where(self._alone, 0 if self.one_table else shares[self._table], pull)
        self._scale = cell_weights / np.sqrt(1 - pull)

    def sample(self, seeds: Iterable[Array]) -> Sample:
        """`seeds` holds, for each seed, the sum of the questions' scores in every cell."""
        values, residuals, unpaired, is_proportion = [], [], [], True
        for sums in seeds:
            earned = sums[self._cells]
            scores = np.bincount(self._task, earned) / self._task_sizes
            overall = _within(scores @ self._task_shares, 0, 1)
            # A task with one table cannot vary around its own score.
            expected = np.where(self._alone, overall, scores[self._task]) * self._asked
            by_table = np.bincount(self._table, (earned - expected) * self._scale)
            values.append(scores @ self._task_weights)
            residuals.append(np.zeros(1) if self.one_table else by_table)
            unpaired.append(overall * (1 - overall) / self.design.questions)
            is_proportion = is_proportion and not (earned % 1).any()
        return Sample.of_seeds(
            self.design,
            np.array(values),
            np.array(residuals),
            sum(unpaired) / len(unpaired) if self.one_table else 0.0,
            is_proportion,
        )


def score(evidence: Evidence) -> Interval:
    """Korn and Graubard's interval: the exact binomial one, at the effective sample size."""
    design, value = evidence.design, _within(evidence.value, 0, 1)
    binomial = min(value * (1 - value) / design.questions, evidence.between_tables)
    # What clustering adds to that is poorly known if a few tables hold most of the errors.
    freedom = min(formulas.pan_wall_freedom(evidence.by_table), design.freedom)
    half_width = formulas.margin(
        Variance(binomial, design.freedom),
        Variance(evidence.between_tables - binomial, freedom),
        evidence.between_seeds,
    )
    # The size if the questions were independent, which is also that of a score of 0 or 1.
    independent = Variance(0.25 / design.questions, design.freedom).margin()
    size = most = formulas.korn_graubard_size(0.5, independent, design.questions)
    if 0 < value < 1 and half_width > 1e-9:
        size = formulas.korn_graubard_size(value, half_width, design.questions)
    # Partial marks can truly vary less than right and wrong answers do.
    low, high = formulas.clopper_pearson(value, min(size, most) if evidence.is_proportion else size)
    # However little they vary, no result rules out more than a perfect one does.
    perfect = (ALPHA / 2) ** (1 / most)
    return Interval(
        value, _within(low, 0, min(value, perfect)), _within(high, max(value, 1 - perfect), 1)
    )


def change(paired: Sample) -> Difference:
    """Test a difference made with `Sample.less`."""
    return _tested(paired.value, paired.between_tables, paired.design, paired.between_seeds)


def difference(first: Evidence, second: Evidence) -> Difference:
    """The second less the first: paired by table, but the models' seeds are unrelated."""
    by_table = second.by_table - first.by_table
    own = sum(each.unpaired - each.counted_twice for each in (first, second))
    variance = max(by_table @ by_table + own, 0)
    seeds = formulas.welch([first.between_seeds, second.between_seeds])
    return _tested(round(second.value - first.value, 12), variance, first.design, seeds)


def wins(models: Sequence[Evidence]) -> Array:
    """Whether each row's model is significantly better than each column's, as in `difference`."""
    residuals = np.array([each.by_table for each in models])
    products = residuals @ residuals.T
    own = products.diagonal() + [each.unpaired - each.counted_twice for each in models]
    variance = np.maximum(own[:, None] + own - 2 * products, 0)
    size, freedom = np.array([each.between_seeds for each in models]).T
    seeds = formulas.welch([Variance(size[:, None], freedom[:, None]), Variance(size, freedom)])
    values = np.array([each.value for each in models])
    tables = _paired(variance, models[0].design)
    return np.asarray(values[:, None] - values > formulas.margin(tables, seeds))


def ranks(beats: Array) -> list[Rank]:
    """From a matrix such as `wins` gives."""
    better, worse = beats.sum(axis=0).tolist(), beats.sum(axis=1).tolist()
    return [Rank(1 + above, len(beats) - below) for above, below in zip(better, worse, strict=True)]


def _paired(variance: Any, design: Design) -> Variance:
    """Bonett and Price add one disagreement each way, so that models which agree get a width."""
    return Variance(variance + 2 * (design.reach / design.questions) ** 2, design.freedom)


def _tested(value: float, variance: float, design: Design, seeds: Variance) -> Difference:
    tables = _paired(variance, design)
    half = formulas.margin(tables, seeds)
    low, high = (_within(end, -design.reach, design.reach) for end in (value - half, value + half))
    return Difference(value, low, high, formulas.p_value(value, tables, seeds))


def _within(value: float, lowest: float, highest: float) -> float:
    return round(float(min(max(value, lowest), highest)), 12)
