"""Rough, quick figures for many segments of a sample. They only choose which segments to measure in full.

A column is given as each row's bin. `members` has a line for each segment, with 1 for the bins that it holds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Bools, Floats, Ints, Reals, share

LEVELS = 128  # of each model's score
Codes = NDArray[np.integer[Any]]


def sums_in(members: Floats, codes: Codes, values: Floats | None) -> Floats:
    return np.asarray(np.einsum("sb,b->s", members, np.bincount(codes, values, members.shape[1])))


def _ranks(scores: Reals) -> Ints:
    """Count the lower scores, so that ties share a rank."""
    _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts)[places])


def _placements(cells: Floats) -> Floats:
    """For cells by segment, class and level, give the share of a row's pairs that are in the right order."""
    others = cells[:, ::-1]
    below = share(others.cumsum(axis=2) - others / 2, others.sum(axis=2, keepdims=True))
    below[:, 0] = 1 - below[:, 0]
    return below


@dataclass(frozen=True)
class AucScreen:
    """The change in AUC within segments, from scores cut into levels."""

    labels: Bools
    weights: Floats
    cells: tuple[Ints, ...]  # each row's class and level, by each model

    @classmethod
    def of(cls, labels: Bools, weights: Floats, current: Reals, baseline: Reals) -> "AucScreen":
        cells = (labels * LEVELS + _ranks(scores) * LEVELS // len(scores) for scores in (current, baseline))
        return cls(labels, weights, tuple(cells))

    def changes(self, members: Floats, codes: Codes) -> tuple[Floats, Floats]:
        """Give each segment's change and its standard error."""
        bins, starts = members.shape[1], codes.astype(np.intp) * (2 * LEVELS)
        aucs, placed = [], []
        for cells in (starts + cells for cells in self.cells):
            by_bin = (
                np.bincount(cells, self.weights, bins * 2 * LEVELS).astype(float).reshape(bins, 2, LEVELS)
            )
            by_segment = np.einsum("sb,bcl->scl", members, by_bin)
            classes = by_segment.sum(axis=2)
            aucs.append(share((by_segment * _placements(by_segment))[:, 1].sum(axis=1), classes[:, 1]))
            placed.append(_placements(by_bin).ravel()[cells])
        squares = np.square(self.weights * (placed[0] - placed[1]))
        by_class = np.bincount(starts // LEVELS + self.labels, squares, 2 * bins).reshape(bins, 2)
        variances = share(np.einsum("sb,bc->sc", members, by_class), classes**2).sum(axis=1)
        return aucs[0] - aucs[1], np.sqrt(variances)


@dataclass(frozen=True)
class GaucScreen:
    """The change in each row's place within its own group, averaged over a segment."""

    moves: Floats
    mixed: Floats  # 1 where the row's group holds the other class too

    @classmethod
    def of(cls, labels: Bools, groups: Codes, current: Reals, baseline: Reals) -> "GaucScreen":
        rows, moves, mixed = len(labels), np.zeros(len(labels)), np.zeros(len(labels))
        for sign, scores in ((1, current), (-1, baseline)):
            keys = groups.astype(np.int64) * rows + _ranks(scores)
            order = keys.argsort()
            for positive in (True, False):
                own, others = order[labels[order] == positive], keys[order[labels[order] != positive]]
                floors = keys[own] // rows * rows
                first, last = others.searchsorted(floors), others.searchsorted(floors + rows)
                below = (others.searchsorted(keys[own]) + others.searchsorted(keys[own], "right")) / 2 - first
                moves[own] += (sign if positive else -sign) * share(below, last - first)
                mixed[own] = last > first
        named = groups >= 0
        return cls(moves * named, mixed * named)

    def changes(self, members: Floats, codes: Codes) -> tuple[Floats, Floats]:
        """Each pair moves both of its rows, which doubles the variance."""
        rows, moves, squares = (sums_in(members, codes, v) for v in (self.mixed, self.moves, self.moves**2))
        return share(moves, rows), share(np.sqrt(2 * squares), rows)
