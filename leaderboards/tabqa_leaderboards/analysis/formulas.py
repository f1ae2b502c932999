"""The published formulas behind every interval and test. docs/statistics.md names their sources.

They are written on `scipy.special`, because `scipy.stats` and statsmodels take about a second to
import, and every run ends with a table. The tests hold them to those two libraries.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtr, stdtrit

ALPHA = 0.05
_TINY = 1e-300


class Variance(NamedTuple):
    """An estimated variance with its degrees of freedom; or arrays of them."""

    size: Any
    freedom: Any

    def margin(self, alpha: float = ALPHA) -> Any:
        """Half the width of Student's t interval."""
        return -stdtrit(self.freedom, alpha / 2) * np.sqrt(self.size)


def welch(parts: Sequence[Variance]) -> Variance:
    """The sum of independent variances, with the Welch-Satterthwaite degrees of freedom."""
    size = sum(part.size for part in parts)
    inverse = sum((part.size / (size + _TINY)) ** 2 / part.freedom for part in parts)
    return Variance(size, np.maximum(1 / (inverse + _TINY), 1))


def pan_wall_freedom(residuals: NDArray[Any]) -> float:
    """Pan and Wall's degrees of freedom for a sum of squared residuals, from how those vary."""
    squares = residuals**2
    unsteadiness = ((squares - squares.mean()) ** 2).sum()
    return max(float(2 * squares.sum() ** 2 / unsteadiness), 1) if unsteadiness else np.inf


def margin(*parts: Variance, alpha: float = ALPHA) -> Any:
    """Banerjee's half-width: each part's own t interval, squared and added.

    Welch's rule would lend a few seeds the many degrees of freedom of the tables whenever the
    seeds happen to agree, and then covers too seldom.
    """
    return np.sqrt(sum(part.margin(alpha) ** 2 for part in parts))


def p_value(difference: float, tables: Variance, seeds: Variance) -> float:
    """Two-sided: the level at which `margin` just reaches from the difference to zero."""
    t = abs(difference) / np.sqrt(tables.size + seeds.size)
    if not seeds.size:
        return float(2 * stdtr(tables.freedom, -t))
    low, high = sorted(2 * stdtr([tables.freedom, seeds.freedom], -t))
    while high - low > 1e-9 * high and high > 1e-30:
        middle = (low + high) / 2
        if margin(tables, seeds, alpha=middle) > abs(difference):
            low = middle
        else:
            high = middle
    return float(high)


def korn_graubard_size(share: float, half_width: float, questions: float) -> float:
    """The number of independent questions whose t interval for this share is as wide."""
    return float((Variance(share * (1 - share), max(questions - 1, 1)).margin() / half_width) ** 2)


def clopper_pearson(share: float, size: float) -> tuple[float, float]:
    """The exact binomial interval. Neither count need be a whole number."""
    right, wrong = share * size, (1 - share) * size
    low = betaincinv(right, wrong + 1, ALPHA / 2) if right else 0
    high = betaincinv(right + 1, wrong, 1 - ALPHA / 2) if wrong else 1
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values, so that the chance of any false finding among them is at most `ALPHA`."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(adjusted[place]) for place in np.argsort(order)]
