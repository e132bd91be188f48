"""Calibration, before and after correcting for the sampling that the config states."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from diagnose.facts.base import Missing, Reason
from diagnose.facts.scores import Calibration, Correction, ReliabilityBin
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.scale import ORDER_ONLY_LOSSES
from diagnose.stats import calibration, uncertainty
from diagnose.stats.arrays import Floats
from diagnose.stats.calibration import Binning, BinSums, Link, Recalibration, bin_sums
from diagnose.stats.ece_noise import ece_estimate, noise_floor
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import DECILES

Basis = Literal["negative_keep_rate", "negatives_per_positive", "positive_weight"]
PERCENTILES = np.arange(1, 100) / 100
# Each half of a cross-fit needs enough of the rarer class to fit two parameters.
FEWEST_TO_RECALIBRATE = 20


def no_probabilities(context: Context) -> Missing:
    return Missing(Reason.PAIRWISE_LOSS if context.config.loss in ORDER_ONLY_LOSSES else Reason.RAW_SCORES)


def _bins(rows: Rows, link: Link, fine_edges: Floats) -> tuple[BinSums, BinSums]:
    return bin_sums(rows, link, Binning.equal_width()), bin_sums(rows, link, Binning(fine_edges))


def _binned(context: Context, link: Link) -> tuple[BinSums, BinSums, BinSums]:
    """Sum the rows in bins of equal width, in deciles and in percentiles."""
    fine_edges, deciles = (np.unique(context.order.quantiles(levels)) for levels in (PERCENTILES, DECILES))
    by_width, fine = context.engine.sum(partial(_bins, link=link, fine_edges=fine_edges), context.view)
    return by_width, fine.joined(np.append(0, fine_edges.searchsorted(deciles) + 1)), fine


def recalibration(context: Context, link: Link) -> Recalibration:
    """Fit one curve to all rows."""
    edges = np.unique(context.order.quantiles(PERCENTILES))
    bins = context.engine.sum(partial(bin_sums, link=link, binning=Binning(edges)), context.view)
    predicted, observed, shares = bins.reliability()
    return Recalibration.fit(predicted, observed * shares, (1 - observed) * shares)


def _reliability(bins: BinSums, effective_rows: float) -> tuple[ReliabilityBin, ...]:
    return tuple(
        ReliabilityBin(share, predicted, uncertainty.wilson(observed, share * effective_rows))
        for predicted, observed, share in np.transpose(bins.reliability()).tolist()
    )


def measure_calibration(context: Context) -> tuple[Calibration | Missing, Correction | Missing]:
    link = context.scale.link
    if link is None:
        return no_probabilities(context), no_probabilities(context)
    by_width, by_mass, fine = _binned(context, link)
    errors = context.engine.sum(partial(calibration.error_sums, link=link, bins=by_width), context.view)
    effective_rows = errors.effective_rows
    noise, noise_high = noise_floor(by_mass, errors)
    weight = float(by_width.weights.sum())
    rate = float(by_width.positives.sum()) / weight
    enough = context.row_counts.rarer >= FEWEST_TO_RECALIBRATE
    facts = Calibration(
        ece=ece_estimate(by_width, errors),
        equal_mass_ece=by_mass.ece,
        noise_ece=noise,
        noise_ece_high=noise_high,
        predicted_rate=float(by_width.predicted.sum()) / weight,
        observed_rate=rate,
        rarer_rate=min(rate, 1 - rate),
        ratio=uncertainty.ratio(by_width.ratio, errors.ratio),
        log_loss=float(errors.losses[0]) / weight,
        brier=float(errors.losses[1]) / weight,
        reliability=_reliability(by_mass, effective_rows),
        recalibrated_ece=calibration.recalibrated_ece(fine) if enough else TOO_FEW,
    )
    return facts, _correction(context, link, facts, effective_rows)


def _keep_rate(context: Context, rate: float) -> tuple[float, Basis] | None:
    config = context.config
    weight = config.class_weight(rate)
    boost = weight or 1.0
    if config.negative_keep_rate:
        return config.negative_keep_rate / boost, "negative_keep_rate"
    if config.negatives_per_positive:
        return config.negatives_per_positive * rate / (1 - rate) / boost, "negatives_per_positive"
    return (1 / boost, "positive_weight") if weight else None


def _correction(
    context: Context, link: Link, before: Calibration, effective_rows: float
) -> Correction | Missing:
    stated = _keep_rate(context, before.observed_rate)
    if stated is None:
        return Missing(Reason.NO_SAMPLING_RATE)
    by_width, by_mass, _ = _binned(context, replace(link, keep_rate=stated[0]))
    miss = abs(before.ratio.value - 1)
    return Correction(
        *stated,
        ece=by_width.ece,
        equal_mass_ece=by_mass.ece,
        predicted_rate=by_width.ratio * before.observed_rate,
        ratio=by_width.ratio,
        miss_removed=1 - abs(by_width.ratio - 1) / miss if miss else 0.0,
        reliability=_reliability(by_mass, effective_rows),
    )
