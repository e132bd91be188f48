"""Losses over all positive-negative pairs, without forming the pairs."""

from dataclasses import dataclass

import numpy as np

from diagnose.stats.arrays import Floats, Reals, dot, run_starts, running_total
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.losses import logistic_loss, logistic_slope
from diagnose.stats.rows import Rows
from diagnose.stats.sorted_classes import SortedClass
from diagnose.support.threads import blocks

# Beyond this many temperatures the logistic loss is 0 or a straight line, to double precision.
REACH = 37.0
NODES = (1 - np.cos(np.pi * (np.arange(10) + 0.5) / 10)) / 2
ACTIVE_GRADIENT = 0.01
TEMPERATURES = (0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 10.0)


@dataclass(frozen=True)
class Points:
    """Rising scores of one class, with weights that sum to 1."""

    scores: Floats
    weights: Floats

    @classmethod
    def of(cls, sorted_class: SortedClass) -> "Points":
        starts = np.flatnonzero(run_starts(sorted_class.scores))
        weights = sorted_class.weight_between(np.append(starts, len(sorted_class.scores)))
        return cls(sorted_class.scores[starts].astype(np.float64), weights / weights.sum())

    def excess(self, over: Floats, start: int | None = None) -> Floats:
        """The weighted sum of score - `over`, across the points above it or from `start` on."""
        kept = len(self.scores) - (self.scores.searchsorted(over, "right") if start is None else start)
        weights, scores = self.weights[::-1], self.scores[::-1]
        return np.asarray(running_total(weights * scores)[kept] - over * running_total(weights)[kept])

    def condensed(self, width: float) -> "Points":
        """A few nodes for each stretch of this width, weighted to give any smooth function the same sum."""
        stretches = np.floor(self.scores / width)
        starts = np.flatnonzero(run_starts(stretches))
        if len(self.scores) <= len(NODES) * len(starts):
            return self
        inside = self.scores / width - stretches
        moments, term = [], self.weights
        for _ in NODES:
            moments.append(np.add.reduceat(term, starts))
            term = term * (2 * inside - 1)
        weights = np.linalg.solve(np.vander(2 * NODES - 1, increasing=True).T, np.array(moments))
        return Points(((stretches[starts, None] + NODES) * width).ravel(), weights.T.ravel())


def mean_hinge_loss(positives: Points, negatives: Points, margin: float) -> float:
    return max(dot(positives.weights, negatives.excess(positives.scores - margin)), 0.0)


def mean_logistic_loss(positives: Points, negatives: Points, temperature: float) -> float:
    positives, negatives = positives.condensed(temperature), negatives.condensed(temperature)
    loss = 0.0
    for block in blocks(len(positives.scores), 256):
        scores = positives.scores[block]
        low, high = negatives.scores.searchsorted(scores[[0, -1]] + np.array([-REACH, REACH]) * temperature)
        near = (
            logistic_loss(scores[:, None] - negatives.scores[low:high], temperature)
            @ negatives.weights[low:high]
        )
        loss += dot(positives.weights[block], near + negatives.excess(scores, high) / temperature)
    return loss


def cell_score_sums(rows: Rows, edges: Reals, lowest: float, highest: float) -> Floats:
    """Each class's summed scores in a histogram's cells, with infinite ones held to the finite range."""

    def finite(scores: Reals) -> list[Floats]:
        return [np.clip(scores, lowest, highest).astype(np.float64)]

    return np.array(
        [sorted_class.sum_between(sorted_class.cuts(edges), finite)[0] for sorted_class in rows.order.classes]
    )


def cell_means(histogram: ScoreHistogram, score_sums: Floats) -> tuple[Points, Points]:
    def of_class(sums: Floats, weights: Floats) -> Points:
        filled = weights > 0
        return Points(np.maximum.accumulate(sums[filled] / weights[filled]), weights[filled] / weights.sum())

    return of_class(score_sums[0], histogram.positives), of_class(score_sums[1], histogram.negatives)


def sampled_gaps(rows: Rows, negatives: int, seed: int) -> Floats:
    """One row of gaps for each positive, by rising score. Negatives are drawn with replacement, by weight."""
    positives, pool = rows.order.classes[0].scores, Points.of(rows.order.classes[1])
    drawn = np.random.default_rng(seed).choice(pool.scores, (len(positives), negatives), p=pool.weights)
    return np.asarray(positives[:, None] - drawn)


class PairGaps:
    """Every gap between two small sets of points."""

    def __init__(self, positives: Points, negatives: Points) -> None:
        self.gaps = (positives.scores[:, None] - negatives.scores).ravel()
        self.weights = (positives.weights[:, None] * negatives.weights).ravel()

    def median_size(self) -> float:
        sizes = np.abs(self.gaps)
        order = sizes.argsort()
        return float(sizes[order[self.weights[order].cumsum().searchsorted(0.5 - 1e-12)]])

    def share_under(self, margin: float) -> float:
        return min(dot(self.weights, self.gaps < margin), 1.0)

    def logistic(self, temperature: float) -> tuple[float, float, float]:
        """The mean loss, the mean size of its gradient, and the share of pairs that still give one."""
        slopes = -logistic_slope(self.gaps, temperature)
        active = min(dot(self.weights, slopes * temperature > ACTIVE_GRADIENT), 1.0)
        return dot(self.weights, logistic_loss(self.gaps, temperature)), dot(self.weights, slopes), active
