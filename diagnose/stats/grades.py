"""NDCG with each row's grade as its gain."""

import numpy as np

from diagnose.stats.arrays import Floats, Ints, run_starts, running_total
from diagnose.stats.gauc import GroupMean, PairedMeans
from diagnose.stats.rows import Rows


def _discounted(groups: Ints, keys: Floats, gains: Floats, k: int, count: int) -> Floats:
    """Sum each group's top gains by falling key. Tied rows share the discounts of their places."""
    order = np.lexsort((-keys, groups))
    groups, keys = groups[order], keys[order]
    opens_group = run_starts(groups)
    runs = np.flatnonzero(opens_group | run_starts(keys))
    sizes = np.diff(runs, append=len(groups))
    above = runs - np.maximum.accumulate(np.where(opens_group[runs], runs, 0))
    k = min(k, len(groups))
    discounts = running_total(1 / np.log2(np.arange(2, k + 2)))
    shares = (discounts[np.minimum(above + sizes, k)] - discounts[np.minimum(above, k)]) / sizes
    return np.bincount(groups, np.repeat(shares, sizes) * gains[order], count).astype(np.float64)


def graded_ndcgs(rows: Rows, k: int) -> tuple[Ints, Floats]:
    """Give the size and the NDCG of each group that holds a gain."""
    groups, gains = rows.groups, rows.gains
    assert groups is not None
    assert gains is not None
    gaining = gains > 0
    ideal = _discounted(groups.codes[gaining], gains[gaining], gains[gaining], k, groups.count)
    held = np.flatnonzero(ideal[: groups.named])
    found = _discounted(groups.codes, rows.scores.astype(np.float64), gains, k, groups.count)
    return np.bincount(groups.codes, minlength=groups.count)[held], np.minimum(found[held] / ideal[held], 1)


def graded_ndcg(rows: Rows, k: int) -> GroupMean:
    sizes, ndcgs = graded_ndcgs(rows, k)
    return GroupMean.of(sizes, ndcgs, np.ones(len(sizes)))


def paired_graded_ndcg(current: Rows, baseline: Rows, k: int) -> PairedMeans:
    (sizes, new), (_, old) = graded_ndcgs(current, k), graded_ndcgs(baseline, k)
    return PairedMeans(*(GroupMean.of(sizes, ndcgs, np.ones(len(sizes))) for ndcgs in (new, old, new - old)))
