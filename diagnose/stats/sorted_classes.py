"""Each class's scores in rising order: the one sort that the statistics share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Floats, Ints, Reals, first_true, run_starts, running_total
from diagnose.stats.histogram import ScoreHistogram
from diagnose.support.threads import blocks, locked_cached_property, parallel_map

EDGES_A_BLOCK = 1 << 14
EDGES_WORTH_KEEPING = 1000


@dataclass(frozen=True)
class SortedClass:
    """The rows of one class, by rising score."""

    positive: bool
    scores: Reals
    weights: Floats | None = None
    _known_cuts: list[tuple[Reals, Ints]] = field(default_factory=list, repr=False, compare=False)

    @locked_cached_property
    def _running_weight(self) -> Floats | None:
        return None if self.weights is None else running_total(self.weights)

    def weight_before(self, positions: Ints) -> Floats:
        running = self._running_weight
        return positions.astype(np.float64) if running is None else running[positions]

    def weight_between(self, cuts: Ints) -> Floats:
        if self.weights is None:
            return np.asarray(np.subtract(cuts[1:], cuts[:-1], dtype=np.float64))
        return np.diff(self.weight_before(cuts))

    def weigh(self, values: Floats, block: slice) -> Floats:
        return values if self.weights is None else values * self.weights[block]

    def distinct(self) -> Reals:
        """The different scores. As edges, their cuts are known without a search."""
        starts = np.flatnonzero(run_starts(self.scores))
        edges, bounds = self.scores[starts], np.append(starts, len(self.scores)).astype(np.int32)
        self._known_cuts.append((edges, bounds.repeat(2)))
        return edges

    def cuts(self, edges: Reals) -> Ints:
        """The position at which each of a histogram's cells starts, and lastly the length."""
        for known_edges, known in self._known_cuts:
            if known_edges is edges:
                return known
        cuts = np.zeros(2 * len(edges) + 2, dtype=np.int32)
        cuts[-1] = len(self.scores)

        def place(block: slice) -> None:
            inner = cuts[1 + 2 * block.start : 1 + 2 * block.stop]
            inner[::2], inner[1::2] = _equal_ranges(self.scores, edges[block])

        parallel_map(place, blocks(len(edges), EDGES_A_BLOCK))
        if len(edges) > EDGES_WORTH_KEEPING:
            self._known_cuts.append((edges, cuts))
        return cuts

    def sum_between(self, cuts: Ints, terms: Callable[[Reals], Sequence[Floats]]) -> Floats:
        """Weighted sums of functions of the score from each cut to the next, one row a function."""

        def sum_block(block: slice) -> Floats:
            inside = np.clip(cuts, block.start, block.stop) - block.start
            filled = np.diff(inside) > 0
            columns = terms(self.scores[block])
            sums = np.zeros((len(columns), len(filled)))
            for row, column in zip(sums, columns, strict=True):
                row[filled] = np.add.reduceat(self.weigh(column, block), inside[:-1][filled])
            return sums

        return np.asarray(np.sum(parallel_map(sum_block, blocks(len(self.scores)) or [slice(0, 0)]), axis=0))


def _equal_ranges(scores: Reals, edges: Reals) -> tuple[NDArray[Any], NDArray[Any]]:
    """Left and right `searchsorted`, without widening the scores or searching twice for a lone value."""
    with np.errstate(over="ignore"):
        keys = edges.astype(scores.dtype, copy=False)
    offset = scores.searchsorted(keys[0])
    near = scores[offset : scores.searchsorted(keys[-1], "right")]
    left = near.searchsorted(keys)
    right = left
    if len(near):
        right = left + (near.take(left, mode="clip") == keys)
        repeated = np.flatnonzero(near.take(right, mode="clip") == keys)
        right[repeated] = near.searchsorted(keys[repeated], "right")
    if keys is not edges:
        left, right = np.where(keys < edges, right, left), np.where(keys > edges, left, right)
    return left + offset, right + offset


def tally(classes: Sequence[SortedClass], edges: Reals) -> ScoreHistogram:
    """Sum the positive and the negative side into a histogram with these rising edges."""
    positives, negatives = (sorted_class.weight_between(sorted_class.cuts(edges)) for sorted_class in classes)
    return ScoreHistogram(edges, positives, negatives)


def quantiles(classes: Sequence[SortedClass], levels: Sequence[float] | Floats) -> Floats:
    """The lowest score with at least each share of the sides' weight at or under it."""
    classes = [sorted_class for sorted_class in classes if len(sorted_class.scores)]
    whole = sum(sorted_class.weight_before(np.array(len(sorted_class.scores))) for sorted_class in classes)
    targets = np.asarray(levels) * whole * (1 - 1e-12)  # 0.3 * 10 must not round up past three rows

    def lowest_reaching(candidates: SortedClass) -> Floats:
        def reaches(positions: Ints) -> Any:
            scores = candidates.scores[positions]
            return (
                sum(
                    sorted_class.weight_before(sorted_class.scores.searchsorted(scores, "right"))
                    for sorted_class in classes
                )
                >= targets
            )

        found = first_true(len(candidates.scores), len(targets), reaches)
        return np.where(found < len(candidates.scores), candidates.scores.take(found, mode="clip"), np.inf)

    return np.asarray(
        np.min([lowest_reaching(sorted_class) for sorted_class in classes], axis=0), dtype=np.float64
    )


@dataclass(frozen=True)
class Order:
    """What is known of the score order over all rows, wherever they are held."""

    classes: tuple[SortedClass, SortedClass]  # positives, then negatives
    grid: ScoreHistogram | None = None  # set where the sides only stand in for rows held elsewhere
    distinct_estimate: int | None = None

    @classmethod
    def of_grid(cls, grid: ScoreHistogram, distinct: int) -> "Order":
        """Rows between two edges stand at the upper one. The top edge must be the highest score."""
        positives, negatives = (weights[:-1] for weights in grid.bins())
        classes = (
            SortedClass(True, grid.edges[positives > 0], positives[positives > 0]),
            SortedClass(False, grid.edges[negatives > 0], negatives[negatives > 0]),
        )
        return cls(classes, grid, distinct)

    @locked_cached_property
    def histogram(self) -> ScoreHistogram:
        return self.grid or tally(self.classes, self.classes[0].distinct())

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        return quantiles(self.classes, levels)

    def distinct(self) -> int:
        if self.distinct_estimate is not None:
            return self.distinct_estimate
        negatives = int(np.count_nonzero(run_starts(self.classes[1].scores)))
        return negatives + int(np.count_nonzero(self.histogram.negatives[1::2] == 0))

    def finite_range(self) -> tuple[float, float]:
        finite = [
            sorted_class.scores[
                sorted_class.scores.searchsorted(-limit) : sorted_class.scores.searchsorted(limit, "right")
            ]
            for sorted_class in self.classes
            for limit in [np.finfo(sorted_class.scores.dtype).max]
        ]
        ends = [float(scores[end]) for scores in finite if len(scores) for end in (0, -1)] or [0.0]
        return min(ends), max(ends)
