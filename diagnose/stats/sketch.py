"""A figure's noise over rows in a fixed size, so that runs can be compared after their rows are gone.

Each group, or each row where there are none, falls in a bucket by a hash of its id, and influences are summed
by bucket. Runs on the same rows fill the same buckets, so their shared noise cancels as in a paired test.
Runs on other rows fill them independently, which gives the unpaired test.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.stats.arrays import Floats, Ints, share
from diagnose.stats.auc import auc_influence
from diagnose.stats.gauc import over_groups, weigher
from diagnose.stats.ids import dictionary, texts_of
from diagnose.stats.rows import Rows
from diagnose.stats.uncertainty import Variance
from diagnose.stats.within import GroupBlock
from diagnose.support import arrow

BUCKET_BITS = 12  # a standard error is then off by about 1%
BUCKETS = 1 << BUCKET_BITS
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Sketch:
    """A figure, and each bucket's influence on it."""

    value: float
    influences: Floats
    has_interval: bool = True

    def __add__(self, other: Sketch) -> Sketch:
        return Sketch(
            self.value + other.value,
            self.influences + other.influences,
            self.has_interval and other.has_interval,
        )

    def __sub__(self, other: Sketch) -> Sketch:
        return self + other.times(-1)

    def times(self, factor: float) -> Sketch:
        return Sketch(self.value * factor, self.influences * factor, self.has_interval)

    def variance(self) -> Variance:
        held = int(np.count_nonzero(self.influences)) or BUCKETS  # two equal orders differ by exactly 0
        return Variance.of(self.influences, held, int(not self.has_interval))


@dataclass(frozen=True)
class Sketches:
    """Both are keyed by `auc`, `gauc` and `ndcg`, and hold those that are defined."""

    figures: dict[str, Sketch]
    changes: dict[str, Sketch]  # from the baseline, over the rows that were compared


def mean(sketches: Sequence[Sketch]) -> Sketch:
    return sum(sketches[1:], sketches[0]).times(1 / len(sketches))


def _mixed(values: NDArray[Any]) -> NDArray[np.uint64]:
    bits = values.astype(np.uint64)
    for _ in range(2):
        bits *= _ODD
        bits ^= bits >> np.uint64(29)
    bits *= _ODD
    return bits


def _text_hashes(texts: pa.Array) -> NDArray[np.uint64]:
    """Mix each text in, eight bytes at a time."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    padded = (data.to_pybytes() if data else b"") + bytes(8)
    words = np.ndarray(len(padded) - 7, np.dtype("<u8"), padded, strides=(1,))
    lengths = np.diff(bounds)
    hashes = np.zeros(len(texts), np.uint64)
    for start in range(0, int(lengths.max(initial=0)), 8):
        rows = np.flatnonzero(lengths > start)
        beyond = (8 * np.maximum(start + 8 - lengths[rows], 0)).astype(np.uint64)
        hashes[rows] = _mixed(hashes[rows] ^ (words[bounds[rows] + start] << beyond))
    return hashes


def buckets_of(ids: pa.ChunkedArray | None, rows: int) -> NDArray[np.int16]:
    """Give each row the bucket of its id. With no id, its place in the file stands in."""
    keys = np.arange(rows, dtype=np.uint64)
    if ids is not None and ids.null_count < rows:
        if pa.types.is_integer(ids.type):
            named = arrow.to_numpy(ids).astype(np.uint64)
        else:
            codes, distinct = dictionary(ids)
            named = _text_hashes(texts_of(distinct))[codes.values]
        keys = np.where(arrow.to_numpy(ids.is_null()), ~keys, named) if ids.null_count else named
    return (_mixed(keys) >> np.uint64(64 - BUCKET_BITS)).astype(np.int16)


def _cluster_buckets(rows: Rows) -> Ints:
    assert rows.buckets is not None
    if rows.groups is None:
        return rows.buckets
    buckets = np.zeros(rows.groups.count, np.int16)
    buckets[rows.groups.codes] = rows.buckets
    return buckets


def auc_by_bucket(rows: Rows) -> tuple[Floats, int]:
    """Sum the influences on AUC, and count the clusters that hold a whole class."""
    influences, _, undefined = auc_influence(rows).by_cluster()
    return np.bincount(_cluster_buckets(rows), influences, BUCKETS).astype(np.float64), undefined


def group_means_by_bucket(rows: Rows, weighting: str, k: int) -> tuple[Floats, Floats]:
    """Sum the groups' weights and their weighted figures, for GAUC and then for NDCG."""
    buckets, weigh = _cluster_buckets(rows), weigher(rows, weighting)

    def sums_of(block: GroupBlock) -> tuple[Floats, Floats]:
        held, ndcg = buckets[block.codes()], block.top(k).ndcg
        parts = (
            (held[block.mixed], weigh(block), block.aucs[block.mixed]),
            (held[block.positive_rows > 0], np.ones(len(ndcg)), ndcg),
        )
        gauc_sums, ndcg_sums = (
            np.array([np.bincount(at, weights, BUCKETS), np.bincount(at, weights * values, BUCKETS)], float)
            for at, weights, values in parts
        )
        return gauc_sums, ndcg_sums

    return over_groups(rows, sums_of)


def mean_over_groups(sums: Floats) -> Sketch | None:
    """Each bucket's influence is the change that leaving it out would make."""
    weights, products = sums
    weight = float(weights.sum())
    if not weight:
        return None
    value = float(products.sum()) / weight
    influences = share(products - value * weights, weight - weights)
    return Sketch(value, influences, Variance(clusters=int(np.count_nonzero(weights))).se is not None)
