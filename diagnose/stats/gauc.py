"""Means over groups, kept as sums by group size: a table that stays small however many groups there are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats, Ints, dot, share
from diagnose.stats.calibration import Link
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.rows import Rows
from diagnose.stats.sorting import ordered_bits
from diagnose.stats.sums import SumsByKey, total
from diagnose.stats.uncertainty import Variance
from diagnose.stats.within import GroupBlock, group_blocks
from diagnose.support.threads import parallel_map

T = TypeVar("T")
WEIGHTINGS = ("impressions", "clicks", "uniform")
BY_COLUMN = "column"
HEAD_PERCENTILE = 0.9
SPREAD_STEPS = 10
# Group means are told apart to 4 digits, which bounds their table.
MEAN_BITS_DROPPED = 10


@dataclass(frozen=True)
class GroupMean:
    """A weighted mean over independent groups."""

    by_size: SumsByKey

    @classmethod
    def of(cls, sizes: Ints, values: Floats, weights: Floats) -> "GroupMean":
        products = weights * values
        squares = (weights * weights, weights * products, products * products)
        return cls(SumsByKey.of(sizes, weights > 0, weights, products, *squares))

    def between(self, low: float, high: float) -> "GroupMean":
        """Keep the groups with low < size <= high."""
        return GroupMean(self.by_size.between(low, high))

    @property
    def groups(self) -> int:
        return int(self.by_size.sums[0].sum())

    @property
    def weight(self) -> float:
        return float(self.by_size.sums[1].sum())

    @property
    def value(self) -> float:
        return float(self.by_size.sums[2].sum()) / self.weight

    def variance(self) -> Variance:
        """The sandwich variance, with each group's term enlarged as leaving it out would."""
        counts, weights, _, squared, cross, products = self.by_size.sums
        residuals = np.maximum(products - 2 * self.value * cross + self.value**2 * squared, 0)
        terms = share(residuals, (self.weight - share(squared, weights)) ** 2)
        # Groups of one size are taken to be normal, which gives their fourth powers.
        return Variance(float(terms.sum()), dot(terms**2, 3 / (counts + 2)), self.groups)

    def estimate(self) -> Estimate | None:
        return uncertainty.proportion(self.value, self.variance(), self.groups) if self.groups else None


def over_groups(rows: Rows, sums_of: Callable[[GroupBlock], T]) -> T:
    return total(parallel_map(lambda open_block: sums_of(open_block()), group_blocks(rows)))


def weigher(rows: Rows, weighting: str) -> Callable[[GroupBlock], Floats]:
    """The weight of each group that holds both classes."""
    if weighting == BY_COLUMN:
        assert rows.groups is not None
        column = np.bincount(rows.groups.codes, rows.gauc_weights, rows.groups.count).astype(np.float64)
        return lambda block: column[block.codes()[block.mixed]]
    weighers: dict[str, Callable[[GroupBlock], Floats]] = {
        "impressions": lambda block: (block.positives + block.negatives)[block.mixed],
        "clicks": lambda block: block.positives[block.mixed],
        "uniform": lambda block: np.ones(np.count_nonzero(block.mixed)),
    }
    return weighers[weighting]


def _gauc(block: GroupBlock, aucs: Floats, weights: Floats) -> GroupMean:
    return GroupMean.of(block.sizes[block.mixed], aucs[block.mixed], weights)


def _mean_over_lists(block: GroupBlock, values: Floats) -> GroupMean:
    return GroupMean.of(block.sizes[block.positive_rows > 0], values, np.ones(len(values)))


def gauc_sums(rows: Rows, weighting: str) -> GroupMean:
    weigh = weigher(rows, weighting)
    return over_groups(rows, lambda block: _gauc(block, block.aucs, weigh(block)))


@dataclass(frozen=True)
class TopSums:
    ndcg: GroupMean
    hits: float
    recalls: float
    reciprocal_ranks: float

    def precision(self, k: int) -> float:
        return self.hits / k / self.ndcg.groups

    @property
    def recall(self) -> float:
        return self.recalls / self.ndcg.groups

    @property
    def mrr(self) -> float:
        return self.reciprocal_ranks / self.ndcg.groups


def top_sums(block: GroupBlock, k: int) -> TopSums:
    top = block.top(k)
    recall = float((top.hits / block.positive_rows[block.positive_rows > 0]).sum())
    ndcg = _mean_over_lists(block, top.ndcg)
    return TopSums(ndcg, float(top.hits.sum()), recall, float(top.reciprocal_rank.sum()))


def pair_sums(block: GroupBlock) -> SumsByKey:
    """Count groups, within-group pairs and those in the right order, by group size."""
    return SumsByKey.of(block.sizes, None, block.positives * block.negatives, block.wins)


def split_pairs(sizes: SumsByKey, histogram: ScoreHistogram) -> tuple[float, float | None, float | None]:
    """The share of pairs within groups, their AUC, and the AUC of the other pairs."""
    _, pairs, wins = (sizes.sums.sum(axis=1) / histogram.pairs).tolist()
    between = min(max((histogram.auc - wins) / (1 - pairs), 0.0), 1.0) if pairs < 1 - 1e-9 else None
    return min(pairs, 1.0), wins / pairs if pairs else None, between


@dataclass(frozen=True)
class OneClassSums:
    rows: int
    weight: float
    squared_error: float

    @property
    def fit(self) -> float:
        """1 - RMSE."""
        return float(1 - np.sqrt(self.squared_error / self.weight))


def one_class_sums(block: GroupBlock, link: Link | None) -> OneClassSums:
    lone = ~block.mixed
    errors = 0.0
    if link is not None:
        errors = float(block.weighted_sums(np.square(link(block.scores()) - block.labels))[lone].sum())
    return OneClassSums(
        int(block.sizes[lone].sum()), float((block.positives + block.negatives)[lone].sum()), errors
    )


@dataclass(frozen=True)
class GroupSums:
    sizes: SumsByKey  # as from `pair_sums`
    gauc: dict[str, GroupMean]
    top: TopSums
    one_class: OneClassSums
    auc_spread: Floats
    by_mean_score: SumsByKey  # positive and negative weight


def group_sums(
    rows: Rows, k: int, link: Link | None, lowest: float, median: float, highest: float
) -> GroupSums:
    """Everything by group. Infinite scores count as `lowest` or `highest` in a group's mean."""
    names = WEIGHTINGS if rows.gauc_weights is None else (*WEIGHTINGS, BY_COLUMN)
    weighers = {name: weigher(rows, name) for name in names}

    def sums_of(block: GroupBlock) -> GroupSums:
        means = block.weighted_sums(np.clip(block.scores(), lowest, highest)) / (
            block.positives + block.negatives
        )
        offsets = ((means - median) / (highest - lowest or 1)).astype(np.float32)
        nearest = np.rint(block.aucs[block.mixed] * SPREAD_STEPS + 1e-9).astype(np.int64)
        return GroupSums(
            sizes=pair_sums(block),
            gauc={name: _gauc(block, block.aucs, weigh(block)) for name, weigh in weighers.items()},
            top=top_sums(block, k),
            one_class=one_class_sums(block, link),
            auc_spread=np.bincount(nearest, minlength=SPREAD_STEPS + 1).astype(np.float64),
            by_mean_score=SumsByKey.of(
                ordered_bits(offsets) >> MEAN_BITS_DROPPED, block.positives, block.negatives
            ),
        )

    return over_groups(rows, sums_of)


@dataclass(frozen=True)
class PairedMeans:
    current: GroupMean
    baseline: GroupMean
    change: GroupMean

    def between(self, low: float, high: float) -> "PairedMeans":
        return PairedMeans(*(mean.between(low, high) for mean in (self.current, self.baseline, self.change)))


@dataclass(frozen=True)
class PairedGroupSums:
    sizes: SumsByKey  # as from `pair_sums`
    baseline_wins: float
    gauc: PairedMeans
    ndcg: PairedMeans


def _over_paired_groups(current: Rows, baseline: Rows, sums_of: Callable[[GroupBlock, GroupBlock], T]) -> T:
    openers = zip(group_blocks(current), group_blocks(baseline), strict=True)
    return total(parallel_map(lambda pair: sums_of(pair[0](), pair[1]()), openers))


def _paired_gauc(new: GroupBlock, old: GroupBlock, weights: Floats) -> PairedMeans:
    return PairedMeans(*(_gauc(new, aucs, weights) for aucs in (new.aucs, old.aucs, new.aucs - old.aucs)))


def paired_gauc_sums(current: Rows, baseline: Rows, weighting: str) -> PairedMeans:
    weigh = weigher(current, weighting)
    return _over_paired_groups(current, baseline, lambda new, old: _paired_gauc(new, old, weigh(new)))


def paired_group_sums(current: Rows, baseline: Rows, weighting: str, k: int) -> PairedGroupSums:
    """Sum GAUC and NDCG for two scores of the same rows."""
    weigh = weigher(current, weighting)

    def sums_of(new: GroupBlock, old: GroupBlock) -> PairedGroupSums:
        new_ndcg, old_ndcg = new.top(k).ndcg, old.top(k).ndcg
        return PairedGroupSums(
            pair_sums(new),
            float(old.wins.sum()),
            _paired_gauc(new, old, weigh(new)),
            PairedMeans(*(_mean_over_lists(new, ndcg) for ndcg in (new_ndcg, old_ndcg, new_ndcg - old_ndcg))),
        )

    return _over_paired_groups(current, baseline, sums_of)


def size_quantiles(sizes: SumsByKey, levels: Floats) -> Ints:
    """The smallest size with at least each share of the groups at or under it."""
    groups = sizes.sums[0].cumsum()
    return np.asarray(sizes.keys[groups.searchsorted(levels * groups[-1] * (1 - 1e-12))])


def head_cutoff(sizes: SumsByKey) -> int:
    """The head is the groups or items that are larger than this."""
    return int(size_quantiles(sizes, np.array([HEAD_PERCENTILE]))[0])
