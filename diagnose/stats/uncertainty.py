"""From sums of squared influences to 95% intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

from diagnose.datatypes.estimate import Estimate
from diagnose.stats.arrays import Floats, dot

ALPHA = 0.05
FEWEST_CLUSTERS = 5
FEWEST_DEGREES = 3.0
NEARLY_NORMAL = 1000  # degrees of freedom
FRACTION_DEPTH = 40


@dataclass(frozen=True)
class Variance:
    """Sums over independent clusters of each one's influence on a statistic."""

    value: float = 0.0
    fourths: float = 0.0
    clusters: int = 0
    undefined: int = 0  # clusters that hold a whole class, and so cannot be left out

    @classmethod
    def of(cls, influences: Floats, clusters: int, undefined: int = 0) -> Variance:
        squares = influences * influences
        return cls(float(squares.sum()), dot(squares, squares), clusters, undefined)

    @property
    def se(self) -> float | None:
        return None if self.undefined or self.clusters < FEWEST_CLUSTERS else math.sqrt(self.value)

    @property
    def degrees(self) -> float:
        """Satterthwaite's degrees of freedom: few when a few clusters make up most of the variance."""
        most = max(self.clusters - 1, FEWEST_DEGREES)
        unevenness = self.fourths - self.value**2 / max(self.clusters, 1)
        if unevenness <= 0:
            return most
        return min(max(2 * self.value**2 / unevenness, FEWEST_DEGREES), most)

    def scaled(self, factor: float) -> Variance:
        """Give the variance of the statistic times a constant."""
        return replace(self, value=self.value * factor**2, fourths=self.fourths * factor**4)

    def half_width(self, alpha: float = ALPHA) -> float:
        """The half-width of a symmetric interval."""
        return t_quantile(1 - alpha / 2, self.degrees) * math.sqrt(self.value)


def independent(variances: Sequence[Variance]) -> Variance:
    """Give the variance of a sum or difference of independent statistics."""
    return Variance(
        sum(variance.value for variance in variances),
        sum(variance.fourths for variance in variances),
        sum(variance.clusters for variance in variances),
        sum(variance.se is None for variance in variances),
    )


def t_quantile(level: float, degrees: float) -> float:
    """Invert Student's t above its median. SciPy would take longer to import than a whole run."""
    z = NormalDist().inv_cdf(level)
    t = z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
    if degrees > NEARLY_NORMAL:
        return t
    # Fisher's expansion, above, is too low in the far tail. Newton's method on log scales mends that.
    for _ in range(20):
        tail, density = _t_tail(t, degrees)
        step = math.log(tail / (1 - level)) * tail / (density * t)
        t *= math.exp(step)
        if abs(step) < 1e-10:
            break
    return t


def _t_tail(t: float, degrees: float) -> tuple[float, float]:
    """Give the chance of exceeding `t`, by the incomplete beta's continued fraction, and the density."""
    a, x = degrees / 2, degrees / (degrees + t * t)
    density = math.exp(math.lgamma(a + 0.5) - math.lgamma(a) + (a + 0.5) * math.log(x)) / math.sqrt(
        math.pi * degrees
    )
    fraction = 1.0
    for m in range(FRACTION_DEPTH, -1, -1):
        even = (m + 1) * (-0.5 - m) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + 0.5 + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    return density * t / degrees / fraction, density


def symmetric(value: float, variance: Variance, alpha: float = ALPHA) -> Estimate:
    if variance.se is None:
        return Estimate(value)
    return Estimate(
        value, value - variance.half_width(alpha), value + variance.half_width(alpha), variance.se
    )


def proportion(value: float, variance: Variance, trials: int) -> Estimate:
    """An interval for a figure from 0 to 1, built on the logit scale so that it leans away from the ends.

    At an end the variance is 0, which proves little; the bound is then that of `trials` straight successes.
    """
    if variance.se is None:
        return Estimate(value)
    if not 1e-12 < value < 1 - 1e-12:
        bound = (ALPHA / 2) ** (1 / max(trials, 1))
        low, high = (bound, 1.0) if value > 0.5 else (0.0, 1 - bound)
        return Estimate(value, low, high, variance.se)
    odds = math.exp(min(variance.half_width() / (value * (1 - value)), 50))
    low, high = (value * factor / (value * factor + 1 - value) for factor in (1 / odds, odds))
    return Estimate(value, min(low, value), max(high, value), variance.se)


def ratio(value: float, variance: Variance, alpha: float = ALPHA) -> Estimate:
    """An interval for a positive figure, built on the log scale."""
    if variance.se is None or value <= 0:
        return symmetric(value, variance, alpha)
    factor = math.exp(min(variance.half_width(alpha) / value, 50))
    return Estimate(value, value / factor, value * factor, variance.se)


def wilson(rate: float, trials: float) -> Estimate:
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = (rate + z**2 / (2 * trials)) / (1 + z**2 / trials)
    half_width = z * math.sqrt(rate * (1 - rate) / trials + (z / (2 * trials)) ** 2) / (1 + z**2 / trials)
    se = math.sqrt(rate * (1 - rate) / trials)
    return Estimate(
        rate, max(min(centre - half_width, rate), 0.0), min(max(centre + half_width, rate), 1.0), se
    )
