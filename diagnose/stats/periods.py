"""Screen periods cheaply, from their counts by score band and label."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from diagnose.stats.arrays import Floats, Ints, share
from diagnose.stats.uncertainty import ALPHA

# Labels are still arriving where this much more of a period is blank than is usual,
EXTRA_BLANK_SHARE = 0.1
# or from where the positive rate falls under the first share of the expected, if it ends under the second.
SETTLED_RATE, LATE_RATE = 0.92, 0.7
LONG_AGO = 0.4  # of the span
CLEAR_DEVIATIONS, CLEAR_AT_END = 3.5, 2.5
FEWEST_OF_A_CLASS, FEWEST_ROWS = 10, 100


@dataclass(frozen=True)
class BandCounts:
    """Rows by period and by band of rising score."""

    unlabelled: Floats
    negatives: Floats
    positives: Floats

    @property
    def labelled(self) -> Floats:
        return self.negatives + self.positives

    @property
    def rows(self) -> Floats:
        return self.unlabelled + self.labelled

    def take(self, periods: Ints | slice) -> "BandCounts":
        return BandCounts(self.unlabelled[periods], self.negatives[periods], self.positives[periods])

    def joined(self, firsts: Ints) -> "BandCounts":
        """Add up neighbours into longer periods, which begin at these places."""
        return BandCounts(*(np.add.reduceat(part, firsts) for part in vars(self).values()))


def clear_deviations(tests: int) -> float:
    return NormalDist().inv_cdf(1 - ALPHA / 2 / max(tests, 1))


def _of_peers(values: Floats, peers: Ints) -> Floats:
    """Sum, for each period, the other periods that have its number in `peers`."""
    totals = np.zeros((int(peers.max()) + 1, *values.shape[1:]))
    np.add.at(totals, peers, values)
    return np.asarray(totals[peers] - values)


def auc_drops(counts: BandCounts, peers: Ints) -> tuple[Floats, Floats]:
    """Give how far each period's AUC lies under its peers', and that in standard errors."""
    positives, negatives = counts.positives.sum(axis=1), counts.negatives.sum(axis=1)
    wins = (counts.positives * (counts.negatives.cumsum(axis=1) - counts.negatives / 2)).sum(axis=1)
    aucs = share(wins, positives * negatives)
    # A placement's variance is about that of a uniform one, which is near enough for a screen.
    precision = 12 * share(positives * negatives, positives + negatives)
    precision *= (np.minimum(positives, negatives) >= FEWEST_OF_A_CLASS) & (
        positives + negatives >= FEWEST_ROWS
    )
    others = _of_peers(precision, peers)
    drops = (share(_of_peers(precision * aucs, peers), others) - aucs) * (precision > 0) * (others > 1e-6)
    return drops, drops * np.sqrt(np.maximum(share(precision * others, precision + others), 0))


def psi_by_period(weights: Floats, rows: Floats, old_weights: Floats, old_rows: Floats) -> Floats:
    """Give each period's PSI over its bands, with half a row added to each as for the whole."""
    new, old = (
        share(held, held.sum(axis=-1, keepdims=True) + 0 * held) * count[..., None] + 0.5
        for held, count in ((weights, rows), (old_weights, old_rows))
    )
    new, old = (part / part.sum(axis=-1, keepdims=True) for part in (new, old))
    return np.asarray(((new - old) * np.log(new / old)).sum(axis=-1))


def score_shifts(counts: BandCounts, peers: Ints) -> tuple[Floats, Floats]:
    """Give each period's PSI against its peers, and roughly that in standard errors."""
    bands, others = counts.rows, _of_peers(counts.rows, peers)
    rows, other_rows = bands.sum(axis=1), others.sum(axis=1)
    psi = psi_by_period(bands, rows, others, other_rows) * (other_rows > 0)
    return psi, np.sqrt(psi * share(rows * other_rows, rows + other_rows)) - np.sqrt(bands.shape[1])


def _falling(values: Floats, weights: Floats) -> Floats:
    """Fit the nearest sequence that never rises, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip(values.tolist(), np.maximum(weights, 1e-9).tolist(), strict=True):
        length = 1
        while pools and pools[-1][0] < value:
            before, held, count = pools.pop()
            value, weight, length = (
                (before * held + value * weight) / (held + weight),
                held + weight,
                count + length,
            )
        pools.append((value, weight, length))
    return np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])


@dataclass(frozen=True)
class Lateness:
    first: int  # the first period whose labels are still arriving, or the number of periods
    rows: float  # labelled, from there on
    observed: float  # positives among them
    expected: float
    deviations: float
    is_step: bool = False  # the rate fell long ago and has held since, as after a change in the world


def _expected(counts: BandCounts, mature: int) -> tuple[Floats, Floats]:
    """Give the fewest and the most positives that the mature periods lead one to expect.

    The scores may foresee a change of rate, or may themselves be broken. Either reading must be ruled out.
    """
    positives, labelled = counts.positives[:mature].sum(axis=0), counts.labelled[:mature].sum(axis=0)
    rate = positives.sum() / max(labelled.sum(), 1)
    both = counts.labelled @ ((positives + rate) / (labelled + 1)), counts.labelled.sum(axis=1) * rate
    return np.minimum(*both), np.maximum(*both)


def _swing(observed: Floats, usual: Floats, length: int) -> float:
    """Give the squared share by which stretches of this length miss their expected count, beyond chance."""
    misses, sizes = (np.convolve(part, np.ones(length), "valid") for part in (observed - usual, usual))
    return max(float(misses @ misses - sizes.sum()), 0) / max(float(sizes @ sizes), 1)


def _from(counts: BandCounts, first: int, mature: int | None = None) -> Lateness:
    """Set the periods from `first` on against those before `mature`, which is `first` by default."""
    observed, labelled, mature = counts.positives.sum(axis=1), counts.labelled.sum(axis=1), mature or first
    fewest, most = _expected(counts, mature)
    late, rows = float(observed[first:].sum()), float(labelled[first:].sum())
    expected = float(np.clip(late, fewest[first:].sum(), most[first:].sum()))
    rate = max(expected / max(rows, 1), 1e-12)
    variance = expected * (1 - rate) * (1 + expected / max(observed[:mature].sum(), 1))
    # Weekdays and seasons move the rate too. Mature stretches of about this length show by how much.
    usual, periods = np.clip(observed, fewest, most)[:mature], len(observed) - first
    variance += expected**2 * max(
        _swing(observed[:mature], usual, length) * (length / periods) ** power
        for length, power in ((1, 1.0), (max(min(periods, mature // 4), 1), 0.5))
    )
    deviations = abs(late - expected) / max(float(variance), 1.0) ** 0.5
    middle = (first + len(observed) + 1) // 2
    earlier, later = (
        observed[part].sum() / max(fewest[part].sum(), 1e-12)
        for part in (slice(first, middle), slice(middle, None))
    )
    is_long = len(observed) - first >= max(3, LONG_AGO * len(observed) + 0.5)
    return Lateness(
        first, rows, late, expected, deviations, bool(is_long and later > max(0.85 * earlier, 0.3))
    )


def _lasts_to_the_end(counts: BandCounts, fall: Lateness) -> bool:
    """Late labels are scarcest at the very end, where a season that has passed has recovered."""
    count, ratio = len(counts.positives), fall.observed / max(fall.expected, 1e-12)
    ends = [
        _from(counts, count - max((count - fall.first) // part, 1), fall.first) for part in (2, 4, 8, count)
    ]
    is_low = any(end.observed < LATE_RATE * end.expected and end.deviations > CLEAR_AT_END for end in ends)
    recovers = any(
        end.observed > max(ratio * end.expected + CLEAR_AT_END * end.observed**0.5, LATE_RATE * end.expected)
        for end in ends
    )
    return ratio < 1 and is_low and not recovers


def lateness(counts: BandCounts) -> Lateness:
    """Find the latest periods, while their outcomes are still left blank or recorded as negatives."""
    observed, count = counts.positives.sum(axis=1), len(counts.positives)
    blank = share(counts.unlabelled.sum(axis=1), counts.rows.sum(axis=1))
    most_blank = min(float(np.sort(blank)[count // 4]) + EXTRA_BLANK_SHARE, 1 - 1e-9)
    by_blanks = count
    while by_blanks > 1 and blank[by_blanks - 1] > most_blank:
        by_blanks -= 1
    first = max(count // 2, 1)
    for _ in range(3):  # each round knows better which periods to take the usual rate from
        fewest = _expected(counts, min(first, by_blanks))[0]
        fitted = _falling(share(observed, fewest), fewest)
        first = max(int(np.count_nonzero(fitted >= SETTLED_RATE)), count // 4, 1)
    if first < by_blanks and fitted[-1] < LATE_RATE:
        found = _from(counts, first)
        if found.deviations > CLEAR_DEVIATIONS and _lasts_to_the_end(counts, found):
            return found
    return _from(counts, by_blanks) if by_blanks < count else Lateness(count, 0.0, 0.0, 0.0, 0.0)
