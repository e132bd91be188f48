"""Figures within groups: users, queries, visits or cohorts. Rows with a blank group are left out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.estimate import Estimate
from diagnose.metrics.inputs import (
    as_ids,
    as_rows,
    as_weights,
    one_of,
    positive_number,
    with_scores,
)
from diagnose.stats import uncertainty
from diagnose.stats.calibration import Link
from diagnose.stats.gauc import (
    BY_COLUMN,
    WEIGHTINGS,
    GroupMean,
    TopSums,
    gauc_sums,
    one_class_sums,
    over_groups,
    pair_sums,
    paired_gauc_sums,
    paired_group_sums,
    split_pairs,
    top_sums,
)
from diagnose.stats.rows import Rows
from diagnose.stats.within import group_blocks

Weighting = str | ArrayLike


def _weighted_rows(
    labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, weighting: Weighting, weights: ArrayLike | None
) -> tuple[Rows, str]:
    if isinstance(weighting, str):
        one_of(weighting, WEIGHTINGS, "weighting")
        return _grouped(as_rows(labels, scores, groups, weights)), weighting
    return _grouped(as_rows(labels, scores, groups, weights, weighting)), BY_COLUMN


def _grouped(rows: Rows) -> Rows:
    if rows.groups is None:
        raise InputError("groups is None. Give each row's user, query or cohort.")
    return rows


def _defined(mean: GroupMean, holding: str = "both classes") -> GroupMean:
    if not mean.groups:
        raise InputError(f"No group of any weight holds {holding}, so the figure is undefined.")
    return mean


def gauc(
    labels: ArrayLike,
    scores: ArrayLike,
    groups: ArrayLike,
    weighting: Weighting = "impressions",
    *,
    weights: ArrayLike | None = None,
) -> float:
    """The weighted mean of AUC over the groups that hold both classes.

    `weighting` is "impressions", "clicks", "uniform", or a number for each row, such as watch time, that is
    summed by group. `weights` weigh the rows themselves.

    >>> gauc([1, 0, 1, 0, 0, 0], [0.9, 0.1, 0.2, 0.3, 0.4, 0.5], ["a", "a", "b", "b", "b", "b"], "uniform")
    0.5
    """
    return _defined(gauc_sums(*_weighted_rows(labels, scores, groups, weighting, weights))).value


def gauc_interval(
    labels: ArrayLike,
    scores: ArrayLike,
    groups: ArrayLike,
    weighting: Weighting = "impressions",
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """`gauc` with its 95% interval, which takes the groups to be independent.

    >>> gauc_interval([1, 0] * 6, [2, 1] * 3 + [1, 2] * 3, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]).value
    0.5
    """
    estimate = _defined(gauc_sums(*_weighted_rows(labels, scores, groups, weighting, weights))).estimate()
    assert estimate is not None
    return estimate


def gauc_change(
    labels: ArrayLike,
    scores: ArrayLike,
    baseline_scores: ArrayLike,
    groups: ArrayLike,
    weighting: Weighting = "impressions",
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """GAUC minus the baseline's on the same rows, with a paired interval.

    >>> gauc_change([1, 0, 1, 0], [2, 1, 2, 1], [2, 1, 1, 2], ["a", "a", "b", "b"]).value
    0.5
    """
    current, name = _weighted_rows(labels, scores, groups, weighting, weights)
    baseline = with_scores(current, baseline_scores, weights, labels, scores)
    change = _defined(paired_gauc_sums(current, baseline, name).change)
    return uncertainty.symmetric(change.value, change.variance())


def group_aucs(
    labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, *, weights: ArrayLike | None = None
) -> dict[Any, float]:
    """The AUC of each group that holds both classes, by its id.

    >>> group_aucs([1, 0, 1, 0, 0], [2, 1, 1, 2, 3], ["a", "a", "b", "b", "c"])
    {'a': 1.0, 'b': 0.0}
    """
    rows = _grouped(as_rows(labels, scores, groups, weights))
    assert rows.groups is not None
    ids = as_ids(groups)
    if weights is not None:
        ids = ids[as_weights(weights) > 0]
    a_row_of = np.zeros(rows.groups.count, dtype=np.int64)
    a_row_of[rows.groups.codes] = np.arange(len(rows))
    aucs: dict[Any, float] = {}
    for block in (open_block() for open_block in group_blocks(rows)):
        names = ids[a_row_of[block.codes()[block.mixed]]].tolist()
        aucs.update(zip(names, block.aucs[block.mixed].tolist(), strict=True))
    return aucs


def pair_split(
    labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[float, float | None, float | None]:
    """The share of pairs within groups, their AUC, and the AUC of the pairs between groups.

    AUC = share * within + (1 - share) * between, exactly. A part with no pairs is None.

    >>> pair_split([1, 0, 1, 0], [4, 3, 2, 1], ["a", "a", "b", "b"])
    (0.5, 1.0, 0.5)
    """
    rows = _grouped(as_rows(labels, scores, groups, weights))
    return split_pairs(over_groups(rows, pair_sums), rows.histogram)


def one_class_fit(
    labels: ArrayLike, probabilities: ArrayLike, groups: ArrayLike, *, weights: ArrayLike | None = None
) -> float:
    """1 - RMSE over the rows of the groups that hold one class, which GAUC cannot see.

    >>> one_class_fit([0, 0, 1, 0], [0.25, 0.25, 0.9, 0.1], ["a", "a", "b", "b"])
    0.75
    """
    rows = _grouped(as_rows(labels, probabilities, groups, weights, both_classes=False, probabilities=True))
    sums = over_groups(rows, lambda block: one_class_sums(block, Link()))
    if not sums.rows:
        raise InputError("Every group holds both classes, so the figure is undefined.")
    return sums.fit


def _top(labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, k: int) -> TopSums:
    positive_number(k, "k", whole=True)
    sums = over_groups(
        _grouped(as_rows(labels, scores, groups, both_classes=False)), lambda b: top_sums(b, k)
    )
    _defined(sums.ndcg, "a positive")
    return sums


def ndcg(labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, k: int = 3) -> float:
    """NDCG at k. Like the other top-k figures, a mean over groups with a positive and over ties.

    >>> round(ndcg([0, 0, 1], [3, 2, 1], ["a", "a", "a"]), 3)
    0.5
    """
    return _top(labels, scores, groups, k).ndcg.value


def ndcg_change(
    labels: ArrayLike, scores: ArrayLike, baseline_scores: ArrayLike, groups: ArrayLike, k: int = 3
) -> Estimate:
    """NDCG at k minus the baseline's on the same rows, with a paired interval.

    >>> round(ndcg_change([0, 0, 1], [1, 2, 3], [3, 2, 1], ["a", "a", "a"]).value, 3)
    0.5
    """
    positive_number(k, "k", whole=True)
    current = _grouped(as_rows(labels, scores, groups))
    sums = paired_group_sums(
        current, with_scores(current, baseline_scores, None, labels, scores), "uniform", k
    )
    change = _defined(sums.ndcg.change, "a positive")
    return uncertainty.symmetric(change.value, change.variance())


def precision_at_k(labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, k: int = 3) -> float:
    """Positives in each group's top k, over k.

    >>> precision_at_k([1, 0, 1], [3, 2, 1], ["a", "a", "a"], k=2)
    0.5
    """
    return _top(labels, scores, groups, k).precision(k)


def recall_at_k(labels: ArrayLike, scores: ArrayLike, groups: ArrayLike, k: int = 3) -> float:
    """The share of each group's positives that are in its top k.

    >>> recall_at_k([1, 0, 1], [3, 2, 1], ["a", "a", "a"], k=1)
    0.5
    """
    return _top(labels, scores, groups, k).recall


def mrr(labels: ArrayLike, scores: ArrayLike, groups: ArrayLike) -> float:
    """One over the rank of each group's first positive.

    >>> mrr([0, 1], [0.5, 0.5], ["a", "a"])
    0.75
    """
    return _top(labels, scores, groups, 1).mrr
