"""Figures from the order of all scores."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.estimate import Estimate
from diagnose.metrics.inputs import as_numbers, as_rows, one_of, positive_number, with_scores
from diagnose.stats import shapes, uncertainty
from diagnose.stats.auc import auc_influence, auc_sums, bootstrap_auc, ks_influence
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import LiftTable, Outline


def auc(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The share of positive-negative pairs in the right order, a tie counting half. Exact.

    With `weights`, a pair weighs the product of its rows' weights.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    """
    return as_rows(labels, scores, weights=weights).histogram.auc


def auc_interval(
    labels: ArrayLike,
    scores: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    method: Literal["analytic", "bootstrap"] = "analytic",
    draws: int = 200,
    seed: int = 0,
) -> Estimate:
    """AUC with its 95% interval.

    The standard error is DeLong's, or with `groups` the clustered one of Obuchowski (1997). The bootstrap
    redraws whole groups instead. On too few groups the value stands, and the rest is None.

    >>> estimate = auc_interval([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.6, 0.4, 0.7, 0.9])
    >>> round(estimate.value, 3), round(estimate.se, 3)
    (0.889, 0.157)
    """
    one_of(method, ("analytic", "bootstrap"), "method")
    positive_number(draws, "draws", whole=True)
    rows = as_rows(labels, scores, groups, weights, for_intervals=True)
    estimate = auc_sums(rows).estimate()
    assert estimate is not None
    return bootstrap_auc(rows, draws, seed) if method == "bootstrap" and estimate.se else estimate


def auc_change(
    labels: ArrayLike,
    scores: ArrayLike,
    baseline_scores: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """AUC minus the baseline's on the same rows, with a paired interval clustered by `groups`.

    >>> auc_change([0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6], [1, 2, 5, 4, 3, 6]).value > 0.2
    True
    """
    current = as_rows(labels, scores, groups, weights, for_intervals=True)
    baseline = with_scores(current, baseline_scores, weights, labels, scores)
    variance = auc_influence(current).change_from(auc_influence(baseline))
    return uncertainty.symmetric(current.histogram.auc - baseline.histogram.auc, variance)


def gini(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """2 * AUC - 1.

    >>> gini([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return 2 * auc(labels, scores, weights=weights) - 1


def ks(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The widest gap between the two classes' score distributions (Kolmogorov-Smirnov).

    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return as_rows(labels, scores, weights=weights).histogram.ks


def ks_change(
    labels: ArrayLike,
    scores: ArrayLike,
    baseline_scores: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Estimate:
    """KS minus the baseline's on the same rows, with a paired interval clustered by `groups`.

    >>> ks_change([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4]).value
    0.5
    """
    current = as_rows(labels, scores, groups, weights, for_intervals=True)
    baseline = with_scores(current, baseline_scores, weights, labels, scores)
    rarer = int(min(np.count_nonzero(current.labels), np.count_nonzero(~current.labels)))
    variance = ks_influence(current, rarer).change_from(ks_influence(baseline, rarer))
    return uncertainty.symmetric(current.histogram.ks - baseline.histogram.ks, variance)


def average_precision(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The mean, over positives, of the precision at each one's score.

    >>> round(average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 4)
    0.8333
    """
    return as_rows(labels, scores, weights=weights).histogram.average_precision()


def tied_pairs(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The share of positive-negative pairs with equal scores.

    >>> tied_pairs([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.25
    """
    return float(as_rows(labels, scores, weights=weights).histogram.tied_shares().sum())


def auc_lost_to_ties(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """An estimate of the AUC that unrounded scores would add, from a binormal ROC curve.

    >>> round(auc_lost_to_ties([0] * 4 + [1] * 4, [0, 0, 0, 1, 0, 1, 1, 1]), 2)
    0.08
    """
    rows = as_rows(labels, scores, weights=weights)
    lost = Outline.of(rows.tally(shapes.profile_edges(rows.order))).auc_lost_to_ties()
    if lost is None:
        raise InputError("No cut-off has both classes on each sorted_class, so no curve can be fitted.")
    return lost


def lift_table(labels: ArrayLike, scores: ArrayLike, *, weights: ArrayLike | None = None) -> LiftTable:
    """Deciles of falling score, as arrays: low, high, share, rate, lift and captured.

    >>> lift_table([0, 0, 0, 1], [1, 1, 2, 2]).lift.tolist()
    [2.0, 0.0]
    """
    rows = as_rows(labels, scores, weights=weights)
    return shapes.lift_table(rows.tally(shapes.decile_edges(rows.order)), rows.order)


def rela_impr(auc: float, baseline_auc: float) -> float:
    """(AUC - 0.5) / (baseline AUC - 0.5) - 1: the gain as a share of the baseline's lift over chance.

    >>> round(rela_impr(0.72, 0.70), 3)
    0.1
    """
    if not (0 <= auc <= 1 and 0.5 < baseline_auc <= 1):
        raise InputError("RelaImpr needs an AUC from 0 to 1, and a baseline AUC over 0.5.")
    return shapes.rela_impr(auc, baseline_auc)


def psi(scores: ArrayLike, baseline_scores: ArrayLike) -> float:
    """The population stability index over the baseline's deciles, adding half a row to every bin.

    >>> psi(range(100), range(100))
    0.0
    """
    named = ((baseline_scores, "baseline_scores"), (scores, "scores"))
    old, new = (Rows(np.zeros(len(s), dtype=bool), s) for s in (as_numbers(*values) for values in named))
    edges = shapes.psi_edges(old.order)
    return float(shapes.psi_terms(old.tally(edges), len(old), new.tally(edges), len(new))[2].sum())
