"""Rows in order within their groups, and each group's own AUC and top-k figures."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from diagnose.stats.arrays import Bools, Floats, Ints, Reals, run_starts, running_total, share
from diagnose.stats.rows import Rows
from diagnose.stats.sorting import PackedKeys, build, gather, sort_in_place, sort_wide
from diagnose.support import threads
from diagnose.support.threads import locked_cached_property

GROUP_SHIFT = np.uint64(33)
ONE = np.uint64(1)


@dataclass(frozen=True)
class TopFigures:
    """Each group that holds a positive has an entry, averaged over every order of tied rows."""

    ndcg: Floats
    hits: Floats
    reciprocal_rank: Floats


class GroupBlock:
    """Whole groups, as sorted words of group code, score code and label. Arrays have one entry a group."""

    def __init__(self, words: PackedKeys, weights: Floats | None, rows: Rows) -> None:
        self.words, self.weights, self.rows = words, weights, rows
        self.labels: Bools = (words.astype(np.uint8) & 1).view(bool)
        self.starts = np.flatnonzero(run_starts(words >> GROUP_SHIFT))
        self.sizes = np.diff(self.starts, append=len(words))
        self._positives = np.flatnonzero(self.labels)
        self.positive_rows = self._by_group(self.labels, np.int32).astype(np.int64)
        self._positives_group = np.repeat(np.arange(len(self.starts)), self.positive_rows)
        self.mixed: Bools = (self.positive_rows > 0) & (self.positive_rows < self.sizes)
        self.positives: Floats = self.positive_rows.astype(np.float64)
        self.negatives: Floats = self.sizes - self.positives
        if weights is not None:
            self.positives = self._over_positives(weights[self._positives])
            self.negatives = self.weighted_sums(~self.labels)

    def _by_group(self, values: Reals | Bools, dtype: type = np.float64) -> Floats:
        return np.asarray(np.add.reduceat(values, self.starts, dtype=dtype))

    def _over_positives(self, values: Floats) -> Floats:
        return np.bincount(self._positives_group, values, len(self.starts)).astype(np.float64, copy=False)

    def weighted_sums(self, values: Reals | Bools) -> Floats:
        return self._by_group(values if self.weights is None else values * self.weights)

    def codes(self) -> Ints:
        return (self.words[self.starts] >> GROUP_SHIFT).astype(np.int64)

    def scores(self) -> Reals:
        return self.rows.codes.decode((self.words >> ONE).astype(np.uint32))

    @locked_cached_property
    def _tie_starts(self) -> Ints:
        """Where each positive's run of equal scores starts. Its negatives come first."""
        floors = self.words[self._positives] - ONE
        starts = self._positives.copy()
        tied = np.flatnonzero(self.words[self._positives - 1] >= floors)
        starts[tied] = self.words.searchsorted(floors[tied])
        return starts

    @locked_cached_property
    def wins(self) -> Floats:
        """The weight of within-group pairs in the right order, ties counting half."""
        if self.weights is not None:
            return self.aucs * self.positives * self.negatives
        ties, floors = self._tie_starts, self.starts[self._positives_group]
        # The rank sum: each positive's mean position in its run, less what positives add to each other.
        ranks = self._over_positives((ties + self._tie_ends - 1) / 2 - floors)
        return ranks - self.positives * (self.positives - 1) / 2

    @locked_cached_property
    def _tie_ends(self) -> Ints:
        positive_keys = self.words[self._positives]
        ends = self._positives + 1
        tied = np.flatnonzero(self.words.take(ends, mode="clip") == positive_keys)
        ends[tied] = self.words.searchsorted(positive_keys[tied], "right")
        return ends

    @locked_cached_property
    def aucs(self) -> Floats:
        """A group with one class has an AUC of 0 here."""
        if self.weights is None:
            return np.clip(share(self.wins, self.positives * self.negatives), 0, 1)
        # Each group is brought to one scale, or a light one would vanish in the running total.
        negatives, exponents = np.frexp(self.negatives)
        before = running_total(np.ldexp(self.weights * ~self.labels, np.repeat(-exponents, self.sizes)))
        at, floors = self._positives, self.starts[self._positives_group]
        beaten = (before[at] + before[self._tie_starts]) / 2 - before[floors]
        return np.clip(
            share(self._over_positives(beaten * self.weights[at]), self.positives * negatives), 0, 1
        )

    def top(self, k: int) -> TopFigures:
        """Row weights play no part: a list shows each row once."""
        k = min(k, max(len(self.words), 1))
        ends = (self.starts + self.sizes)[self._positives_group]
        above, tied = ends - self._tie_ends, self._tie_ends - self._tie_starts
        first, last = np.minimum(above, k), np.minimum(above + tied, k)
        gains = running_total(1 / np.log2(np.arange(2, k + 2)))
        held = self.positive_rows > 0
        counts = self.positive_rows[held]
        ndcg = self._over_positives((gains[last] - gains[first]) / tied)[held] / gains[np.minimum(counts, k)]
        best = counts.cumsum() - 1
        tied_positives = best + 1 - self._positives.searchsorted(self._tie_starts[best])
        reciprocal = _expected_reciprocal_rank(above[best], tied[best], tied_positives)
        return TopFigures(np.minimum(ndcg, 1), self._over_positives((last - first) / tied)[held], reciprocal)


def _expected_reciprocal_rank(above: Ints, tied: Ints, positives: Ints) -> Floats:
    """Average the first positive's reciprocal rank over shuffles of `tied` rows under `above` others."""
    places = tied - positives + 1
    owner = np.repeat(np.arange(len(places)), places)
    misses = np.arange(len(owner)) - (places.cumsum() - places)[owner]
    log_factorial = running_total(np.log(np.arange(1, tied.max(initial=0) + 1)))
    rows, negatives = tied[owner], places[owner] - 1
    all_missed = log_factorial[negatives] - log_factorial[negatives - misses]
    all_missed -= log_factorial[rows] - log_factorial[rows - misses]
    chances = np.exp(all_missed) * positives[owner] / (rows - misses)
    return np.bincount(owner, chances / (above[owner] + misses + 1), len(places)).astype(np.float64)


def group_blocks(rows: Rows) -> list[Callable[[], GroupBlock]]:
    """Sort by group, then score. Rows with a blank group are left out; the cuts ignore the scores."""
    groups, codes = rows.groups, rows.codes
    assert groups is not None

    def pack(block: slice) -> PackedKeys:
        words = groups.codes[block].astype(np.uint64)
        words <<= GROUP_SHIFT - ONE
        words |= codes.of(block)
        words <<= ONE
        words |= rows.labels[block]
        return words

    words, weights = build(len(rows), np.uint64, pack), None
    if rows.weights is None:
        sort_in_place(words)
    else:
        order, words = sort_wide(words, np.asarray, int(GROUP_SHIFT) + groups.count.bit_length())
        weights = gather(rows.weights, order)
    end = int(words.searchsorted(np.uint64(groups.named) << GROUP_SHIFT))
    firsts = words[threads.BLOCK_ROWS : end : threads.BLOCK_ROWS] >> GROUP_SHIFT << GROUP_SHIFT
    cuts = [0, *sorted({*words.searchsorted(firsts).tolist(), end} - {0})] if end else [0, 0]

    def opener(span: slice) -> Callable[[], GroupBlock]:
        return lambda: GroupBlock(words[span], None if weights is None else weights[span], rows)

    return [opener(slice(*span)) for span in pairwise(cuts)]
