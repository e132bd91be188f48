"""How well scores serve as probabilities."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from diagnose.datatypes.estimate import Estimate
from diagnose.metrics.inputs import as_probabilities, as_rows, one_of, positive_number
from diagnose.stats import calibration, uncertainty
from diagnose.stats.arrays import Floats
from diagnose.stats.calibration import BINS, Binning, BinSums, Link
from diagnose.stats.ece_noise import ece_estimate
from diagnose.stats.rows import Rows

Strategy = Literal["width", "mass"]


def _rows(labels: ArrayLike, probabilities: ArrayLike, weights: ArrayLike | None) -> Rows:
    return as_rows(labels, probabilities, weights=weights, both_classes=False, probabilities=True)


def _bins(rows: Rows, binning: Strategy, bins: int) -> BinSums:
    one_of(binning, ("width", "mass"), "binning")
    positive_number(bins, "bins", whole=True)
    if binning == "width":
        return calibration.bin_sums(rows, Link(), Binning.equal_width(bins))
    return calibration.bin_sums(
        rows, Link(), Binning(np.unique(rows.order.quantiles(np.arange(1, bins) / bins)))
    )


def ece(
    labels: ArrayLike,
    probabilities: ArrayLike,
    *,
    binning: Strategy = "width",
    bins: int = BINS,
    weights: ArrayLike | None = None,
) -> float:
    """The expected calibration error: each bin's |predicted - observed|, weighted by its share.

    Bins are closed on the right, with 0 in the first. They have equal "width", or equal "mass" with equal
    scores sharing a bin.

    >>> round(ece([1, 0, 0, 1], [0.96, 1.0, 0.0, 0.04]), 2)
    0.48
    """
    return _bins(_rows(labels, probabilities, weights), binning, bins).ece


def ece_interval(
    labels: ArrayLike,
    probabilities: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """Equal-width `ece` with a 95% interval, clustered by `groups`, that allows for ECE's upward bias.

    >>> estimate = ece_interval([0, 1] * 500, [0.8] * 1000)
    >>> round(estimate.low, 2), round(estimate.high, 2)
    (0.27, 0.33)
    """
    rows = as_rows(labels, probabilities, groups, weights, for_intervals=True, probabilities=True)
    bins = _bins(rows, "width", BINS)
    errors = calibration.error_sums(rows, Link(), bins)
    return ece_estimate(bins, errors)


def predicted_over_observed(
    labels: ArrayLike,
    probabilities: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """The mean probability over the positive rate, with a 95% interval clustered by `groups`.

    >>> predicted_over_observed([0, 1] * 500, [0.75] * 1000).value
    1.5
    """
    rows = as_rows(labels, probabilities, groups, weights, for_intervals=True, probabilities=True)
    ratio = _bins(rows, "width", 1).ratio
    return uncertainty.ratio(ratio, calibration.ratio_influence(rows, Link(), ratio).variance())


def reliability(
    labels: ArrayLike,
    probabilities: ArrayLike,
    *,
    binning: Strategy = "mass",
    bins: int = BINS,
    weights: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """The predicted rate, the observed rate and the share of each bin that holds rows.

    >>> [column.tolist() for column in reliability([0, 1, 1, 1], [0.25, 0.25, 0.75, 0.75])]
    [[0.25, 0.75], [0.5, 1.0], [0.5, 0.5]]
    """
    return _bins(_rows(labels, probabilities, weights), binning, bins).reliability()


def _mean_losses(rows: Rows) -> Floats:
    return calibration.loss_sums(rows, Link()) / (len(rows) if rows.weights is None else rows.weights.sum())


def log_loss(labels: ArrayLike, probabilities: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Cross-entropy, with probabilities kept one machine epsilon away from 0.

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    return float(_mean_losses(_rows(labels, probabilities, weights))[0])


def brier(labels: ArrayLike, probabilities: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The mean squared error.

    >>> brier([0, 1], [0.5, 0.5])
    0.25
    """
    return float(_mean_losses(_rows(labels, probabilities, weights))[1])


def correct_downsampling(probabilities: ArrayLike, keep_rate: float) -> Floats:
    """q = p / (p + (1 - p) / w), for a model trained on a share w of the negatives.

    A positive-class weight c acts as w = 1 / c.

    >>> correct_downsampling([0.5], keep_rate=0.25).tolist()
    [0.2]
    """
    positive_number(keep_rate, "keep_rate")
    return calibration.correct_rate(as_probabilities(probabilities).astype(np.float64), keep_rate)
