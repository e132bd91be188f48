"""Scored rows, with the orderings that are computed once and shared."""

from dataclasses import dataclass

import numpy as np

from diagnose.stats.arrays import Bools, Floats, Ints, Reals, share
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.ids import Groups
from diagnose.stats.sorted_classes import Order, SortedClass, tally
from diagnose.stats.sorting import (
    ROW_BITS,
    PackedKeys,
    ScoreCodes,
    build,
    gather,
    rows_of,
    score_codes,
    sort_in_place,
    sort_with_rows,
    split,
)
from diagnose.support.threads import blocks, locked_cached_property, parallel_map


@dataclass(frozen=True)
class ClusteredClass:
    """A side that knows each row's cluster: its group, or with no groups its own row number."""

    sorted_class: SortedClass
    clusters: Ints


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with a label, a score that is not NaN, and a positive weight. Higher means positive.

    They may be one shard of many, each holding whole groups; `grid` is then the histogram over all shards.
    """

    labels: Bools
    scores: Reals
    weights: Floats | None = None
    groups: Groups | None = None
    gauc_weights: Floats | None = None
    grid: ScoreHistogram | None = None
    for_intervals: bool = False  # their sort must carry each row's cluster, so `order` shares that one
    gains: Floats | None = None  # each row's grade
    buckets: Ints | None = None
    twin: "Rows | None" = None  # the same rows under another score, which share what no score changes

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Ints) -> "Rows":
        weights, gauc_weights = (
            None if column is None else column[chosen] for column in (self.weights, self.gauc_weights)
        )
        groups = self.groups.take(chosen) if self.groups else None
        return Rows(
            self.labels[chosen], self.scores[chosen], weights, groups, gauc_weights, None, self.for_intervals
        )

    @locked_cached_property
    def codes(self) -> ScoreCodes:
        return score_codes(self.scores)

    @locked_cached_property
    def clustered(self) -> tuple[ClusteredClass, ClusteredClass]:
        """Sort the positives and then the negatives, with each row's cluster."""
        codes, groups = self.codes, self.groups
        # With no weights to fetch, the group code rides in the place of the row number.
        riders = groups.codes if groups and self.weights is None else None

        def keys_of(block: slice) -> PackedKeys:
            keys = self.labels[block].astype(np.uint64)
            keys <<= np.uint64(32)
            keys |= codes.of(block)
            return keys

        words = sort_with_rows(len(self), keys_of, rows=riders)
        negatives = len(self) - int(np.count_nonzero(self.labels))

        def trace(positive: bool) -> ClusteredClass:
            class_keys = words[negatives:] if positive else words[:negatives]
            rows = rows_of(class_keys)
            scores = build(
                len(class_keys),
                self.scores.dtype,
                lambda b: codes.decode((class_keys[b] >> ROW_BITS).astype(np.uint32)),
            )
            weights = None if self.weights is None else gather(self.weights, rows)
            clusters = gather(groups.codes, rows) if groups and riders is None else rows
            return ClusteredClass(SortedClass(positive, scores, weights), clusters)

        return trace(True), trace(False)

    @locked_cached_property
    def order(self) -> Order:
        """The order covers this shard alone."""
        return self._clustered_order() if self.for_intervals else self.order_alone()

    def _clustered_order(self) -> Order:
        return Order((self.clustered[0].sorted_class, self.clustered[1].sorted_class))

    def order_alone(self) -> Order:
        """Where nothing has to follow the scores, a plain sort is faster."""
        if self.weights is not None:
            return self._clustered_order()
        positives, negatives = parallel_map(sort_in_place, split(self.scores, self.labels))
        return Order((SortedClass(True, positives), SortedClass(False, negatives)))

    @property
    def histogram(self) -> ScoreHistogram:
        """The histogram covers all shards."""
        return self.grid or self.order.histogram

    @locked_cached_property
    def share_without_group(self) -> tuple[Floats, int]:
        """The share of all pairs that is left without each group; and the number of groups with rows."""
        if self.twin is not None:
            return self.twin.share_without_group
        assert self.groups is not None
        count = self.groups.count

        def class_shares(clustered: ClusteredClass) -> Floats:
            sums, weights = np.zeros(count), clustered.sorted_class.weights
            for block in blocks(len(clustered.clusters)):
                np.add.at(sums, clustered.clusters[block], 1.0 if weights is None else weights[block])
            return share(sums, self.histogram.weight_of(clustered.sorted_class.positive))

        positives, negatives = map(class_shares, self.clustered)
        return (1 - positives) * (1 - negatives), int(np.count_nonzero(positives + negatives))

    def tally(self, edges: Reals) -> ScoreHistogram:
        return tally(self.order.classes, edges)
