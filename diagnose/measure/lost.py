"""Rows that the baseline scores and the run does not, which a comparison of shared rows would leave out."""

import math
from functools import partial

import numpy as np

from diagnose.datatypes.table import BASELINE, NO_TIME
from diagnose.engine.views import HOUR, Unscored
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import LostRows
from diagnose.facts.rows import RowCount
from diagnose.measure.context import LARGEST_SCORE, Context
from diagnose.measure.joins import CURRENT_SCORE
from diagnose.stats.arrays import Bools, Reals, share
from diagnose.stats.gauc import GroupMean
from diagnose.stats.rows import Rows

# Scores are held to these quantiles, so that a few extreme ones cannot hide a difference.
BULK = (0.01, 0.99)
FEWEST_CLUSTERS = 10
MOST_DEVIATIONS = 1000.0


def measure_lost_rows(context: Context) -> LostRows | Missing:
    if BASELINE not in context.tables:
        return Missing(Reason.NO_BASELINE)
    if not (join := context.joins.baseline):
        return Missing(Reason.UNPAIRED)
    shared, current, baseline = join.matched, context.row_counts, context.table_counts[BASELINE]
    rows, positives = max(baseline.scored - shared.scored, 0), max(baseline.positives - shared.positives, 0)
    new_rows, new_positives = current.scored - shared.scored, current.positives - shared.positives
    deviations = 0.0
    if rows and new_rows < rows / 2:
        deviations = _against_the_kept(context)
    elif rows and is_same_period(current.last_time, baseline.last_time):
        # Others took their place. Redrawn rows would hold as many positives for each row.
        expected = positives * min(new_rows / rows, 1)
        deviations = max(expected - new_positives, 0) / math.sqrt(max(expected + new_positives, 1))
    either = shared.positives + positives + new_positives
    unknown = Missing(Reason.NO_LABELS)
    return LostRows(
        rows=RowCount(rows, rows / baseline.scored),
        positives=RowCount(positives, positives / max(baseline.positives, 1)),
        new_rows=new_rows,
        new_positives=new_positives,
        labelled=baseline.any_label,
        deviations=min(deviations, MOST_DEVIATIONS),
        recall=current.positives / either if either else unknown,
        baseline_recall=(shared.positives + positives) / either if either else unknown,
    )


def is_same_period(last: int, baseline_last: int) -> bool:
    """A window that has moved on swaps old days for new ones, whose rate may differ."""
    return NO_TIME in (last, baseline_last) or last - baseline_last < HOUR


def _against_the_kept(context: Context) -> float:
    """Compare the lost rows with the others in positive rate, and in the baseline's score for each class."""
    view = context.scored(BASELINE)
    low, high = context.engine.order(view).quantiles(BULK).clip(-LARGEST_SCORE, LARGEST_SCORE).tolist()
    assert context.joins.baseline_rows is not None
    engine = context.backend.engine({BASELINE: context.joins.baseline_rows})
    kept, lost = engine.sum_by(partial(_means, low=low, high=high), Unscored(CURRENT_SCORE), view)
    deviations = [0.0]
    for of_kept, of_lost in zip(kept, lost, strict=True):
        if min(of_kept.groups, of_lost.groups) >= FEWEST_CLUSTERS:
            # A lost part of one class has no variance of its own, so the kept rows' stands in for it.
            floor = of_kept.variance().value * of_kept.weight / of_lost.weight
            variance = of_kept.variance().value + max(of_lost.variance().value, floor / 2)
            gap = abs(of_lost.value - of_kept.value)
            deviations.append(gap / math.sqrt(max(variance, 1e-24)) if gap > 1e-9 else 0.0)
    return max(deviations)


def _means(rows: Rows, low: float, high: float) -> list[GroupMean]:
    """Average over groups, since rows are often sampled a user at a time."""
    clusters = rows.groups.codes if rows.groups else np.arange(len(rows))
    scores = (rows.scores.astype(np.float64).clip(low, high) - low) / (high - low or 1)

    def mean(values: Reals | Bools, chosen: Bools | slice) -> GroupMean:
        counts = np.bincount(clusters[chosen]).astype(np.float64)
        sums = np.bincount(clusters[chosen], values[chosen])
        return GroupMean.of(np.zeros(len(counts), np.int64), share(sums, counts), counts)

    return [mean(rows.labels, slice(None)), mean(scores, rows.labels), mean(scores, ~rows.labels)]
