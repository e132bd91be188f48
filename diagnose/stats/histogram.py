"""The score order as a table of sums, and the figures that follow from the order alone."""

from dataclasses import dataclass, field

import numpy as np

from diagnose.stats.arrays import Floats, Reals, dot, running_total, share
from diagnose.stats.sums import SHARED
from diagnose.support.threads import locked_cached_property


@dataclass(frozen=True)
class ScoreHistogram:
    """The weight of each class in cells of rising score.

    Odd cells hold the scores equal to an edge, and even cells those between two edges. If the edges
    include every score of one class, no even cell mixes the classes, and the figures are exact.
    """

    edges: Reals = field(metadata=SHARED)
    positives: Floats
    negatives: Floats

    @locked_cached_property
    def positive_weight(self) -> float:
        return float(self.positives.sum())

    @locked_cached_property
    def negative_weight(self) -> float:
        return float(self.negatives.sum())

    @property
    def weight(self) -> float:
        return self.positive_weight + self.negative_weight

    @property
    def pairs(self) -> float:
        return self.positive_weight * self.negative_weight

    @locked_cached_property
    def auc(self) -> float:
        return auc_of_cells(self.positives, self.negatives)

    def weight_of(self, positive: bool) -> float:
        return self.positive_weight if positive else self.negative_weight

    def placements(self, positive: bool) -> Floats:
        """Give, for a row of this class in each cell, the share of its pairs that are in the right order."""
        others = self.negatives if positive else self.positives
        below = _midway(others)
        below /= self.weight_of(not positive)
        return below if positive else np.subtract(1, below, out=below)

    def cells_of(self, scores: Reals) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
        return np.add(self.edges.searchsorted(scores), self.edges.searchsorted(scores, "right")).ravel()

    def bins(self) -> tuple[Floats, Floats]:
        """Positive and negative weight in the bins that the edges close on the right."""
        starts = np.arange(0, len(self.positives), 2)
        return np.add.reduceat(self.positives, starts), np.add.reduceat(self.negatives, starts)

    def tied_shares(self) -> Floats:
        """The share of all pairs that tie at each edge."""
        return self.positives[1::2] * self.negatives[1::2] / self.pairs

    def error_bound(self) -> float:
        """The most that AUC can be off, from pairs whose order the edges do not settle."""
        return dot(self.positives[::2], self.negatives[::2]) / self.pairs / 2

    def gaps(self) -> Floats:
        """After each cell, the share of negatives so far less the share of positives."""
        gaps = np.cumsum(self.negatives) / self.negative_weight
        gaps -= np.cumsum(self.positives) / self.positive_weight
        return gaps

    @locked_cached_property
    def ks(self) -> float:
        return float(np.abs(self.gaps()).max())

    def average_precision(self) -> float:
        """The figure is exact if the edges include every positive score."""
        found, passed = np.cumsum(self.positives[::-1]), np.cumsum(self.negatives[::-1])
        return dot(self.positives[::-1], share(found, found + passed)) / self.positive_weight

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates from (0, 0), with one more point for each cell from the top."""
        passed, found = running_total(self.negatives[::-1]), running_total(self.positives[::-1])
        return passed / passed[-1], found / found[-1]


def auc_of_cells(positives: Floats, negatives: Floats) -> float:
    """AUC from each class's weight in cells of rising score. Rows that share a cell tie."""
    at_or_below = np.cumsum(negatives)
    won = dot(positives, at_or_below) - dot(positives, negatives) / 2
    return min(1.0, won / float(positives.sum() * at_or_below[-1]))


def _midway(weights: Floats) -> Floats:
    """The weight below each cell, plus half of its own."""
    below = np.cumsum(weights)
    below -= weights / 2
    return below
