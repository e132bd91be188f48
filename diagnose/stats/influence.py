"""Each cluster's influence on a statistic: the source of every interval over rows.

A row's influence is the first-order change in the statistic that the row causes. Influences are summed by
group (Obuchowski, 1997) and enlarged as leaving the group out would. With no groups, AUC's variance is
DeLong's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from diagnose.stats.arrays import Floats, Ints, dot
from diagnose.stats.rows import Rows
from diagnose.stats.sorted_classes import SortedClass
from diagnose.stats.sums import total
from diagnose.stats.uncertainty import Variance
from diagnose.support.threads import blocks

WHOLE_CLASS = 1e-9
BlockValues = Callable[[slice], Floats]


@dataclass(frozen=True)
class Influence:
    rows: Rows
    of_class: Callable[
        [SortedClass], BlockValues
    ]  # influence for each unit of weight, over a block of the side
    over_pairs: bool = False  # leaving a group out shrinks both classes, rather than one total

    def _pieces(self) -> Iterator[tuple[Ints, Floats]]:
        for clustered in self.rows.clustered:
            sorted_class = clustered.sorted_class
            values_in = self.of_class(sorted_class)
            for block in blocks(len(sorted_class.scores)):
                values = sorted_class.weigh(values_in(block), block)
                if self.rows.groups is None:
                    weights = 1.0 if sorted_class.weights is None else sorted_class.weights[block]
                    rest = 1 - weights / self.rows.histogram.weight_of(sorted_class.positive)
                    values = values / np.sqrt(np.maximum(rest, WHOLE_CLASS))
                yield clustered.clusters[block], values

    def _undefined_rows(self) -> int:
        """With no groups: the classes that one row holds alone."""
        classes = [clustered.sorted_class for clustered in self.rows.clustered if len(clustered.clusters)]
        heaviest = [
            1.0 if sorted_class.weights is None else float(sorted_class.weights.max())
            for sorted_class in classes
        ]
        wholes = [self.rows.histogram.weight_of(sorted_class.positive) for sorted_class in classes]
        return sum(weight > whole * (1 - WHOLE_CLASS) for weight, whole in zip(heaviest, wholes, strict=True))

    def _by_cluster(self, pieces: Iterator[tuple[Ints, Floats]]) -> tuple[Floats, int, int]:
        """Each cluster's influence, the number of clusters, and those that hold a whole class."""
        rows = self.rows
        sums = np.zeros(len(rows) if rows.groups is None else rows.groups.count)
        for clusters, values in pieces:
            np.add.at(sums, clusters, values)
        if rows.groups is None:
            return sums, len(rows), self._undefined_rows()
        rest, clusters_held = rows.share_without_group
        undefined = int(np.count_nonzero(rest < WHOLE_CLASS))
        rest = np.maximum(rest, WHOLE_CLASS)
        sums /= rest if self.over_pairs else np.sqrt(rest)
        return sums, clusters_held, undefined

    def by_cluster(self) -> tuple[Floats, int, int]:
        return self._by_cluster(self._pieces())

    def variance(self) -> Variance:
        if self.rows.groups is not None:
            return Variance.of(*self.by_cluster())
        by_block = [Variance.of(values, len(values)) for _, values in self._pieces()]
        return total([Variance(undefined=self._undefined_rows()), *by_block])

    def cluster_and_row_variance(self) -> tuple[Variance, float]:
        """Also give the variance that independent rows would have, from the same pass."""
        if self.rows.groups is None:
            variance = self.variance()
            return variance, variance.value
        squares = []

        def watched() -> Iterator[tuple[Ints, Floats]]:
            for clusters, values in self._pieces():
                squares.append(dot(values, values))
                yield clusters, values

        return Variance.of(*self._by_cluster(watched())), sum(squares)

    def change_from(self, other: "Influence") -> Variance:
        """Give the difference's variance. Both must cover the same rows, or share `other`'s groups."""
        ours, theirs = self.by_cluster(), other.by_cluster()
        return Variance.of(ours[0] - theirs[0], theirs[1], ours[2] + theirs[2])


def by_cell(cuts: Ints, values: Floats) -> BlockValues:
    """Give each row of a side the value of the cell that holds it."""

    def values_in(block: slice) -> Floats:
        # Keys of another type would make NumPy convert every cut.
        first, last = cuts.searchsorted(np.array([block.start + 1, block.stop], cuts.dtype)) - [1, 0]
        inside = np.clip(cuts[first : last + 1], block.start, block.stop)
        return np.repeat(values[first:last], inside[1:] - inside[:-1])

    return values_in
