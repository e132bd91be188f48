"""Pairwise losses, and what sampling the negatives does to a figure."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.estimate import Estimate
from diagnose.metrics.inputs import as_numbers, as_rows, one_of, positive_number
from diagnose.stats import losses, pairs, shapes, uncertainty
from diagnose.stats.arrays import Floats, Reals
from diagnose.stats.auc import auc_sums, subset_covariances, subset_gap_variance
from diagnose.stats.pairs import PairGaps, Points
from diagnose.stats.rows import Rows

Loss = Literal["logistic", "bpr", "hinge", "zero_one"]


def _finite_rows(labels: ArrayLike, scores: ArrayLike, weights: ArrayLike | None) -> Rows:
    rows = as_rows(labels, scores, weights=weights)
    if np.isinf(rows.scores).any():
        raise InputError("scores must be finite: an infinite one has no gap to another.")
    return rows


def pairwise_loss(
    labels: ArrayLike,
    scores: ArrayLike,
    loss: Loss = "logistic",
    *,
    temperature: float = 1.0,
    margin: float = 1.0,
    negatives: int | None = None,
    seed: int = 0,
    weights: ArrayLike | None = None,
) -> float:
    """The mean loss over every positive-negative pair, or over `negatives` seeded draws for each positive.

    With gap = positive - negative score: "logistic", also called "bpr", is ln(1 + exp(-gap / temperature));
    "hinge" is max(0, margin - gap); "zero_one" is 1 - AUC.

    >>> pairwise_loss([1, 0, 0], [1.0, 0.5, -3.0], "hinge")
    0.25
    """
    one_of(loss, ("logistic", "bpr", "hinge", "zero_one"), "loss")
    positive_number(temperature, "temperature")
    if not np.isfinite(margin):
        raise InputError(f"margin is {margin!r}. Give a finite number.")
    if loss == "zero_one" and negatives is None:
        return 1 - as_rows(labels, scores, weights=weights).histogram.auc
    rows = _finite_rows(labels, scores, weights)
    if negatives is not None:
        positive_number(negatives, "negatives", whole=True)
        gaps = pairs.sampled_gaps(rows, negatives, seed)
        by_pair: Reals = (1 - np.sign(gaps)) / 2
        if loss != "zero_one":
            by_pair = (
                losses.hinge_loss(gaps, margin)
                if loss == "hinge"
                else losses.logistic_loss(gaps, temperature)
            )
        return float(np.average(by_pair.mean(axis=1), weights=rows.order.classes[0].weights))
    current, others = map(Points.of, rows.order.classes)
    if loss == "hinge":
        return pairs.mean_hinge_loss(current, others, margin)
    return pairs.mean_logistic_loss(current, others, temperature)


def temperature_table(
    labels: ArrayLike,
    scores: ArrayLike,
    temperatures: Sequence[float] = pairs.TEMPERATURES,
    *,
    weights: ArrayLike | None = None,
) -> dict[float, tuple[float, float, float]]:
    """Give each temperature's logistic loss, mean gradient, and share of pairs with a gradient.

    As in the report, each class is first reduced to its mean score in about 200 cells.

    >>> [round(figure, 3) for figure in temperature_table([1, 0], [1.0, 1.0], [0.5])[0.5]]
    [0.693, 1.0, 1.0]
    """
    for temperature in temperatures:
        positive_number(temperature, "temperature")
    rows = _finite_rows(labels, scores, weights)
    profile = rows.tally(shapes.profile_edges(rows.order))
    gaps = PairGaps(*pairs.cell_means(profile, pairs.cell_score_sums(rows, profile.edges, -np.inf, np.inf)))
    return {temperature: gaps.logistic(temperature) for temperature in temperatures}


def sampled_auc_gap(
    labels: ArrayLike, scores: ArrayLike, sampled_labels: ArrayLike, sampled_scores: ArrayLike
) -> Estimate:
    """The AUC of the sampled rows minus that of all rows, with a 95% interval.

    If both hold as many positives, the sampled rows are taken to be drawn from the full ones.

    >>> sampled_auc_gap([1, 1, 0, 0], [2, 4, 1, 3], [1, 1, 0], [2, 4, 1]).value
    0.25
    """
    full = as_rows(labels, scores, for_intervals=True)
    sampled = as_rows(sampled_labels, sampled_scores, for_intervals=True)
    variance = subset_gap_variance(auc_sums(sampled), auc_sums(full), subset_covariances(sampled, full))
    return uncertainty.symmetric(sampled.histogram.auc - full.histogram.auc, variance)


def expected_sampled_metrics(ranks: ArrayLike, items: int, negatives: int, k: int = 10) -> dict[str, float]:
    """The expected "auc", "ndcg" and "recall" at k when each user's one relevant item meets a few negatives.

    `ranks` are the relevant items' ranks among all `items`, from 1. Negatives are drawn uniformly, with
    replacement. Sampling leaves AUC as it is and inflates the others (Krichene and Rendle, 2020).

    >>> {name: round(value, 3) for name, value in expected_sampled_metrics([100], 10_000, 99).items()}
    {'auc': 0.99, 'ndcg': 0.729, 'recall': 1.0}
    """
    for name, value in (("items", items), ("negatives", negatives), ("k", k)):
        positive_number(value, name, whole=True)
    places: Floats = as_numbers(ranks, "ranks").astype(np.float64)
    if items < 2 or places.min() < 1 or places.max() > items:
        raise InputError("ranks must lie from 1 to items, and there must be two items or more.")
    figures = shapes.expected_sampled_figures(places, items, negatives, k)
    return dict(zip(("auc", "ndcg", "recall"), figures, strict=True))
