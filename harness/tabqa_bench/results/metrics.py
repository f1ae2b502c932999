"""Calling a plugin's metric, and checking what it returns."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tabqa_bench.contracts.errors import TabqaError, blame, blamed
from tabqa_bench.contracts.metrics import Metric, WholeRunMetric

Counts = tuple[tuple[str, float], ...]
Value = float | Counts | None
"""One question's score, or its counts; `None` if the metric does not apply."""


class CheckedMetric:
    """A metric of either kind, whose failures name it."""

    def __init__(self, name: str, metric: Metric) -> None:
        self.name = name
        self._metric = metric
        self.is_whole_run = isinstance(metric, WholeRunMetric)
        self._call = metric.counts if isinstance(metric, WholeRunMetric) else metric
        further = list(inspect.signature(self._call).parameters)[2:]
        self.takes = [fact for fact in ("table", "kind", "labels") if fact in further]

    def value(
        self, prediction: str | None, answers: tuple[str, ...], facts: Mapping[str, Any]
    ) -> Value:
        """Of one prediction. `facts` has whatever a metric may take."""
        try:
            taken = {name: facts[name] for name in self.takes}
            if self.is_whole_run:
                return _counts(self._call(prediction or "", answers, **taken))
            # No answer scores 0, but only the metric knows whether it applies at all.
            score = self._call(answers[0] if prediction is None else prediction, answers, **taken)
            if score is None:
                return None
            return 0.0 if prediction is None else _share(score)
        except (Exception, SystemExit) as error:
            raise blamed(f"Metric {self.name}", error) from error

    def overall(self, values: Mapping[Any, int]) -> float | None:
        """Over some questions, given how many have each value. `None` if it divides by zero."""
        if not self.is_whole_run:
            return float(sum(value * n for value, n in values.items()) / sum(values.values()))
        with blame(f"Metric {self.name}"), suppress(ZeroDivisionError):
            return self._score(_added([values]))
        return None

    def sums(self, cells: Sequence[Counter[Any]]) -> list[float]:
        """The score of each cell of questions, added up; or what stands in for that.

        A whole-run metric is credited to the cells by how much it moves when each is left out.
        These pseudo-values add up to its value, and vary as it does, as true sums would.
        """
        if not self.is_whole_run:
            return [sum(value * n for value, n in cell.items()) for cell in cells]
        sizes = [cell.total() for cell in cells]
        totals, questions = _added(cells), sum(sizes)
        with blame(f"Metric {self.name}"):
            whole = self._score(totals)
            pulls = [0.0] * len(cells)
            for at, cell in enumerate(cells if len(cells) > 1 else ()):
                with suppress(ZeroDivisionError):  # too little is left for the metric to exist
                    rest = self._score(totals - _added([cell]))
                    pulls[at] = (whole - rest) * (questions - sizes[at])
        centre = whole - sum(pulls) / questions
        return [size * centre + pull for size, pull in zip(sizes, pulls, strict=True)]

    def _score(self, totals: Counter[str]) -> float:
        assert isinstance(self._metric, WholeRunMetric)
        return _share(self._metric.score(totals.copy()))


def _added(cells: Iterable[Mapping[Counts, int]]) -> Counter[str]:
    totals: Any = Counter()  # counts may be fractions
    for cell in cells:
        for counts, questions in cell.items():
            for name, count in counts:
                totals[name] += count * questions
    return Counter(totals)


def _share(score: Any) -> float:
    if type(score) is float and 0 <= score <= 1:  # the usual case, and the checks below are slow
        return score
    # A perfect BLEU comes out a rounding error above 1.
    if isinstance(score, str | Mapping | None) or not -1e-9 <= score <= 1 + 1e-9:
        raise TabqaError(f"it must return a number from 0 to 1, not {score!r}.")
    return min(max(float(score), 0.0), 1.0)


def _counts(given: Any) -> Counts | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(0 <= count < 1e15 for count in given.values()):
        raise TabqaError(f"counts must return a dict of numbers, none below 0, not {given!r:.80}.")
    return tuple(sorted((name, count) for name, count in given.items() if count))
