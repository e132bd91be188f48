"""Small models on binned columns, and the AUC of what they predict. They run on a sample in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Floats, Ints, dot, run_starts, share
from diagnose.stats.losses import sigmoid

MOST_BINS = 40
SWEEPS = 5
RIDGE = 2.0  # the information that a bin needs for half of its effect
_LONGEST_STEP = 3.0


def chances(logits: Floats) -> Floats:
    return np.asarray(sigmoid(logits), np.float64)


def shrunk(gradients: Floats, information: Floats) -> Floats:
    """Give each bin's Newton step, less the part that noise would explain (James and Stein)."""
    steps = gradients / (information + RIDGE)
    noise = (information / (information + RIDGE)).sum(axis=-1, keepdims=True) - 1
    signal = (steps * gradients).sum(axis=-1, keepdims=True)
    return np.asarray(steps * np.clip(1 - share(noise, signal), 0, 1))


@dataclass(frozen=True)
class Additive:
    """A prediction that is a constant plus one effect for each column's bin."""

    constant: float
    effects: Sequence[Floats]

    @classmethod
    def of_values(cls, codes: Sequence[Ints], values: Floats, weights: Floats) -> "Additive":
        """Fit by least squares, one column at a time. Earlier columns get what several of them share."""
        constant = float(np.average(values, weights=weights))
        residuals, effects = values - constant, [np.zeros(MOST_BINS) for _ in codes]
        weights = weights * (weights.sum() / dot(weights, weights))
        sizes = [np.bincount(column, weights, MOST_BINS) for column in codes]
        for _ in range(SWEEPS):
            variance = max(float(np.average(residuals**2, weights=weights)), 1e-9)
            _sweep(codes, effects, residuals, weights / variance, [size / variance for size in sizes])
        return cls(constant, effects)

    @classmethod
    def of_labels(
        cls, codes: Sequence[Ints], labels: Floats, weights: Floats, offset: Floats | None = None
    ) -> "Additive":
        """Fit the log-odds, or what should be added to `offset`."""
        rate = float(np.clip(np.average(labels, weights=weights), 1e-6, 1 - 1e-6))
        constant = float(np.log(rate / (1 - rate))) if offset is None else 0.0
        logits = np.full(len(labels), constant) if offset is None else offset.copy()
        weights, effects = as_counts(weights, labels), [np.zeros(MOST_BINS) for _ in codes]
        for _ in range(SWEEPS):
            predicted = chances(logits)
            # The floor keeps a step short where the model is sure and wrong.
            slopes = np.maximum(predicted * (1 - predicted), rate * (1 - rate) / 8)
            residuals, information = (labels - predicted) / slopes, weights * slopes
            logits += residuals
            sizes = [np.bincount(column, information, MOST_BINS).astype(float) for column in codes]
            _sweep(codes, effects, residuals, information, sizes, _LONGEST_STEP)
            logits -= residuals
        return cls(constant, effects)

    def predict(self, codes: Sequence[Ints]) -> Floats:
        return np.asarray(self.constant + sum(e.take(c) for e, c in zip(self.effects, codes, strict=True)))


def _sweep(
    codes: Sequence[Ints],
    effects: Sequence[Floats],
    residuals: Floats,
    weights: Floats,
    sizes: Sequence[Floats],
    longest: float = np.inf,
) -> None:
    for column, effect, size in zip(codes, effects, sizes, strict=True):
        gradients = np.bincount(column, weights * residuals, MOST_BINS) + size * effect
        step = np.clip(shrunk(gradients, size) - effect, -longest, longest)
        if step.any():
            effect += step
            residuals -= step.take(column)


def as_counts(weights: Floats, labels: Floats) -> Floats:
    """Scale weights so that sums of them carry as much noise as counts of that size would."""
    weights = weights / float(weights.mean())
    squares = weights * (labels - float(np.average(labels, weights=weights))) ** 2
    return weights * (float(squares.sum()) / dot(squares, weights)) if squares.any() else weights


def logistic_fit(inputs: Sequence[Floats], labels: Floats, weights: Floats) -> Floats:
    """Give the fitted log-odds of a logistic regression on a few inputs."""
    design = np.array([np.ones(len(labels)), *((x - x.mean()) / (x.std() or 1) for x in inputs)])
    weights = weights / weights.mean()
    rate = (dot(weights, labels) + 0.5) / (len(labels) + 1)
    slopes = np.append(np.log(rate / (1 - rate)), np.zeros(len(inputs)))
    for _ in range(25):
        predicted = chances(np.einsum("i,ij->j", slopes, design))
        curvature = np.einsum("ik,jk->ij", design * (weights * predicted * (1 - predicted)), design)
        gradient = np.einsum("ij,j->i", design, weights * (labels - predicted)) - 0.01 * slopes
        step = np.linalg.solve(curvature + 0.01 * np.eye(len(slopes)), gradient)
        slopes += step / max(1.0, float(np.abs(step).max()))
        if np.abs(step).max() < 1e-5:
            break
    return np.asarray(np.einsum("i,ij->j", slopes, design))


def placements(scores: NDArray[Any], weights: Floats) -> Floats:
    """Give the share of the weight that lies under each score, with ties counted as half."""
    order = scores.argsort()
    ranks = np.empty(len(scores), np.intp)
    ranks[order] = np.cumsum(run_starts(scores[order])) - 1
    held = np.bincount(ranks, weights)
    return share(np.cumsum(held) - held / 2, float(held.sum()))[ranks]


def auc_of(scores: NDArray[Any], positives: Floats, negatives: Floats) -> float:
    """Each row counts as so much of a positive and so much of a negative, so chances may stand for labels."""
    if not (positives.any() and negatives.any()):
        return 0.5
    return dot(placements(scores, negatives), positives) / float(positives.sum())


def auc_influences(scores: NDArray[Any], positives: Floats, negatives: Floats) -> tuple[float, Floats]:
    """Give the AUC, and how far each row moves it (DeLong)."""
    auc = auc_of(scores, positives, negatives)
    of_positives = share(positives, float(positives.sum())) * (placements(scores, negatives) - auc)
    of_negatives = share(negatives, float(negatives.sum())) * (1 - placements(scores, positives) - auc)
    return auc, of_positives + of_negatives
