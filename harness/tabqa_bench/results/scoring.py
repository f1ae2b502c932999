"""Scoring predictions, and counting them up by task and table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from tabqa_bench.cache.metric_keys import metric_fingerprint
from tabqa_bench.contracts.calls import UNANSWERED
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.suites import ALL, Average
from tabqa_bench.contracts.tables import Table
from tabqa_bench.contracts.text import short_hash
from tabqa_bench.loading.registry import Registry
from tabqa_bench.results.metrics import CheckedMetric, Value
from tabqa_bench.results.records import CONSISTENCY, OBEDIENCE, Pooled, Prediction, Tally

MOST_REMEMBERED = 1 << 14
Values = tuple[Value, ...]
"""One question's, by metric."""


@dataclass
class _TaskCount:
    task: str
    group: str
    by_table: defaultdict[str, Counter[Value]] = field(default_factory=lambda: defaultdict(Counter))
    """How many questions have each value of the ranking metric."""
    correct: Counter[str] = field(default_factory=Counter)
    values: Counter[Values] = field(default_factory=Counter)
    errors: int = 0
    unanswered: Counter[str] = field(default_factory=Counter)
    wholly_right: dict[str, bool] = field(default_factory=dict)
    """By contrast set."""
    obeyed: Counter[bool] = field(default_factory=Counter)

    def contrasts(self) -> dict[str, float]:
        """What only contrast sets can show."""
        counts = {CONSISTENCY: Counter(self.wholly_right.values()), OBEDIENCE: self.obeyed}
        return {name: round(n[True] / n.total(), 6) for name, n in counts.items() if n}

    def cells(self) -> list[Counter[Value]]:
        return [self.by_table[table] for table in sorted(self.by_table)]


class Scorer:
    """Applies the suite's metrics, of which the first ranks, and all that are for every suite."""

    def __init__(self, registry: Registry, declared: Sequence[str], average: Average) -> None:
        metrics = {n: registry.get("metric", n) for n in [*declared, *registry.names("metric")]}
        self._metrics = [
            CheckedMetric(name, metric)
            for name, metric in metrics.items()
            if name in declared or not getattr(metric, "suite_only", False)
        ]
        self.ranking = self._metrics[0]
        self._registry = registry
        self._pools = average == "questions" and any(m.is_whole_run for m in self._metrics)
        self._remembered: dict[tuple[object, ...], tuple[Values, bool, float]] = {}
        self._counts: defaultdict[str, dict[str, _TaskCount]] = defaultdict(dict)

    def add(self, record: Prediction, table: Table) -> None:
        """Set the record's `correct` and `score`, and count it."""
        answers = record.get("answers") or [record["answer"]]
        values, record["correct"], record["score"] = self._judge(record, answers, table)
        counts = self._counts[record["perturbation"]]
        if (count := counts.get(record["task"])) is None:
            count = counts[record["task"]] = _TaskCount(record["task"], record["group"])
        count.by_table[record["table"]][values[0]] += 1
        if record["correct"]:
            count.correct[record["table"]] += 1
        count.values[values] += 1
        if "error" in record:
            count.errors += 1
        elif "reason" in record and record["prediction"] is None:
            why = record["reason"].partition(":")[0]
            if why in UNANSWERED:
                count.unanswered[why] += 1
        if name := record.get("contrast_set"):
            count.wholly_right[name] = count.wholly_right.get(name, True) and record["correct"]
        if swapped := record.get("swapped_answers"):
            count.obeyed[self._judge(record, swapped, table)[1]] += 1

    def tallies(self, trained_tasks: Set[str]) -> list[Tally]:
        """The counts so far."""
        tallies = []
        for perturbation, counts in self._counts.items():
            pooled = self._pooled(list(counts.values())) if self._pools and len(counts) > 1 else {}
            for task, count in counts.items():
                tables, cells = sorted(count.by_table), count.cells()
                tally = Tally(
                    perturbation=perturbation,
                    task=task,
                    group=count.group,
                    seen=task in trained_tasks,
                    tables=list(map(short_hash, tables)),
                    asked=[cell.total() for cell in cells],
                    correct=[count.correct[table] for table in tables],
                    errors=count.errors,
                    metrics=count.contrasts() | _overall(self._metrics, count.values),
                    scores=_rounded(self.ranking.sums(cells)),
                    pooled=pooled.get(task, {}),
                    unanswered=dict(sorted(count.unanswered.items())),
                )
                tallies.append(tally)
        return tallies

    def summary(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        """The fields of `RunInfo` that scoring decides."""
        return {
            "scoring": "whole_run" if self.ranking.is_whole_run else "question",
            "metric_fingerprints": {
                metric.name: metric_fingerprint(self._registry, metric.name)
                for metric in self._metrics
            },
            "predictions": sum(sum(tally.asked) for tally in tallies),
            "correct": sum(sum(tally.correct) for tally in tallies),
            "errors": sum(tally.errors for tally in tallies),
        }

    def _judge(
        self, record: Prediction, right: Sequence[str], table: Table
    ) -> tuple[Values, bool, float]:
        prediction, answers = record["prediction"], tuple(right)
        kind, labels = record.get("kind", "text"), tuple(record.get("labels", ()))
        # By digest, because a perturbation may make a large table for every question.
        key = prediction, answers, kind, labels, table.digest
        if key not in self._remembered:
            if len(self._remembered) == MOST_REMEMBERED:
                self._remembered.clear()
            facts = {"table": table, "kind": kind, "labels": labels}
            values = tuple(metric.value(prediction, answers, facts) for metric in self._metrics)
            if (first := values[0]) is None:
                raise TabqaError(f"Metric {self.ranking.name}: it ranks, so it cannot return None.")
            if isinstance(first, float):
                self._remembered[key] = values, first == 1, first
            else:
                correct = any(self.ranking.value(each, answers, facts) == first for each in answers)
                self._remembered[key] = values, correct, float(correct)
        return self._remembered[key]

    def _pooled(self, counts: Sequence[_TaskCount]) -> dict[str, dict[str, Pooled]]:
        """By task, then by the group of tasks that whole-run metrics are added up over."""
        pooled: defaultdict[str, dict[str, Pooled]] = defaultdict(dict)
        for group in dict.fromkeys([ALL, *(count.group for count in counts)]):
            members = [count for count in counts if group in (ALL, count.group)]
            values: Counter[Values] = Counter()
            for count in members:
                values.update(count.values)
            metrics = _overall(self._metrics, values)
            sums = iter(self.ranking.sums([cell for count in members for cell in count.cells()]))
            for count in members:
                scores = _rounded(next(sums) for _ in count.by_table)
                pooled[count.task][group] = Pooled(scores, metrics)
        return pooled


def _overall(metrics: Sequence[CheckedMetric], values: Counter[Values]) -> dict[str, float]:
    """A metric that does not apply to every question is left out."""
    overall = {}
    for at, metric in enumerate(metrics):
        own: dict[Value, int] = {}
        for each, questions in values.items():
            own[each[at]] = own.get(each[at], 0) + questions
        if None not in own and (value := metric.overall(own)) is not None:
            overall[metric.name] = round(value, 6)
    return overall


def _rounded(sums: Iterable[float]) -> list[float]:
    return [round(each, 12) for each in sums]
