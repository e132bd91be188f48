"""A histogram over all shards, with edges that depend on the scores alone and not on where the rows lie.

Edges start as each class's distinct scores with the smallest hashes: in a small table, all of them.
The gaps that hold many pairs, or a quantile, are then split in the same way.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from diagnose.spark.shards import scrambled
from diagnose.stats.arrays import Bools, Floats, Ints, Reals, run_starts
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import DECILES, PROFILE_LEVELS
from diagnose.stats.sorted_classes import Order, SortedClass
from diagnose.stats.sorting import ordered_bits
from diagnose.support.threads import locked_cached_property

ALL_HASHES = int(np.iinfo(np.uint64).max)
MOST_ROUNDS = 6
FEWEST_EDGES = 16
# Negatives as edges only place quantiles and count distinct scores, so they get a smaller share.
POSITIVES_A_NEGATIVE = 8
ALL_LEVELS = np.union1d(np.linspace(0, 1, 201), [0.002, 0.998])


def _hashes(scores: Reals) -> Any:
    return scrambled(ordered_bits(scores))


class ScoreSketch:
    """Distinct scores of one class with their weights: every one whose hash is at most `ceiling`.

    Samples merge exactly, because a hash that is among the smallest overall is so in each shard.
    """

    def __init__(self, scores: Reals, weights: Floats, size: int, ceiling: int = ALL_HASHES) -> None:
        if len(scores) > size or ceiling < ALL_HASHES:
            hashes = _hashes(scores)
            if len(scores) > size:
                ceiling = min(ceiling, int(np.partition(hashes, size)[size]) - 1)
            kept = np.flatnonzero(hashes <= ceiling)
            scores, weights = scores[kept], weights[kept]
        self.scores, self.weights, self.size, self.ceiling = scores, weights, size, ceiling

    @classmethod
    def of(cls, scores: Reals, weights: Floats | None, size: int, ceiling: int = ALL_HASHES) -> "ScoreSketch":
        """ScoreSketch rising scores, which may repeat."""
        starts = np.flatnonzero(run_starts(scores))
        sums = np.diff(starts, append=len(scores)) if weights is None else np.add.reduceat(weights, starts)
        return cls(scores[starts] + 0.0, sums.astype(np.float64), size, ceiling)

    def __add__(self, other: "ScoreSketch") -> "ScoreSketch":
        scores, weights = np.append(self.scores, other.scores), np.append(self.weights, other.weights)
        order = scores.argsort(kind="stable")
        return ScoreSketch.of(scores[order], weights[order], self.size, min(self.ceiling, other.ceiling))

    @property
    def is_complete(self) -> bool:
        return self.ceiling == ALL_HASHES


class Ends:
    """The lowest and the highest score, and the same among finite ones."""

    def __init__(self, rising: Reals) -> None:
        finite = rising[np.isfinite(rising)]
        self.scores = np.unique(np.concatenate([rising[:1], finite[:1], finite[-1:], rising[-1:]]))

    def __add__(self, other: "Ends") -> "Ends":
        return Ends(np.union1d(self.scores, other.scores))


def _first_samples(rows: Rows, sizes: tuple[int, int]) -> tuple[list[ScoreSketch], list[Ends]]:
    classes = rows.order.classes
    samples = [
        ScoreSketch.of(sorted_class.scores, sorted_class.weights, size)
        for sorted_class, size in zip(classes, sizes, strict=True)
    ]
    return samples, [Ends(sorted_class.scores) for sorted_class in classes]


def _samples_between(rows: Rows, lows: Reals, highs: Reals, size: int) -> list[ScoreSketch]:
    def sample(sorted_class: SortedClass) -> ScoreSketch:
        starts = sorted_class.scores.searchsorted(lows, "right")
        lengths = sorted_class.scores.searchsorted(highs) - starts
        inside = np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
        return ScoreSketch.of(
            sorted_class.scores[inside],
            None if sorted_class.weights is None else sorted_class.weights[inside],
            size,
        )

    return [sample(sorted_class) for sorted_class in rows.order.classes]


def _tally(rows: Rows, edges: Reals) -> tuple[Floats, Floats]:
    histogram = rows.tally(edges)
    return histogram.positives, histogram.negatives


@dataclass(frozen=True)
class Grid:
    histogram: ScoreHistogram
    distinct: int  # scores; an estimate unless every one is an edge

    @locked_cached_property
    def order(self) -> Order:
        """This works on a copy, so that the figures cached on it are never sent to the workers."""
        return Order.of_grid(replace(self.histogram), self.distinct)


@dataclass(frozen=True)
class Step:
    """Asks for the total of a function of one shard's rows."""

    sums_of: Callable[[Rows], Any]
    edges: int  # the most that it, or its answer, carries


def build_grids(
    totals: Callable[[Mapping[int, Step]], list[Any]],
    count: int,
    budget: int,
    is_segment: bool,
    for_quantiles: bool,
) -> list[Grid]:
    """Build several grids in lockstep, so that each round takes one pass for all of them."""
    builders = [_build(budget, is_segment, for_quantiles) for _ in range(count)]
    steps, grids = {at: next(builder) for at, builder in enumerate(builders)}, {}
    while steps:
        for at, answer in zip(list(steps), totals(steps), strict=True):
            try:
                steps[at] = builders[at].send(answer)
            except StopIteration as done:
                grids[at] = done.value
                del steps[at]
    return [grids[at] for at in range(count)]


def _build(budget: int, is_segment: bool, for_quantiles: bool) -> Generator[Step, Any, Grid]:
    """Build a grid of about `budget` edges. AUC's error bound ends up under about 1 / `budget`."""
    budget = max(budget, FEWEST_EDGES)
    sizes = budget, budget // POSITIVES_A_NEGATIVE
    samples, ends = yield Step(partial(_first_samples, sizes=sizes), budget)
    distinct = _count_distinct(samples)
    histogram = ScoreHistogram(samples[0].scores[:0], np.zeros(1), np.zeros(1))
    histogram = yield from _split(
        histogram, np.array([0]), samples, np.concatenate([shard_ends.scores for shard_ends in ends])
    )
    for _ in range(MOST_ROUNDS):
        chosen = _heavy_gaps(histogram, 1 / (1.05 * budget))
        if for_quantiles:
            chosen |= _quantile_gaps(histogram, is_segment)
        if not len(gaps := np.flatnonzero(chosen)):
            break
        between = partial(
            _samples_between, lows=histogram.edges[gaps - 1], highs=histogram.edges[gaps], size=budget // 2
        )
        samples = yield Step(between, budget // 2)
        histogram = yield from _split(histogram, gaps, samples, histogram.edges)
    return Grid(replace(histogram), distinct)


def _count_distinct(samples: list[ScoreSketch]) -> int:
    ceiling = min(sample.ceiling for sample in samples)
    under = np.count_nonzero(_hashes(np.union1d(*(sample.scores for sample in samples))) <= ceiling)
    return round(int(under) * (ALL_HASHES / max(ceiling, 1)))


def _split(
    histogram: ScoreHistogram, gaps: Ints, samples: list[ScoreSketch], kept: Reals
) -> Generator[Step, Any, ScoreHistogram]:
    """Add the scores sampled in these gaps to the `kept` edges. Complete samples spare a pass."""
    edges = np.unique(np.concatenate([kept, *(sample.scores for sample in samples)])) + 0.0
    if not all(sample.is_complete for sample in samples):
        return ScoreHistogram(edges, *(yield Step(partial(_tally, edges=edges), len(edges))))
    at = edges.searchsorted(histogram.edges)

    def weights(before: Floats, sample: ScoreSketch) -> Floats:
        cells, in_gaps = np.zeros(2 * len(edges) + 1), before[::2].copy()
        in_gaps[gaps] = 0
        cells[2 * at], cells[2 * at + 1] = in_gaps[:-1], before[1::2]
        cells[2 * edges.searchsorted(sample.scores) + 1] = sample.weights
        return cells

    return ScoreHistogram(
        edges, weights(histogram.positives, samples[0]), weights(histogram.negatives, samples[1])
    )


def _heavy_gaps(histogram: ScoreHistogram, target: float) -> Bools:
    """If the bound is over the target, the heaviest gaps: those that leave it well under."""
    pairs = histogram.positives[::2] * histogram.negatives[::2]
    if not histogram.pairs or histogram.error_bound() <= target:
        return np.zeros(len(pairs), dtype=bool)
    rising = np.sort(pairs)
    return np.asarray(pairs >= rising[rising.cumsum().searchsorted(0.8 * target * 2 * histogram.pairs)])


def _quantile_gaps(histogram: ScoreHistogram, is_segment: bool) -> Bools:
    """Gaps that hold a quantile which `measure` asks for. Once they are split, it is exact."""
    both = histogram.positives + histogram.negatives
    wanted = [(both, DECILES)]
    if not is_segment:
        wanted += [
            (both, ALL_LEVELS),
            (histogram.positives, PROFILE_LEVELS),
            (histogram.negatives, PROFILE_LEVELS),
        ]
    chosen = np.zeros(len(histogram.positives), dtype=bool)
    for weights, levels in wanted:
        running = weights.cumsum()
        cells = running.searchsorted(levels * running[-1] * (1 - 1e-12))
        if levels is DECILES:  # a lift band starts at the next score
            cells = np.append(cells, running.searchsorted(running[cells], "right").clip(max=len(weights) - 1))
        chosen[cells[weights[cells] > 0]] = True
    return chosen[::2]
