"""Telling a training curve's course from its noise."""

import math
from dataclasses import dataclass

import numpy as np

from diagnose.stats.arrays import Floats, running_total

WIDEST_WINDOW = 0.2  # of the points
# In fewer points, a bend cannot be told from noise.
FEWEST_FOR_NOISE = 8
CHANCE_DEVIATIONS = 3


@dataclass(frozen=True)
class Smoothed:
    values: Floats  # a moving average
    noise: float  # the standard deviation of one point as logged
    window: int

    @classmethod
    def of(cls, values: Floats, noise_wanted: float) -> "Smoothed":
        """Average until the noise is that share of the level. A clean curve keeps its true start and end."""
        values = np.clip(values, -1e100, 1e100)
        noise, level = _noise(values), float(np.median(np.abs(values)))
        wanted = min(noise / max(noise_wanted * level, 1e-12), 1e6) ** 2
        window = int(min(math.ceil(wanted), len(values) * WIDEST_WINDOW))
        if window < 2:
            return cls(values, noise, 1)
        totals = running_total(values)
        means = (totals[window:] - totals[:-window]) / window
        return cls(np.pad(means, ((window - 1) // 2, window // 2), mode="edge"), noise, window)

    def change_since(self, index: int) -> float:
        return float(self.values[-1] - self.values[index])

    @property
    def chance_change(self) -> float:
        """The most that noise alone moves the average between two points."""
        return CHANCE_DEVIATIONS * self.noise * math.sqrt(2 / self.window)


def _noise(values: Floats) -> float:
    """Take the noise from third differences, which cancel a smooth course. Spikes are capped."""
    if len(values) < FEWEST_FOR_NOISE:
        return 0.0
    sizes = np.abs(np.diff(values[len(values) // 5 :], 3)) / math.sqrt(20)
    return math.sqrt(float(np.mean(np.minimum(sizes, 4 * np.median(sizes)) ** 2)))
