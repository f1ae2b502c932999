"""What the built-in suites, tasks, metrics and perturbations say of themselves."""

import re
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

    def of_perturbation(self, name: str) -> str | None:
        """The name may have an argument, as in `pad_rows:100`, or the fingerprint of an edit."""
        return self.perturbations.get(re.sub(r"(:\d+)?( #\w+)?$", "", name))
