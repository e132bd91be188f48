"""AUCs of several segments at once. A group that spans segments makes their errors move together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats, Ints
from diagnose.stats.auc import AucSums, PairedAucSums, auc_influence, auc_sums, paired_auc_sums
from diagnose.stats.rows import Rows
from diagnose.stats.uncertainty import Variance

Sums = TypeVar("Sums")
GROUPS_A_BLOCK = 1 << 15


@dataclass(frozen=True)
class Part(Generic[Sums]):
    """One segment's sums, and each group's influence on its figure."""

    sums: Sums
    groups: Ints  # rising, and numbered as in the whole table
    influences: Floats


def _part(sums: Sums, rows: Rows, influences: Floats) -> Part[Sums]:
    held = np.flatnonzero(influences)
    origins = rows.groups.origins if rows.groups else None
    return Part(sums, held if origins is None else origins[held], influences[held])


def auc_part(rows: Rows) -> Part[AucSums]:
    histogram = rows.histogram
    if rows.groups is None or not histogram.pairs:
        return _part(auc_sums(rows), rows, np.zeros(0))
    influences, *counts = auc_influence(rows).by_cluster()
    sums = AucSums(
        len(rows),
        int(np.count_nonzero(rows.labels)),
        histogram.auc,
        histogram.positive_weight,
        histogram.negative_weight,
        Variance.of(influences, *counts),
    )
    return _part(sums, rows, influences)


def change_part(current: Rows, baseline: Rows) -> Part[PairedAucSums]:
    sums = paired_auc_sums(current, baseline)
    if current.groups is None or sums.current is None:
        return _part(sums, current, np.zeros(0))
    return _part(
        sums, current, auc_influence(current).by_cluster()[0] - auc_influence(baseline).by_cluster()[0]
    )


def with_covariances(parts: Sequence[Part[Sums]]) -> tuple[list[Sums], Floats]:
    """Give each segment's sums, and the covariance of every two. The diagonal is left at zero."""
    covariances = np.zeros((len(parts), len(parts)))
    count = max((int(part.groups[-1]) + 1 for part in parts if len(part.groups)), default=0)
    for first in range(0, count, GROUPS_A_BLOCK):
        block = np.zeros((len(parts), min(GROUPS_A_BLOCK, count - first)))
        for line, part in zip(block, parts, strict=True):
            span = slice(*part.groups.searchsorted([first, first + GROUPS_A_BLOCK]))
            line[part.groups[span] - first] = part.influences[span]
        covariances += block @ block.T
    np.fill_diagonal(covariances, 0)
    return [part.sums for part in parts], covariances


def variance_of_sum(
    factors: Mapping[int, float], variances: Sequence[Variance], covariances: Floats | None
) -> Variance:
    """Give the variance of a sum of the segments' figures, each times its factor."""
    apart = uncertainty.independent([variances[at].scaled(factor) for at, factor in factors.items()])
    if covariances is None or not apart.value:
        return apart
    places, weights = list(factors), np.array(list(factors.values()))
    shared = float(weights @ covariances[np.ix_(places, places)] @ weights)
    return apart.scaled(math.sqrt(max(1 + shared / apart.value, 0)))
