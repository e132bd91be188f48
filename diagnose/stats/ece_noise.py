"""What noise does to ECE. It adds up absolute misses, so noise lifts it, most where they are small."""

import math
from dataclasses import dataclass, replace

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats, dot, share
from diagnose.stats.calibration import BinSums, ErrorSums

DRAWS = 2000
NORMAL_HALF_WIDTH = 1.96
# Candidates for the truth: each bin's miss, less so many of its standard deviations.
SHRINKS = np.append(np.geomspace(30, 0.05, 24), 0)
# The upper end gives up this share of the bias, which is estimated too high when the misses are small.
UPPER_BIAS = 0.4
# Both were chosen for coverage, on pairs of models from calibrated to far off.
SIGN_SLOPE, LIFT_WEIGHT = 0.7, 0.65


def _simulated_noise(bins: BinSums, rates: Floats, errors: ErrorSums) -> Floats:
    """Draws of each bin's chance miss, if these were its true rates. The same input gives the same draws.

    What clustering adds to the variance of the total miss is taken to move all the bins together.
    """
    rows = errors.weight**2 / errors.squared_weight
    deviations = bins.noise(np.clip(rates, 0, 1), rows)
    inflation = rows / errors.effective_rows
    if errors.ratio.se:  # few clusters leave the variance itself in doubt
        inflation *= (errors.ratio.half_width() / NORMAL_HALF_WIDTH / errors.ratio.se) ** 2
    shared = deviations**2 * math.sqrt(max(inflation - 1, 0) / (dot(deviations, deviations) or 1))
    half = np.random.default_rng(0).standard_normal((len(deviations) + 1, DRAWS // 2))
    normals = np.hstack([half, -half]) / np.sqrt(np.mean(half**2, axis=1, keepdims=True))
    return np.asarray(deviations[:, None] * normals[1:] + shared[:, None] * normals[0])


def noise_floor(bins: BinSums, errors: ErrorSums) -> tuple[float, float]:
    """The mean and the 97.5th percentile of the ECE that a calibrated model would show."""
    eces = np.abs(_simulated_noise(bins, share(bins.predicted, bins.weights), errors)).sum(axis=0)
    return float(eces.mean()), float(np.sort(eces)[round(DRAWS * (1 - uncertainty.ALPHA / 2))])


def ece_estimate(bins: BinSums, errors: ErrorSums) -> Estimate:
    """The lower end is the least true ECE that could have shown this much.

    Near zero an ECE cannot come out too low, so the whole 5% goes to the upper tail there.
    """
    plain = uncertainty.symmetric(bins.ece, errors.ece)
    if plain.high is None or not plain.se:
        return plain
    noise = _simulated_noise(bins, share(bins.positives + bins.predicted, 2 * bins.weights), errors)
    noise *= np.where(bins.misses < 0, -1, 1)[:, None]
    noise *= errors.ece.half_width() / NORMAL_HALF_WIDTH / (noise.sum(axis=0).std() or 1)
    candidates = np.maximum(np.abs(bins.misses) - SHRINKS[:, None] * noise.std(axis=1), 0)
    truths = candidates.sum(axis=1)
    eces = np.sort([np.abs(misses[:, None] + noise).sum(axis=0) for misses in candidates])
    tail = round(DRAWS * uncertainty.ALPHA / 2)
    too_low = np.minimum((eces < truths[:, None]).sum(axis=1), tail)
    highest = np.maximum.accumulate(eces[np.arange(len(eces)), too_low - 2 * tail - 1])
    bias = float(eces[-1].mean()) - bins.ece
    return replace(
        plain,
        low=min(float(np.interp(bins.ece, highest, truths)), bins.ece),
        high=min(max(plain.high - UPPER_BIAS * bias, bins.ece), 1.0),
    )


@dataclass(frozen=True)
class MissNoise:
    """What noise does to one model's ECE, for the interval of a change in it."""

    signs: Floats  # of each bin's miss, and nearer 0 where noise could have flipped it
    lift: float  # what noise adds to ECE

    @classmethod
    def of(cls, bins: BinSums, effective_rows: float) -> "MissNoise":
        rates = np.clip(share(bins.positives + bins.predicted, 2 * bins.weights), 0, 1)
        deviations = bins.noise(rates, effective_rows)
        scores = share(bins.misses, deviations)
        # This is about 1 for a calibrated model, and grows with the true misses.
        excess = max(dot(scores**2, deviations) / (float(deviations.sum()) or 1), 1)
        signs = np.array([math.erf(SIGN_SLOPE * score * excess**2) for score in scores.tolist()])
        # A bin's own miss is noisy and the typical one ignores their spread, so both are used.
        by_bin = dot(deviations, np.exp(-(scores**2) / 2)) * 2 / math.sqrt(math.pi)
        return cls(signs, LIFT_WEIGHT * (by_bin + float(deviations.sum()) * _lift_at(math.sqrt(excess - 1))))


def _lift_at(miss: float) -> float:
    """Give what standard normal noise adds, on average, to the size of this miss."""
    return math.sqrt(2 / math.pi) * math.exp(-(miss**2) / 2) - miss * math.erfc(miss / math.sqrt(2))


def allow_for_lift(change: Estimate, lift: float) -> Estimate:
    """Noise lifts a calibrated model's ECE more than another's, so the interval reaches back by as much."""
    if change.low is None or change.high is None or not change.se:
        return change
    return replace(change, low=change.low - max(lift, 0), high=change.high - min(lift, 0))
