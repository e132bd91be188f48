"""A figure's change between two models."""

from diagnose.facts.comparison import Change
from diagnose.stats import uncertainty
from diagnose.stats.uncertainty import Variance

# One model saved in two ways differs by this much at most, which must not read as a clear change.
ROUNDING = 1e-7


def change(baseline: float, current: float, variance: Variance, alpha: float = uncertainty.ALPHA) -> Change:
    if abs(current - baseline) < ROUNDING and variance.value < ROUNDING**2:
        current, variance = baseline, variance.scaled(0)
    return Change(baseline, current, uncertainty.symmetric(current - baseline, variance, alpha))
