"""AUC among rows that were shown in the same position, where knowing the position is no help."""

from collections.abc import Mapping

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import POSITION, VALIDATION
from diagnose.engine.views import Values
from diagnose.facts.auction import Position, Positions
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import Change
from diagnose.measure.bins import may_show
from diagnose.measure.change import change
from diagnose.measure.comparison import paired_views
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.segments import comparable
from diagnose.stats import uncertainty
from diagnose.stats.across import auc_part, change_part, variance_of_sum, with_covariances

MOST_POSITIONS = 100


def measure_positions(context: Context) -> Positions | Missing:
    if POSITION not in context.fields(VALIDATION):
        return Missing(Reason.NO_POSITIONS)
    values, _ = context.backend.commonest(context.tables[VALIDATION], POSITION, MOST_POSITIONS)
    names = sorted((value for value in values if value is not None), key=lambda name: (len(name), name))
    splitter, rows = Values(POSITION, tuple(names)), context.row_counts.labelled
    sums, covariances = context.engine.sum_across(auc_part, with_covariances, splitter, context.view)
    weights = {at: one.weight for at, one in enumerate(sums[:-1]) if comparable(one)}
    if not weights:
        return TOO_FEW
    shares = _shares(weights)
    within = uncertainty.proportion(
        sum(share * (sums[at].value or 0) for at, share in shares.items()),
        variance_of_sum(shares, [one.variance for one in sums], covariances),
        sum(sums[at].rarer for at in shares),
    )
    changes, mean_change = _changes(context, splitter, weights)
    return Positions(
        column=context.run.column("position") or "position",
        row_share=sum(sums[at].rows for at in shares) / rows,
        within_auc=within,
        within_change=mean_change,
        all=tuple(
            Position(
                value=names[at],
                share=one.rows / rows,
                positive_rate=one.positive_weight / one.weight,
                auc=or_missing(one.estimate()),
                change=changes.get(at, TOO_FEW if mean_change else Missing(Reason.NO_BASELINE)),
            )
            for at in shares
            if may_show((one := sums[at]).rows, rows)
        ),
    )


def _shares(weights: Mapping[int, float]) -> dict[int, float]:
    return {at: weight / sum(weights.values()) for at, weight in weights.items()}


def _changes(
    context: Context, splitter: Values, weights: Mapping[int, float]
) -> tuple[dict[int, Estimate], Change | Missing]:
    """Give the change in each position, and in their mean."""
    if not (join := context.joins.baseline):
        return {}, Missing(Reason.UNPAIRED if context.baseline else Reason.NO_BASELINE)
    views = paired_views(context, join, BASELINE_SCORE)
    sums, covariances = context.engine.sum_across(change_part, with_covariances, splitter, *views)
    changes = {
        at: change(one.baseline, one.current, one.change)
        for at in weights
        if (one := sums[at]).current is not None and one.baseline is not None and one.change.se is not None
    }
    if not changes:
        return {}, TOO_FEW
    shares = _shares({at: weights[at] for at in changes})
    mean = change(
        sum(share * changes[at].baseline for at, share in shares.items()),
        sum(share * changes[at].current for at, share in shares.items()),
        variance_of_sum(shares, [one.change for one in sums], covariances),
    )
    return {at: one.change for at, one in changes.items()}, mean
