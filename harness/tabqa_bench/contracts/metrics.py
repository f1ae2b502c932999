"""The two kinds of metric: a value for each question, or counts that are added up.

Either may have two attributes. With `suite_only = True`, only the suites that name it use it. A
`revision` is text that its author changes whenever a score could; without one, any edit to its
code makes it another metric.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping


class WholeRunMetric(ABC):
    """A metric that is no mean over questions, such as BLEU or macro-F1."""

    @abstractmethod
    def counts(self, prediction: str, answers: tuple[str, ...]) -> Mapping[str, float] | None:
        """What one question adds to the totals. It takes further parameters as a `Metric` does.

        The prediction is empty if the model gave none.
        """

    @abstractmethod
    def score(self, totals: Counter[str]) -> float:
        """From 0 to 1. A count that no question added to is 0."""


Metric = Callable[..., float | None] | WholeRunMetric
"""`metric(prediction, answers)`, from 0 to 1, or `None` where it does not apply. It also gets the
question's `table`, `kind` or `labels` if it has a parameter of that name."""
