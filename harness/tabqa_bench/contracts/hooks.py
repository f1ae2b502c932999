"""The seven hooks. Each returns `{name: thing}`; a thing's docstring is its line in `list`."""

from collections.abc import Mapping
from typing import Protocol

import pluggy

from tabqa_bench.contracts.language_models import Strategy
from tabqa_bench.contracts.metrics import Metric
from tabqa_bench.contracts.models import Model
from tabqa_bench.contracts.perturbations import Perturbation
from tabqa_bench.contracts.questions import Task
from tabqa_bench.contracts.suites import Split, Suite

PROJECT = "tabqa_bench"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Hooks(Protocol):
    """What a plugin module may define, each under `@hookimpl`."""

    @hookspec
    def tabqa_models(self) -> Mapping[str, type[Model]]:
        """Model classes, for `--model`."""

    @hookspec
    def tabqa_strategies(self) -> Mapping[str, Strategy]:
        """Ways of asking a language model, for `-M strategy`."""

    @hookspec
    def tabqa_tasks(self) -> Mapping[str, Task]:
        """Tasks, for `--task` and for splits to name."""

    @hookspec
    def tabqa_splits(self) -> Mapping[str, Split]:
        """Splits, for `--split`."""

    @hookspec
    def tabqa_suites(self) -> Mapping[str, Suite]:
        """Suites, for `--suite`."""

    @hookspec
    def tabqa_perturbations(self) -> Mapping[str, Perturbation]:
        """Perturbations, for `--perturb` and `--train-perturb`."""

    @hookspec
    def tabqa_metrics(self) -> Mapping[str, Metric]:
        """Metrics, which every run reports."""
