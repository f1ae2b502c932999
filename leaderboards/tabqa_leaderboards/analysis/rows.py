"""One model's scores on one question set, over its seeds and perturbations."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tabqa_bench import CONTROL, Run, RunInfo, Tally
from tabqa_leaderboards.analysis.naming import in_usual_order, model_of
from tabqa_leaderboards.analysis.statistics import (
    Array,
    Difference,
    Interval,
    Questions,
    Sample,
    Scope,
    change,
    score,
)


@dataclass(frozen=True)
class RunScores:
    """One run under one perturbation."""

    run: Run
    tallies: dict[str, Tally]
    """By task."""
    sums: Array
    """The ranking metric, added up in each cell of the board's questions."""
    pooled_sums: dict[str, Array]
    """What stands in for those in a group, if a whole-run metric is added up over its tasks."""
    subset: "Subset | None" = None
    """If the perturbation left questions out. The sums are then in the subset's cells."""

    def sums_in(self, scope: Scope) -> Array:
        return self.pooled_sums.get(scope.group, self.sums)

    def within(self, scope: Scope) -> Scope | None:
        """The part of a board's scope that was asked, if any was."""
        if self.subset is None:
            return scope
        tasks = [task for task in scope.task_weights if task in self.tallies]
        return self.subset.questions.mean_of(tasks, scope.group) if tasks else None

    def metric(self, name: str, whole: Scope) -> float:
        """Any metric's value in the scope; NaN unless every task has it."""
        if (scope := self.within(whole)) is None:
            return np.nan
        value = 0.0
        for task, weight in scope.task_weights.items():
            tally = self.tallies[task]
            value += weight * tally.pooled.get(scope.group, tally).metrics.get(name, np.nan)
        return value


@dataclass(frozen=True)
class Subset:
    """The questions that a perturbation was paired on, and the control's scores on them."""

    questions: Questions
    control: RunScores


@dataclass
class ModelRow:
    """One model on one question set."""

    label: str
    """What every format prints, and `compare` and `show` take. It is the same on every board."""
    seeds: dict[int, dict[str, RunScores]]
    """By seed, then by perturbation. Every seed has the control."""
    reference: bool
    given_name: str | None = None
    """From `--name` or a study."""
    _samples: dict[tuple[Scope, str], Sample] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def name(self) -> str:
        """The label without the words that tell the row from its neighbours."""
        return self.given_name or model_of(self.info)

    @cached_property
    def runs(self) -> list[Run]:
        """Those that its figures come from."""
        return list({scores.run.path: scores.run for scores in self.all_scores}.values())

    @property
    def info(self) -> RunInfo:
        return self.runs[0].info

    @property
    def all_scores(self) -> list[RunScores]:
        """Of every seed and perturbation."""
        return [scores for seed in self.seeds.values() for scores in seed.values()]

    @cached_property
    def perturbations(self) -> list[str]:
        return in_usual_order({name for seed in self.seeds.values() for name in seed} - {CONTROL})

    def under(self, perturbation: str = CONTROL) -> list[RunScores]:
        """The scores of each seed that was run under the perturbation."""
        return [seed[perturbation] for seed in self.seeds.values() if perturbation in seed]

    def seeds_under(self, perturbation: str) -> list[int]:
        return [seed for seed, scores in self.seeds.items() if perturbation in scores]

    def was_asked(self, scope: Scope, perturbation: str) -> bool:
        """A perturbation may have left out every question of the scope."""
        return self.under(perturbation)[0].within(scope) is not None

    def sample(self, scope: Scope, perturbation: str = CONTROL) -> Sample:
        if (scope, perturbation) not in self._samples:
            seeds = self.under(perturbation)
            asked = seeds[0].within(scope)
            assert asked
            self._samples[scope, perturbation] = asked.sample(s.sums_in(asked) for s in seeds)
        return self._samples[scope, perturbation]

    def score(self, scope: Scope, perturbation: str = CONTROL) -> Interval:
        return score(self.sample(scope, perturbation))

    def change(self, scope: Scope, perturbation: str) -> Difference:
        """Against the controls of the same seeds and questions, and of no others."""
        controls = []
        for seed in map(self.seeds.__getitem__, self.seeds_under(perturbation)):
            subset = seed[perturbation].subset
            controls.append((subset.control if subset else seed[CONTROL]).sums_in(scope))
        asked = self.under(perturbation)[0].within(scope)
        assert asked
        return change(self.sample(scope, perturbation).less(asked.sample(controls)))

    def seen(self, tasks: Iterable[str]) -> bool:
        """Whether it was trained on any of the tasks."""
        tallies = self.under()[0].tallies
        return any(tallies[task].seen for task in tasks)
