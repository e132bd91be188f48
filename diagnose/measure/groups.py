"""GAUC and its breakdowns."""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise

from diagnose.datatypes.table import GRADE, VALIDATION, Field
from diagnose.facts.base import Missing, Reason
from diagnose.facts.groups import ActivityBand, GroupHead, Grouping, PairSplit, TopK
from diagnose.measure.calibration import no_probabilities
from diagnose.measure.context import NO_MIXED_GROUPS, TOO_FEW, Context, or_missing
from diagnose.stats import uncertainty
from diagnose.stats.arrays import dot, share
from diagnose.stats.gauc import (
    BY_COLUMN,
    GroupMean,
    GroupSums,
    group_sums,
    head_cutoff,
    size_quantiles,
    split_pairs,
)
from diagnose.stats.grades import graded_ndcg
from diagnose.stats.histogram import ScoreHistogram, auc_of_cells
from diagnose.stats.shapes import DECILES
from diagnose.stats.sums import SumsByKey

# A shorter list with one positive is as likely to be a slate that users really saw.
FEWEST_DRAWN = 9
NEARLY_ALL = 0.95


def measure_groups(context: Context) -> tuple[Grouping | Missing, tuple[Grouping, ...]]:
    """Measure GAUC for the first group column that holds any id, and for the others."""
    lowest, median, highest = map(
        context.scale.summable, (-math.inf, context.order.quantiles([0.5])[0], math.inf)
    )
    sums_of = partial(
        group_sums, k=context.k, link=context.scale.link, lowest=lowest, median=median, highest=highest
    )
    columns = context.fields_of("group")
    sums = context.engine.parallel_map(
        lambda column: context.engine.sum(sums_of, replace(context.view, group=column)), columns
    )
    found = [
        _grouping(context, column, column_sums)
        for column, column_sums in zip(columns, sums, strict=True)
        if len(column_sums.sizes.keys)
    ]
    return next(iter(found), Missing(Reason.NO_GROUPS)), tuple(found[1:])


def _grouping(context: Context, column: Field, sums: GroupSums) -> Grouping:
    estimates = {
        weighting: or_missing(mean.estimate(), Reason.NO_MIXED_GROUPS)
        for weighting, mean in sums.gauc.items()
    }
    headline, rows = sums.gauc[context.weighting], _rows(sums.sizes)
    fit: float | Missing = no_probabilities(context)
    if context.scale.link:
        fit = sums.one_class.fit if sums.one_class.rows else TOO_FEW
    by_mean = sums.by_mean_score.sums
    return Grouping(
        column=column.name,
        count=_count(sums.sizes),
        mixed=sums.gauc["uniform"].groups,
        weighting=(context.options.column("gauc_weight") or "")
        if context.weighting == BY_COLUMN
        else context.weighting,
        gauc=estimates[context.weighting],
        impressions=estimates["impressions"],
        clicks=estimates["clicks"],
        uniform=estimates["uniform"],
        one_class_row_share=sums.one_class.rows / rows,
        one_class_fit=fit,
        mean_score_auc=auc_of_cells(*by_mean) if by_mean.sum(axis=1).all() else TOO_FEW,
        split=_split(sums.sizes, context.order.histogram),
        activity=_activity(sums.sizes, headline),
        auc_spread=tuple(share(sums.auc_spread, sums.auc_spread.sum()).tolist()),
        head=_head(sums.sizes, headline),
        top=_top(context, column, sums),
    )


def _count(sizes: SumsByKey) -> int:
    return int(sizes.sums[0].sum())


def _rows(sizes: SumsByKey) -> float:
    return dot(sizes.keys, sizes.sums[0])


def _split(sizes: SumsByKey, histogram: ScoreHistogram) -> PairSplit:
    pairs, within, between = split_pairs(sizes, histogram)
    return PairSplit(
        pairs, NO_MIXED_GROUPS if within is None else within, TOO_FEW if between is None else between
    )


def _activity(sizes: SumsByKey, gauc: GroupMean) -> tuple[ActivityBand, ...]:
    bounds = sorted({0, *size_quantiles(sizes, DECILES).tolist(), int(sizes.keys[-1])})
    return tuple(
        ActivityBand(
            smallest=int(band.keys[0]),
            largest=high,
            groups=_count(band),
            row_share=_rows(band) / _rows(sizes),
            gauc=or_missing(gauc.between(low, high).estimate(), Reason.NO_MIXED_GROUPS),
        )
        for low, high in pairwise(bounds)
        for band in [sizes.between(low, high)]
    )


def _head(sizes: SumsByKey, gauc: GroupMean) -> GroupHead | Missing:
    cutoff = head_cutoff(sizes)
    head_sizes = sizes.between(cutoff, math.inf)
    if not len(head_sizes.keys):
        return Missing(Reason.NO_HEAD)
    head, tail = gauc.between(cutoff, math.inf), gauc.between(0, cutoff)
    head_gauc, tail_gauc = head.estimate(), tail.estimate()
    if head_gauc is None or tail_gauc is None:
        return NO_MIXED_GROUPS
    return GroupHead(
        larger_than=cutoff,
        group_share=_count(head_sizes) / _count(sizes),
        row_share=_rows(head_sizes) / _rows(sizes),
        pair_share=float(head_sizes.sums[1].sum() / sizes.sums[1].sum()),
        head_gauc=head_gauc,
        tail_gauc=tail_gauc,
        gap=uncertainty.symmetric(
            tail.value - head.value, uncertainty.independent([head.variance(), tail.variance()])
        ),
    )


def _top(context: Context, column: Field, sums: GroupSums) -> TopK | Missing:
    top, k, is_graded = sums.top, context.k, GRADE in context.fields(VALIDATION)
    if not top.ndcg.groups:
        return NO_MIXED_GROUPS
    view = replace(context.view, group=column)
    ndcg = (context.engine.sum(partial(graded_ndcg, k=k), view) if is_graded else top.ndcg).estimate()
    if ndcg is None:
        return NO_MIXED_GROUPS
    return TopK(k, ndcg, top.precision(k), top.recall, top.mrr, is_graded, _drawn_negatives(context, sums))


def _drawn_negatives(context: Context, sums: GroupSums) -> int:
    """Count the negatives beside each group's one positive, if that is fixed and not the whole catalogue."""
    commonest = int(sums.sizes.sums[0].argmax())
    size, groups = int(sums.sizes.keys[commonest]), sums.sizes.sums[0][commonest]
    mixed = sums.gauc["uniform"].between(size - 1, size).groups
    is_fixed = min(groups, mixed) >= NEARLY_ALL * _count(sums.sizes) and size > FEWEST_DRAWN
    has_one_positive = NEARLY_ALL * context.row_counts.positives <= mixed
    items = [_count(sizes) for sizes in context.joins.item_sizes.values()]
    is_catalogue = bool(items) and max(items) <= size
    return size - 1 if is_fixed and has_one_positive and not is_catalogue else 0
