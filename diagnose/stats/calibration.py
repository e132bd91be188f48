"""How well scores serve as probabilities."""

import math
from dataclasses import dataclass

import numpy as np

from diagnose.stats.arrays import Floats, Ints, Reals, dot, first_true
from diagnose.stats.influence import BlockValues, Influence, by_cell
from diagnose.stats.losses import sigmoid
from diagnose.stats.rows import Rows
from diagnose.stats.sorted_classes import SortedClass
from diagnose.stats.uncertainty import Variance

BINS = 10
TINY = float(np.finfo(np.float64).eps)


def correct_rate(probabilities: Floats, keep_rate: float) -> Floats:
    """Undo training on a kept share of the negatives."""
    return probabilities / (probabilities + (1 - probabilities) / keep_rate)


@dataclass(frozen=True)
class Link:
    """The rising map from a score to the probability of the positive class."""

    logits: bool = False
    negated: bool = False  # a probability of the other class, which was negated for ranking
    keep_rate: float = 1.0

    def __call__(self, scores: Reals) -> Floats:
        values = scores.astype(np.float64, copy=False)
        if self.logits:
            values = np.asarray(sigmoid(values), np.float64)
        elif self.negated:
            values = values + 1
        return values if self.keep_rate == 1 else correct_rate(values, self.keep_rate)

    def inverse(self, probabilities: Floats) -> Floats:
        values = correct_rate(np.clip(probabilities, 0, 1), 1 / self.keep_rate)
        with np.errstate(divide="ignore"):
            return np.log(values) - np.log1p(-values) if self.logits else values - self.negated


@dataclass(frozen=True)
class Binning:
    """Bins closed on the right, with edges on the scale of the scores or of their probabilities."""

    edges: Floats
    of_probability: bool = False

    @classmethod
    def equal_width(cls, bins: int = BINS) -> "Binning":
        return cls(np.linspace(0, 1, bins + 1)[1:-1], of_probability=True)

    def cuts(self, sorted_class: SortedClass, link: Link) -> Ints:
        if not self.of_probability:
            return np.append(sorted_class.cuts(self.edges)[:-1:2], len(sorted_class.scores))
        inner = first_true(
            len(sorted_class.scores), len(self.edges), lambda at: link(sorted_class.scores[at]) > self.edges
        )
        return np.concatenate([[0], inner, [len(sorted_class.scores)]])


@dataclass(frozen=True)
class BinSums:
    """Each array has one sum a bin. All but `rows` are weighted."""

    rows: Floats
    positives: Floats
    negatives: Floats
    predicted: Floats

    @property
    def weights(self) -> Floats:
        return self.positives + self.negatives

    @property
    def misses(self) -> Floats:
        """Predicted minus observed, as a share of all weight."""
        return np.asarray((self.predicted - self.positives) / self.weights.sum())

    @property
    def ece(self) -> float:
        return float(np.abs(self.misses).sum())

    @property
    def ratio(self) -> float:
        return float(self.predicted.sum() / self.positives.sum())

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """The predicted rate, the observed rate and the share of each bin that holds rows."""
        filled = self.weights > 0
        weights = self.weights[filled]
        return self.predicted[filled] / weights, self.positives[filled] / weights, weights / weights.sum()

    def joined(self, starts: Ints) -> "BinSums":
        """Wider bins, each from one of these bins to the next."""
        columns = (self.rows, self.positives, self.negatives, self.predicted)
        return BinSums(*(np.add.reduceat(column, starts) for column in columns))

    def noise(self, rates: Floats, effective_rows: float) -> Floats:
        """The standard deviation of each bin's miss, if these were its true rates."""
        return np.asarray(np.sqrt(self.weights / self.weights.sum() * rates * (1 - rates) / effective_rows))


def bin_sums(rows: Rows, link: Link, binning: Binning) -> BinSums:
    cuts = [(sorted_class, binning.cuts(sorted_class, link)) for sorted_class in rows.order.classes]
    counts = np.sum([np.diff(at) for _, at in cuts], axis=0, dtype=np.float64)
    positives, negatives = (sorted_class.weight_between(at) for sorted_class, at in cuts)
    predicted = np.sum(
        [sorted_class.sum_between(at, lambda scores: [link(scores)])[0] for sorted_class, at in cuts], axis=0
    )
    return BinSums(np.asarray(counts), positives, negatives, predicted)


def loss_sums(rows: Rows, link: Link) -> Floats:
    """The summed log loss and squared error."""

    def of_class(sorted_class: SortedClass) -> Floats:
        def terms(scores: Reals) -> list[Floats]:
            right = link(scores) if sorted_class.positive else 1 - link(scores)
            return [-np.log(np.maximum(right, TINY)), np.square(1 - right)]

        return sorted_class.sum_between(np.array([0, len(sorted_class.scores)]), terms)[:, 0]

    return np.asarray(np.sum([of_class(sorted_class) for sorted_class in rows.order.classes], axis=0))


def ratio_influence(rows: Rows, link: Link, ratio: float) -> Influence:
    """Give each row's influence on predicted over observed."""

    def of_class(sorted_class: SortedClass) -> BlockValues:
        observed = rows.histogram.positive_weight
        return lambda block: (link(sorted_class.scores[block]) - ratio * sorted_class.positive) / observed

    return Influence(rows, of_class)


def ece_influence(rows: Rows, link: Link, bins: BinSums, signs: Floats | None = None) -> Influence:
    """Give each row's influence on equal-width ECE, holding the sign of each bin's miss fixed."""
    held = np.sign(bins.misses) if signs is None else signs
    mean = dot(held, bins.misses)

    def of_class(sorted_class: SortedClass) -> BlockValues:
        weight = rows.histogram.weight
        slopes = by_cell(Binning.equal_width().cuts(sorted_class, link), held / weight)
        return lambda block: (
            slopes(block) * (link(sorted_class.scores[block]) - sorted_class.positive) - mean / weight
        )

    return Influence(rows, of_class)


@dataclass(frozen=True)
class ErrorSums:
    losses: Floats  # as from `loss_sums`
    ece: Variance
    ratio: Variance
    ratio_row_variance: float
    weight: float
    squared_weight: float

    @property
    def effective_rows(self) -> float:
        """Unequal weights, and rows of one group that miss together, make the rows count as fewer."""
        clustering = max(self.ratio.value / (self.ratio_row_variance or 1), 1) if self.ratio.se else 1
        return self.weight**2 / self.squared_weight / clustering


def error_sums(rows: Rows, link: Link, bins: BinSums) -> ErrorSums:
    """`bins` are the equal-width sums over all shards."""
    ratio, row_variance = ratio_influence(rows, link, bins.ratio).cluster_and_row_variance()
    row_weights = rows.weights
    weights = (
        (len(rows), len(rows))
        if row_weights is None
        else (float(row_weights.sum()), dot(row_weights, row_weights))
    )
    return ErrorSums(
        loss_sums(rows, link), ece_influence(rows, link, bins).variance(), ratio, row_variance, *weights
    )


def recalibrated_ece(bins: BinSums) -> float:
    """The ECE after Platt scaling, fitted on one half of each fine bin's rows and judged on the other.

    The halves are drawn from the bins' counts, so the result does not depend on row order or on ids.
    """
    filled = bins.weights > 0
    rates = bins.predicted[filled] / bins.weights[filled]
    classes = np.stack([bins.positives[filled], bins.negatives[filled]])
    counts = np.maximum(np.rint(classes * bins.rows[filled] / bins.weights[filled]), 1)
    # A normal draw moves smoothly with the counts, as a binomial one would not.
    draws = np.random.default_rng(0).standard_normal(classes.shape)
    first = classes * np.clip(0.5 + draws / (2 * np.sqrt(counts)), 0, 1)
    misses = np.zeros(BINS)
    for fitted, judged in ((first, classes - first), (classes - first, first)):
        predicted = Recalibration.fit(rates, *fitted)(rates)
        slots = Binning.equal_width().edges.searchsorted(predicted)
        misses += np.bincount(slots, predicted * judged.sum(axis=0) - judged[0], BINS)
    return float(np.abs(misses).sum() / classes.sum())


def _logits(probabilities: Floats) -> Floats:
    inside = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.asarray(np.log(inside / (1 - inside)))


@dataclass(frozen=True)
class Recalibration:
    """Platt scaling: a straight line on the logit scale."""

    intercept: float
    slope: float

    @classmethod
    def fit(cls, rates: Floats, positives: Floats, negatives: Floats) -> "Recalibration":
        """Fit bins with these predicted rates by Newton's method, from the base rate."""
        features, weights = np.stack([np.ones(len(rates)), _logits(rates)], axis=1), positives + negatives
        coefficients = np.array([math.log((positives.sum() + TINY) / (negatives.sum() + TINY)), 0.0])
        for _ in range(50):
            predicted = np.asarray(sigmoid(features @ coefficients), np.float64)
            curvature = features.T @ (features * (weights * predicted * (1 - predicted))[:, None])
            step = np.linalg.lstsq(curvature, features.T @ (positives - weights * predicted), rcond=None)[0]
            coefficients += step / max(1.0, float(np.abs(step).max()))
            if np.abs(step).max() < 1e-9:
                break
        return cls(*coefficients.tolist())

    def __call__(self, probabilities: Floats) -> Floats:
        return np.asarray(sigmoid(self.intercept + self.slope * _logits(probabilities)), np.float64)
