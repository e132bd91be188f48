"""A figure with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval and its standard error. The last three are None on too little data."""

    value: float
    low: float | None = None
    high: float | None = None
    se: float | None = None

    @property
    def clearness(self) -> float | None:
        """How far the value lies from 0, in half-widths of its interval. Over 1, the interval excludes 0."""
        if self.low is None or self.high is None:
            return None
        reach = self.value - self.low if self.value > 0 else self.high - self.value
        return abs(self.value) / max(reach, 1e-12)
