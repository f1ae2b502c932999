"""Scoring predictions, and counting them up by task and table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import Any

from tabqa_bench.cache.metric_keys import metric_fingerprint
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.perturbations import CONTROL
from tabqa_bench.contracts.suites import ALL, Average
from tabqa_bench.contracts.tables import Table
from tabqa_bench.contracts.text import short_hash
from tabqa_bench.loading.registry import Registry
from tabqa_bench.results.counting import PairCount, TaskCount, Values
from tabqa_bench.results.metrics import CheckedMetric, Value
from tabqa_bench.results.records import Pairs, Pooled, Prediction, Tally

MOST_REMEMBERED = 1 << 14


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
        self._counts: defaultdict[str, dict[str, TaskCount]] = defaultdict(dict)
        self._paired_controls: defaultdict[str, dict[str, TaskCount]] = defaultdict(dict)
        """By perturbation, the control's counts on the questions that were asked under it."""
        self._control: tuple[Prediction, Values] | None = None

    def add(self, record: Prediction, table: Table) -> None:
        """Set the record's `correct` and `score`, and count it. A control comes first."""
        answers, perturbation = record.get("answers") or [record["answer"]], record["perturbation"]
        values, record["correct"], record["score"] = self._judge(record, answers, table)
        count = _count_in(self._counts[perturbation], record)
        count.add(record, values)
        if swapped := record.get("swapped_answers"):
            count.obeyed[self._judge(record, swapped, table)[1]] += 1
        if perturbation == CONTROL:
            self._control = record, values
        elif self._control and self._control[0]["id"] == record["id"]:
            count.pairs = count.pairs or PairCount()
            count.pairs.add(self._control[0], record)
            _count_in(self._paired_controls[perturbation], record).add(*self._control)

    def tallies(self, trained_tasks: Set[str]) -> list[Tally]:
        """The counts so far."""
        tallies = []
        for perturbation, counts in self._counts.items():
            own = self._tallies(perturbation, counts, trained_tasks)
            if _questions(counts) < _questions(self._counts[CONTROL]):
                controls = self._tallies(
                    CONTROL, self._paired_controls[perturbation], trained_tasks
                )
                own = [replace(t, control=c) for t, c in zip(own, controls, strict=True)]
            tallies += own
        return tallies

    def _tallies(
        self, perturbation: str, counts: dict[str, TaskCount], trained_tasks: Set[str]
    ) -> list[Tally]:
        tallies = []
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
                pairs=Pairs(**vars(count.pairs)) if count.pairs else None,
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
        if judged := self._remembered.get(key):
            return judged
        facts = {"table": table, "kind": kind, "labels": labels}
        values = tuple([metric.value(prediction, answers, facts) for metric in self._metrics])
        if (first := values[0]) is None:
            raise TabqaError(f"Metric {self.ranking.name}: it ranks, so it cannot return None.")
        if isinstance(first, float):
            judged = values, first == 1, first
        else:
            correct = any(self.ranking.value(each, answers, facts) == first for each in answers)
            judged = values, correct, float(correct)
        if len(self._remembered) == MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[key] = judged
        return judged

    def _pooled(self, counts: Sequence[TaskCount]) -> dict[str, dict[str, Pooled]]:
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


def _count_in(counts: dict[str, TaskCount], record: Prediction) -> TaskCount:
    if (count := counts.get(record["task"])) is None:
        count = counts[record["task"]] = TaskCount(record["task"], record["group"])
    return count


def _questions(counts: dict[str, TaskCount]) -> int:
    return sum(count.values.total() for count in counts.values())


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
