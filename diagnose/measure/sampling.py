"""The gap between sampled and full evaluation: measured where it can be, else replayed."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.log import Log
from diagnose.datatypes.table import (
    SAMPLED,
)
from diagnose.engine.base import popularity_field
from diagnose.engine.views import View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.training import SampledGap, Sampling, SimulatedGap
from diagnose.measure.config import hard_fraction
from diagnose.measure.context import Context
from diagnose.measure.logged import logged_aucs
from diagnose.measure.replays import SAME_AUC
from diagnose.stats import uncertainty
from diagnose.stats.auc import AucSums, auc_influence, auc_sums, subset_covariances, subset_gap_variance
from diagnose.stats.gauc import GroupMean, gauc_sums, over_groups, top_sums
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import HARD_CANDIDATES, auc_against
from diagnose.stats.uncertainty import Variance

DEFAULT_HARD_FRACTION = 0.5


def measure_sampling(context: Context, log: Log) -> Sampling:
    assert context.auc is not None
    measured = (
        _from_rows(context, context.auc) if SAMPLED in context.table_counts else _from_log(log, context.auc)
    )
    return Sampling(measured, _simulated(context))


@dataclass(frozen=True)
class ByGroup:
    gap: Variance
    sampled_gauc: GroupMean
    full_gauc: GroupMean
    sampled_ndcg: GroupMean


def _by_group(sampled: Rows, full: Rows, k: int) -> ByGroup:
    gap = auc_influence(sampled).change_from(auc_influence(full))
    ndcg = over_groups(sampled, lambda block: top_sums(block, k).ndcg)
    return ByGroup(gap, gauc_sums(sampled, "clicks"), gauc_sums(full, "clicks"), ndcg)


def _from_rows(context: Context, full: AucSums) -> SampledGap:
    view = context.view_of(SAMPLED)
    sampled = context.engine.sum(auc_sums, view)
    estimate = sampled.estimate()
    assert estimate is not None and full.value is not None
    gauc_gap: Estimate | Missing = Missing(Reason.NO_GROUPS)
    ndcg: float | Missing = Missing(Reason.NO_GROUPS)
    variance = None
    if view.group:
        sums = context.engine.sum(partial(_by_group, k=context.k), view, context.view)
        variance = sums.gap if sums.gap.se is not None else None
        if sums.sampled_gauc.groups and sums.full_gauc.groups:
            both = uncertainty.independent([sums.sampled_gauc.variance(), sums.full_gauc.variance()])
            gauc_gap = uncertainty.symmetric(sums.sampled_gauc.value - sums.full_gauc.value, both)
            ndcg = sums.sampled_ndcg.value
    gap = uncertainty.symmetric(estimate.value - full.value, variance or _variance_by_row(context, view))
    return SampledGap("rows", estimate, gap, sampled.rows, gauc_gap, ndcg)


def _variance_by_row(context: Context, view: View) -> Variance:
    views = replace(view, group=None), replace(context.view, group=None)
    sampled, full = (context.engine.sum(auc_sums, view) for view in views)
    return subset_gap_variance(sampled, full, context.engine.sum(subset_covariances, *views))


def _from_log(log: Log, full: AucSums) -> SampledGap | Missing:
    values = logged_aucs(log)
    claims = [values[-1], values.max()] if len(values) else list(filter(None, [log.config.reported_auc]))
    if log.config.eval_negative_sampler in (None, "none") or not claims or full.value is None:
        return Missing(Reason.NO_SAMPLED_ROWS)
    auc = full.value
    logged = min((float(claim) for claim in claims), key=lambda claim: abs(claim - auc))
    if abs(logged - auc) <= SAME_AUC and log.config.eval_negative_sampler != "uniform":
        return Missing(Reason.NO_FULL_ROWS)
    # The log gives no error of its own, so the sampled figure is taken to be as noisy as the full one.
    gap = uncertainty.symmetric(logged - auc, uncertainty.independent([full.variance, full.variance]))
    unknown = Missing(Reason.NO_SAMPLED_ROWS)
    return SampledGap("log", Estimate(logged), gap, unknown, unknown, unknown)


def _simulated(context: Context) -> tuple[SimulatedGap, ...]:
    named = {context.config.negative_sampler, context.config.eval_negative_sampler} - {None, "none"}
    if not named:
        return ()
    histogram = context.order.histogram
    hard = float(auc_against(histogram, np.array([0.0, 1.0]), HARD_CANDIDATES)[0])
    fraction = hard_fraction(context.config) if context.config.negative_sampler == "mixed" else None
    fraction = DEFAULT_HARD_FRACTION if fraction is None else fraction
    aucs = {"uniform": histogram.auc}
    for item in context.fields_of("item")[:1]:
        # Both draw an item as often as it is somebody's positive.
        popular = context.engine.order(
            replace(context.view, group=None, negative_weight=popularity_field(item))
        )
        if popular.histogram.pairs:
            aucs["popularity"] = aucs["in_batch"] = popular.histogram.auc
    aucs |= {"mixed": fraction * hard + (1 - fraction) * histogram.auc, "hard": hard}
    return tuple(SimulatedGap(name, name in named, auc, auc - histogram.auc) for name, auc in aucs.items())
