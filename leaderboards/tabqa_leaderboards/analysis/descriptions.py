"""What the built-in suites, tasks, metrics and perturbations say of themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Descriptions:
    """A line for each thing that ships with tabqa-bench, by name. A user's own have none."""

    suites: Mapping[str, str]
    tasks_of: Callable[[str], Mapping[str, str]]
    """Those of a suite, which has to be loaded for them."""
    metrics: Mapping[str, str]
    perturbations: Mapping[str, str]
