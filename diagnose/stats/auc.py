"""AUC and KS with their uncertainty."""

from dataclasses import dataclass, field

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats, dot, running_total
from diagnose.stats.histogram import ScoreHistogram, auc_of_cells
from diagnose.stats.influence import BlockValues, Influence, by_cell
from diagnose.stats.rows import Rows
from diagnose.stats.sorted_classes import SortedClass
from diagnose.stats.sums import SHARED
from diagnose.stats.uncertainty import Variance

# Near its peak the KS gap wanders by about rows ** (-2 / 3). The factor was chosen for coverage.
KS_SLACK = 0.6


def _cell_influences(histogram: ScoreHistogram, positive: bool) -> Floats:
    influences = histogram.placements(positive)
    influences -= histogram.auc
    influences /= histogram.weight_of(positive)
    return influences


def auc_influence(rows: Rows) -> Influence:
    def of_class(sorted_class: SortedClass) -> BlockValues:
        return by_cell(
            sorted_class.cuts(rows.histogram.edges), _cell_influences(rows.histogram, sorted_class.positive)
        )

    return Influence(rows, of_class, over_pairs=True)


def ks_influence(rows: Rows, rarer: int) -> Influence:
    """Average each row's influence over the cut-offs that noise could have made the widest.

    Holding the one widest cut-off fixed would overstate the noise of a change, by up to 85%.
    """
    histogram = rows.histogram
    gaps = histogram.gaps()
    sign = 1 if gaps.max() >= -gaps.min() else -1
    # The gap peaks just under a positive's score, or with inverted scores just over it.
    heights = np.append(0.0, gaps[:-1]) if sign > 0 else -gaps
    slack = KS_SLACK * max(rarer, 1) ** (-2 / 3)
    cutoffs = histogram.positives * (heights >= heights[histogram.positives > 0].max() - slack)
    passed = running_total(cutoffs / cutoffs.sum())
    below = 1 - (passed[1:] if sign > 0 else passed[:-1])

    def of_class(sorted_class: SortedClass) -> BlockValues:
        weight = histogram.weight_of(sorted_class.positive)
        mean = dot(below, histogram.positives if sorted_class.positive else histogram.negatives) / weight
        return by_cell(
            sorted_class.cuts(histogram.edges),
            (below - mean) * ((-sign if sorted_class.positive else sign) / weight),
        )

    return Influence(rows, of_class)


@dataclass(frozen=True)
class AucSums:
    rows: int
    positives: int
    value: float | None = field(metadata=SHARED)  # None with one class
    positive_weight: float = field(metadata=SHARED)
    negative_weight: float = field(metadata=SHARED)
    variance: Variance

    @property
    def rarer(self) -> int:
        return min(self.positives, self.rows - self.positives)

    @property
    def weight(self) -> float:
        return self.positive_weight + self.negative_weight

    def estimate(self) -> Estimate | None:
        return None if self.value is None else uncertainty.proportion(self.value, self.variance, self.rarer)


def auc_sums(rows: Rows) -> AucSums:
    positives = int(np.count_nonzero(rows.labels))
    histogram = rows.histogram
    value, variance = (
        (histogram.auc, auc_influence(rows).variance()) if histogram.pairs else (None, Variance())
    )
    return AucSums(
        len(rows), positives, value, histogram.positive_weight, histogram.negative_weight, variance
    )


@dataclass(frozen=True)
class PairedAucSums:
    rows: int
    current: float | None = field(metadata=SHARED)  # None with one class, as is the other
    baseline: float | None = field(metadata=SHARED)
    change: Variance


def paired_auc_sums(current: Rows, baseline: Rows) -> PairedAucSums:
    if not (current.histogram.pairs and baseline.histogram.pairs):
        return PairedAucSums(len(current), None, None, Variance())
    change = auc_influence(current).change_from(auc_influence(baseline))
    return PairedAucSums(len(current), current.histogram.auc, baseline.histogram.auc, change)


def subset_covariances(subset: Rows, whole: Rows) -> Floats:
    """What positives and negatives add to the covariance of two AUCs, if `subset` is drawn from `whole`."""
    covariances = []
    for sorted_class in subset.order.classes:
        partial, full = (
            sorted_class.weigh(
                _cell_influences(histogram, sorted_class.positive)[histogram.cells_of(sorted_class.scores)],
                slice(None),
            )
            for histogram in (subset.histogram, whole.histogram)
        )
        covariances.append(dot(partial, full))
    return np.array(covariances)


def subset_gap_variance(subset: AucSums, whole: AucSums, covariances: Floats) -> Variance:
    """Sampling keeps every positive; if the counts agree, the rows are taken to be the same ones."""
    variance = uncertainty.independent([subset.variance, whole.variance])
    if subset.positives != whole.positives or not variance.value:
        return variance
    shared = covariances.sum() if subset.rows <= whole.rows else covariances[0]
    return variance.scaled(float(np.sqrt(max(1 - 2 * shared / variance.value, 0))))


def bootstrap_auc(rows: Rows, draws: int, seed: int) -> Estimate:
    """A percentile interval from redrawing whole groups, or rows where there are none."""
    histogram, clustered = rows.histogram, rows.clustered
    # Clusters are numbered by what they hold, so that neither ids nor row order steer the draws.
    held = np.concatenate([clustered_class.clusters for clustered_class in clustered])
    cells = [histogram.cells_of(clustered_class.sorted_class.scores) for clustered_class in clustered]
    present = np.flatnonzero(np.bincount(held))
    marks = np.sqrt(np.concatenate([2 * cells[0] + 2, 2 * cells[1] + 1]))
    clusters = present[np.bincount(held, marks)[present].argsort(kind="stable")]
    random, times, aucs = np.random.default_rng(seed), np.zeros(present[-1] + 1), []
    for _ in range(draws):
        times[clusters] = np.bincount(
            random.integers(len(clusters), size=len(clusters)), minlength=len(clusters)
        )
        positives, negatives = (
            np.bincount(
                at,
                clustered_class.sorted_class.weigh(times[clustered_class.clusters], slice(None)),
                len(histogram.positives),
            ).astype(float)
            for clustered_class, at in zip(clustered, cells, strict=True)
        )
        if positives.any() and negatives.any():
            aucs.append(auc_of_cells(positives, negatives))
    if len(aucs) < 2:
        return Estimate(histogram.auc)
    low, high = np.quantile(aucs, [uncertainty.ALPHA / 2, 1 - uncertainty.ALPHA / 2]).tolist()
    return Estimate(histogram.auc, low, high, float(np.std(aucs, ddof=1)))
