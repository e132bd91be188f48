"""The scores over all rows: their distribution, order, ties and noise."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing
from diagnose.facts.scores import LiftBand, Noise, Pairs, Ranking, RocPoint, ScoreBin, Scores, Ties
from diagnose.measure.context import HAS_INTERVAL, TOO_FEW, Context, or_missing
from diagnose.measure.pairs import measure_pairs
from diagnose.stats.arrays import Reals, share
from diagnose.stats.auc import auc_sums
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import Outline, decile_edges, lift_table, profile_edges
from diagnose.stats.sorted_classes import Order

HISTOGRAM_BINS = 40
TARGET_HALF_WIDTH = 0.005


def tally(context: Context, edges: Reals) -> ScoreHistogram:
    return context.engine.sum(partial(Rows.tally, edges=edges), context.view)


def measure_scores(context: Context) -> Scores:
    scale, distinct = context.scale, context.order.distinct()
    low, high = np.clip(context.order.quantiles([0.002, 0.998]), scale.lowest, scale.highest)
    if low == high:
        low, high = scale.lowest, scale.highest
    bounds = np.unique(
        np.linspace(low / 2, high / 2, HISTOGRAM_BINS + 1) * 2
    )  # halved, lest the span overflow
    bounds = bounds if len(bounds) > 1 else np.repeat(bounds, 2)
    positives, negatives = tally(context, bounds[1:-1]).bins()
    shares = [
        share(weights, weights.sum()).tolist() for weights in (positives + negatives, positives, negatives)
    ]
    bins = [
        ScoreBin(*scale.saved_range(bounds[i], bounds[i + 1]), *(column[i] for column in shares))
        for i in range(len(positives))
    ]
    return Scores(
        scale.kind,
        scale.negated,
        distinct,
        *scale.saved_range(scale.lowest, scale.highest),
        precision=_precision(context.order, distinct),
        histogram=tuple(sorted(bins, key=lambda score_bin: score_bin.low)),
    )


def _precision(order: Order, distinct: int) -> Literal["float16", "bfloat16", "full"]:
    """Whole numbers and other short fractions fit a narrow type too, without having been cut to it."""
    scores = order.quantiles(np.linspace(0, 1, 201))
    scores = scores[np.isfinite(scores)]
    if distinct > 1 << 16 or (scores * 16 % 1 == 0).all():
        return "full"
    mantissas = np.frexp(scores)[0]
    # Text keeps about seven digits of a narrow float.
    fits = [np.allclose(mantissas * 2**bits, np.rint(mantissas * 2**bits), 2e-7, 0) for bits in (8, 11)]
    return "bfloat16" if fits[0] else "float16" if fits[1] else "full"


def measure_order(context: Context) -> tuple[Ranking, Ties, Noise, Pairs]:
    """The topics that share one coarse profile of the scores."""
    auc = context.auc.estimate() if context.auc else None
    assert auc is not None
    profile = tally(context, profile_edges(context.order))
    outline = Outline.of(profile)
    return (
        _ranking(context, auc, outline),
        _ties(context, profile, outline),
        _noise(context, auc),
        measure_pairs(context, profile),
    )


def _ranking(context: Context, auc: Estimate, outline: Outline) -> Ranking:
    histogram, scale = context.order.histogram, context.scale
    lift = lift_table(tally(context, decile_edges(context.order)), context.order)
    bands = zip(lift.low, lift.high, lift.share, lift.rate, lift.lift, lift.captured, strict=True)
    points = zip(outline.fpr.tolist(), outline.tpr.tolist(), [False, *outline.tied.tolist()], strict=True)
    return Ranking(
        auc=auc,
        auc_by_row=_auc_by_row(context, auc),
        clustered=context.view.group is not None,
        ks=histogram.ks,
        gini=2 * auc.value - 1,
        average_precision=histogram.average_precision(),
        roc=tuple(RocPoint(*point) for point in points),
        lift=tuple(LiftBand(*scale.saved_range(low, high), *map(float, rest)) for low, high, *rest in bands),
        error_bound=histogram.error_bound(),
    )


def _auc_by_row(context: Context, auc: Estimate) -> Estimate | Missing:
    if auc.se is not None or context.view.group is None:
        return HAS_INTERVAL if auc.se is not None else TOO_FEW
    return or_missing(context.engine.sum(auc_sums, replace(context.view, group=None)).estimate())


def _ties(context: Context, profile: ScoreHistogram, outline: Outline) -> Ties:
    histogram, at_edges = context.order.histogram, profile.tied_shares()
    tied = min(float(histogram.tied_shares().sum()), 1.0)
    ends = float(at_edges[0]), float(at_edges[-1])
    lowest, highest = ends[::-1] if context.scale.negated else ends
    cost = outline.auc_lost_to_ties()
    return Ties(
        share=tied,
        share_at_highest=highest,
        share_at_lowest=lowest,
        share_at_ends=lowest + highest if len(at_edges) > 1 else lowest,
        auc_if_lost=max(histogram.auc - tied / 2, 0.0),
        auc_if_won=min(histogram.auc + tied / 2, 1.0),
        auc_cost=TOO_FEW if cost is None else cost,
    )


def _noise(context: Context, auc: Estimate) -> Noise:
    if auc.low is None or auc.high is None:
        unknown: Missing = TOO_FEW
        return Noise(unknown, unknown, TARGET_HALF_WIDTH, unknown, unknown)
    half_width = (auc.high - auc.low) / 2
    # A large set needs no allowance for few rows, so it is sized from the standard error itself.
    growth = ((1.96 * auc.se if auc.se else half_width) / TARGET_HALF_WIDTH) ** 2
    return Noise(
        half_width=half_width,
        smallest_gain=half_width * math.sqrt(2),
        target_half_width=TARGET_HALF_WIDTH,
        positives_needed=math.ceil(context.row_counts.positives * growth),
        rows_needed=math.ceil(context.row_counts.labelled * growth),
    )
