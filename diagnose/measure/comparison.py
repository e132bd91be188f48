"""This run against the baseline: paired where the rows can be paired, else as two independent samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.note import Note
from diagnose.datatypes.table import (
    BASELINE,
    GAUC_WEIGHT,
    GRADE,
    VALIDATION,
    Field,
)
from diagnose.engine.views import View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import SMALLEST_CHANGE, Change, Comparison, GainSplit, outcome_of
from diagnose.measure.baseline import FEWEST_SHARED, require_sound_order
from diagnose.measure.calibration import no_probabilities
from diagnose.measure.change import ROUNDING, change
from diagnose.measure.context import HAS_INTERVAL, NO_MIXED_GROUPS, TOO_FEW, Context
from diagnose.measure.joins import BASELINE_SCORE, Join
from diagnose.measure.segment_changes import measure_segment_changes
from diagnose.measure.segments import FEWEST_OF_A_CLASS
from diagnose.stats import calibration, uncertainty
from diagnose.stats.auc import auc_influence, ks_influence
from diagnose.stats.calibration import Binning, bin_sums
from diagnose.stats.ece_noise import MissNoise, allow_for_lift
from diagnose.stats.gauc import (
    BY_COLUMN,
    GroupMean,
    PairedMeans,
    gauc_sums,
    head_cutoff,
    over_groups,
    paired_group_sums,
    top_sums,
)
from diagnose.stats.grades import graded_ndcg, paired_graded_ndcg
from diagnose.stats.influence import Influence
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import rela_impr
from diagnose.stats.uncertainty import Variance

NEARLY_ALL = 0.95  # of a model's rows that the other has too
InfluenceOf = Callable[[Rows], Influence]
UNPAIRED = Missing(Reason.UNPAIRED)


def paired_views(context: Context, join: Join, column: Field) -> tuple[View, View]:
    """Both scores over the matched rows. If that is every row, the main view and its sort are reused."""
    current = (
        context.view
        if join.matched.labelled == context.row_counts.labelled
        else replace(context.view, scored_by=column)
    )
    return current, replace(current, score=column)


def _paired_variance(current: Rows, baseline: Rows, new: InfluenceOf, old: InfluenceOf) -> Variance:
    return new(current).change_from(old(baseline))


def _variance(rows: Rows, influence: InfluenceOf) -> Variance:
    return influence(rows).variance()


@dataclass(frozen=True)
class ModelPair:
    """The two models' rows."""

    context: Context
    current: View
    baseline: View

    @property
    def paired(self) -> bool:
        return self.current.table == self.baseline.table

    def variance(self, new: InfluenceOf, old: InfluenceOf) -> Variance:
        total = self.context.engine.sum
        if self.paired:
            return total(partial(_paired_variance, new=new, old=old), self.current, self.baseline)
        both = ((new, self.current), (old, self.baseline))
        return uncertainty.independent(
            [total(partial(_variance, influence=influence), view) for influence, view in both]
        )


def measure_comparison(context: Context) -> Comparison | Missing:
    baseline_counts, join = context.table_counts.get(BASELINE), context.joins.baseline
    if baseline_counts is None:
        return Missing(Reason.NO_BASELINE)
    if (
        join
        and join.matched.has_both_classes
        and (_enough(join, context) or not baseline_counts.has_both_classes)
    ):
        pair, rows = ModelPair(context, *paired_views(context, join, BASELINE_SCORE)), join.matched.labelled
    elif baseline_counts.has_both_classes:
        join, rows = None, context.row_counts.labelled
        pair = ModelPair(context, context.view, context.view_of(BASELINE))
    else:
        return Missing(Reason.NO_BASELINE_LABELS)
    require_sound_order(context, pair.current, pair.baseline)
    auc_variance = pair.variance(auc_influence, auc_influence)
    new, old = (context.engine.order(view).histogram for view in (pair.current, pair.baseline))
    auc = change(old.auc, new.auc, auc_variance)
    seen = abs(auc.change.value)
    ungrouped = Missing(Reason.NO_BASELINE_GROUPS if context.view.group else Reason.NO_GROUPS)
    ece, ratio = _calibration_changes(pair)
    sizes = (join.matched, join.matched) if join else (context.row_counts, baseline_counts)
    comparison = Comparison(
        pairing=join.by if join else "unpaired",
        rows=rows,
        row_share=rows / context.row_counts.labelled,
        baseline_rows=baseline_counts.labelled or baseline_counts.scored,
        auc=auc,
        auc_by_row=_by_row(pair, auc),
        gauc=ungrouped,
        ndcg=ungrouped,
        ks=change(
            old.ks, new.ks, pair.variance(*(partial(ks_influence, rarer=size.rarer) for size in sizes))
        ),
        ece=ece,
        calibration_ratio=ratio,
        rela_impr=rela_impr(new.auc, old.auc) if old.auc > 0.5 else TOO_FEW,
        split=ungrouped if join else UNPAIRED,
        head_gauc=ungrouped if join else UNPAIRED,
        tail_gauc=ungrouped if join else UNPAIRED,
        slices=(),
        segments=UNPAIRED,
        auc_on_all_rows=_on_all_rows(context, join),
        rows_needed=_rows_for(seen, auc.change, rows),
        rows_to_settle=_rows_for(max(seen, SMALLEST_CHANGE - seen), auc.change, rows),
        headline="auc",
        outcome=outcome_of(auc.change),
    )
    if pair.baseline.group is not None:
        comparison = (
            _with_paired_groups(comparison, pair, new.pairs) if join else _with_groups(comparison, pair)
        )
        if GRADE in context.fields(VALIDATION):
            comparison = replace(comparison, ndcg=_graded_change(pair))
    if join:
        slices, segments = measure_segment_changes(context, (pair.current, pair.baseline), comparison)
        comparison = replace(comparison, slices=slices, segments=segments)
    # GAUC leads where it has an interval, since users see the order within their own lists.
    if comparison.gauc and comparison.gauc.change.low is not None:
        return replace(comparison, headline="gauc", outcome=outcome_of(comparison.gauc.change))
    return comparison


def _rows_for(half_width: float, change: Estimate, rows: int) -> int | Missing:
    """Count the rows on which the change's interval would be this narrow."""
    if change.high is None or half_width < ROUNDING:
        return TOO_FEW
    return math.ceil(rows * ((change.high - change.value) / half_width) ** 2)


def _enough(join: Join, context: Context) -> bool:
    """A few shared rows say less than the two whole sets do."""
    smaller = min(context.row_counts.labelled, context.table_counts[BASELINE].labelled)
    is_large = (
        join.matched.rarer >= FEWEST_OF_A_CLASS or 2 * join.matched.labelled >= context.row_counts.labelled
    )
    return is_large and join.matched.labelled >= FEWEST_SHARED * smaller


def _on_all_rows(context: Context, join: Join | None) -> Change | Missing:
    """Where each model also has rows of its own, the shared ones could hide a loss on those."""
    counts = (context.row_counts, context.table_counts[BASELINE])
    if not join or not all(
        one.has_both_classes and join.matched.labelled < NEARLY_ALL * one.labelled for one in counts
    ):
        return Missing(Reason.HAS_INTERVAL)
    pair = ModelPair(context, context.view, context.view_of(BASELINE))
    old, new = (context.engine.order(view).histogram.auc for view in (pair.baseline, pair.current))
    return change(old, new, pair.variance(auc_influence, auc_influence))


def comparison_notes(comparison: Comparison | Missing) -> list[Note]:
    """Say so where the changes from the baseline are not over the same rows as the figures."""
    if comparison == Missing(Reason.NO_BASELINE_LABELS):
        return [Note("baseline_unlabelled", problem=True)]
    if comparison and comparison.pairing == "unpaired":
        return [Note("unpaired", problem=True)]
    if comparison and comparison.row_share < 1:
        return [Note("partly_paired", {"rows": comparison.rows, "share": comparison.row_share}, problem=True)]
    return []


def _by_row(pair: ModelPair, auc: Change) -> Change | Missing:
    if auc.change.se is not None:
        return HAS_INTERVAL
    ungrouped = ModelPair(pair.context, replace(pair.current, group=None), replace(pair.baseline, group=None))
    return change(auc.baseline, auc.current, ungrouped.variance(auc_influence, auc_influence))


def _calibration_changes(pair: ModelPair) -> tuple[Change | Missing, Change | Missing]:
    context = pair.context
    new_link, old_link = context.scale.link, context.baseline_scale.link if context.baseline_scale else None
    if new_link is None or old_link is None:
        return no_probabilities(context), no_probabilities(context)
    new, old = (
        context.engine.sum(partial(bin_sums, link=link, binning=Binning.equal_width()), view)
        for link, view in ((new_link, pair.current), (old_link, pair.baseline))
    )
    both = ((new_link, new), (old_link, old))
    counts = (context.row_counts, context.row_counts if pair.paired else context.table_counts[BASELINE])
    noises = [
        MissNoise.of(bins, float(bins.rows.sum()) * count.effective_rows / count.scored)
        for bins, count in zip((new, old), counts, strict=True)
    ]
    ece = pair.variance(
        *(
            partial(calibration.ece_influence, link=link, bins=bins, signs=noise.signs)
            for (link, bins), noise in zip(both, noises, strict=True)
        )
    )
    ratio = pair.variance(
        *(partial(calibration.ratio_influence, link=link, ratio=b.ratio) for link, b in both)
    )
    ece_change = change(old.ece, new.ece, ece)
    widened = allow_for_lift(ece_change.change, noises[0].lift - noises[1].lift)
    return replace(ece_change, change=widened), change(old.ratio, new.ratio, ratio)


def _paired_change(means: PairedMeans) -> Change | Missing:
    return (
        change(means.baseline.value, means.current.value, means.change.variance())
        if means.current.groups
        else NO_MIXED_GROUPS
    )


def _with_paired_groups(comparison: Comparison, pair: ModelPair, pairs: float) -> Comparison:
    context = pair.context
    sums_of = partial(paired_group_sums, weighting=context.weighting, k=context.k)
    sums = context.engine.sum(sums_of, pair.current, pair.baseline)
    if not len(sums.sizes.keys):
        return comparison
    _, within_pairs, wins = sums.sizes.sums.sum(axis=1).tolist()
    within, cutoff = (wins - sums.baseline_wins) / pairs, head_cutoff(sums.sizes)
    has_head = cutoff < sums.sizes.keys[-1]
    return replace(
        comparison,
        gauc=_paired_change(sums.gauc),
        ndcg=_paired_change(sums.ndcg),
        split=GainSplit(within_pairs / pairs, within, comparison.auc.change.value - within),
        head_gauc=_paired_change(sums.gauc.between(cutoff, math.inf))
        if has_head
        else Missing(Reason.NO_HEAD),
        tail_gauc=_paired_change(sums.gauc.between(0, cutoff)) if has_head else Missing(Reason.NO_HEAD),
    )


def _gauc_and_ndcg(rows: Rows, weighting: str, k: int) -> tuple[GroupMean, GroupMean]:
    return gauc_sums(rows, weighting), over_groups(rows, lambda block: top_sums(block, k).ndcg)


def _with_groups(comparison: Comparison, pair: ModelPair) -> Comparison:
    context = pair.context
    if context.weighting == BY_COLUMN and GAUC_WEIGHT not in context.fields(BASELINE):
        return comparison
    sums_of = partial(_gauc_and_ndcg, weighting=context.weighting, k=context.k)
    gauc, ndcg = (
        _unpaired_change(new, old)
        for new, old in zip(
            *(context.engine.sum(sums_of, v) for v in (pair.current, pair.baseline)), strict=True
        )
    )
    return replace(comparison, gauc=gauc, ndcg=ndcg)


def _unpaired_change(new: GroupMean, old: GroupMean) -> Change | Missing:
    if not (new.groups and old.groups):
        return NO_MIXED_GROUPS
    return change(old.value, new.value, uncertainty.independent([new.variance(), old.variance()]))


def _graded_change(pair: ModelPair) -> Change | Missing:
    context, views = pair.context, (pair.current, pair.baseline)
    if pair.paired:
        return _paired_change(context.engine.sum(partial(paired_graded_ndcg, k=context.k), *views))
    if GRADE not in context.fields(BASELINE):
        return UNPAIRED
    return _unpaired_change(*(context.engine.sum(partial(graded_ndcg, k=context.k), view) for view in views))
