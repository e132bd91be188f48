"""Figures from a coarse histogram: the cost of ties, lift, population shift and replayed samplers."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from diagnose.stats.arrays import Bools, Floats, dot, running_total, share
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.sorted_classes import Order, quantiles

_NORMAL = NormalDist()
_probit = np.vectorize(_NORMAL.inv_cdf, otypes=[float])
_normal_share = np.vectorize(_NORMAL.cdf, otypes=[float])
DECILES = np.arange(1, 10) / 10
# The hard sampler is replayed as keeping the highest-scored of this many uniform draws.
HARD_CANDIDATES = 10
# Each class's own quantiles, closer in the tails, where pair losses and the ROC curve change fastest.
PROFILE_LEVELS = np.sort([0, 0.001, 0.003, 0.01, *np.arange(1, 50) / 50, 0.99, 0.997, 0.999, 1])
# A smaller share of the pairs cannot be seen on a chart.
VISIBLE_TIE = 1e-5


def profile_edges(order: Order) -> Floats:
    """Few enough to draw, and sure to include any score that holds 2% of a class."""
    return np.unique([quantiles([sorted_class], PROFILE_LEVELS) for sorted_class in order.classes])


def decile_edges(order: Order) -> Floats:
    return np.unique(order.quantiles(DECILES))


@dataclass(frozen=True)
class Outline:
    """The ROC curve in a few points; `tied[i]` marks the stretch from point i to the next."""

    fpr: Floats
    tpr: Floats
    tied: Bools

    @classmethod
    def of(cls, profile: ScoreHistogram) -> "Outline":
        fpr, tpr = profile.roc()
        tied = np.zeros(len(profile.positives), dtype=bool)
        tied[1::2] = profile.tied_shares()[::-1] > VISIBLE_TIE
        ends = np.ones(len(tied), dtype=bool)
        ends[:-1:2] = tied[1::2]  # any other edge is drawn with the gap before it
        points = np.append(0, np.flatnonzero(ends) + 1)
        moved = np.diff(fpr[points]) + np.diff(tpr[points]) > 0
        points = np.append(0, points[1:][moved])
        return cls(fpr[points], tpr[points], tied[points[1:] - 1])

    def auc_lost_to_ties(self) -> float | None:
        """The area between a binormal curve through the points and its chords over the tied stretches.

        None if no point lies inside the square.
        """
        fpr, tpr, tied = self.fpr, self.tpr, self.tied
        if not tied.any():
            return 0.0
        inside = (np.minimum(fpr, tpr) > 1e-9) & (np.maximum(fpr, tpr) < 1 - 1e-9)
        if not inside.any():
            return None
        x, y = _probit(fpr[inside]), _probit(tpr[inside])
        trust = np.minimum(fpr * (1 - fpr), tpr * (1 - tpr))[inside]
        slope = float(np.polyfit(x, y, 1, w=np.sqrt(trust))[0]) if np.ptp(x) > 0.1 else 1.0
        intercept = float(np.average(y - slope * x, weights=trust))
        # Steps crowd at both ends of a stretch, where the curve can be steep.
        steps = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
        rates = np.clip(fpr[:-1][tied, None] + np.diff(fpr)[tied, None] * steps, 1e-15, 1 - 1e-15)
        curve = _normal_share(intercept + slope * _probit(rates))
        areas = (np.diff(rates) * (curve[:, :-1] + curve[:, 1:])).sum(axis=1) / 2
        bulges = areas - (curve[:, 0] + curve[:, -1]) / 2 * np.diff(fpr)[tied]
        open_area = dot(np.diff(fpr)[tied], np.diff(tpr)[tied]) / 2
        return min(max(float(bulges.sum()), 0.0), open_area)


@dataclass(frozen=True)
class LiftTable:
    """Bands of falling score, each from its lowest to its highest score."""

    low: Floats
    high: Floats
    share: Floats
    rate: Floats
    lift: Floats
    captured: Floats


def lift_table(bands: ScoreHistogram, order: Order) -> LiftTable:
    positives, negatives = bands.bins()
    weights = positives + negatives
    below = running_total(weights) / bands.weight
    filled = np.flatnonzero(weights)[::-1]
    low, high = order.quantiles(np.minimum(below[filled] + 1e-11, 1)), order.quantiles(below[filled + 1])
    rates = positives[filled] / weights[filled]
    lifts = rates * bands.weight / bands.positive_weight
    captured = positives[filled].cumsum() / bands.positive_weight
    return LiftTable(low, high, weights[filled] / bands.weight, rates, lifts, captured)


def rela_impr(auc: float, baseline_auc: float) -> float:
    return (auc - 0.5) / (baseline_auc - 0.5) - 1


@np.errstate(over="ignore")  # the step from an infinite score
def psi_edges(baseline: Order, negated: bool = False) -> Floats:
    """The baseline's deciles, closed on the right on the scale that the scores were saved on.

    A mass at the highest score gets a bin of its own, or a fall from it could not show.
    """
    if negated:
        saved, highest = -baseline.quantiles(1 - DECILES + 1e-10), -baseline.quantiles([0])
    else:
        saved, highest = baseline.quantiles(DECILES), baseline.quantiles([1])
    if saved[-1] == highest[0]:
        saved = np.append(saved, np.nextafter(highest, -np.inf))
    return np.unique(np.nextafter(-saved, -np.inf) if negated else saved)


def psi_terms(
    baseline: ScoreHistogram, baseline_rows: int, current: ScoreHistogram, rows: int
) -> tuple[Floats, Floats, Floats]:
    """Each bin's share in both, after adding half a row to every bin, and what the bin adds to PSI."""
    old, new = (
        np.add(*histogram.bins()) / histogram.weight * n + 0.5
        for histogram, n in ((baseline, baseline_rows), (current, rows))
    )
    old, new = old / old.sum(), new / new.sum()
    return old, new, (new - old) * np.log(new / old)


def psi_noise(bins: int, rows: float, baseline_rows: float) -> float:
    """PSI between two samples of one population is a scaled chi-squared; this is its 95th percentile."""
    degrees = max(bins - 1, 1)
    wilson_hilferty = (
        degrees * (1 - 2 / (9 * degrees) + _NORMAL.inv_cdf(0.95) * math.sqrt(2 / (9 * degrees))) ** 3
    )
    return wilson_hilferty * (1 / rows + 1 / baseline_rows)


def auc_against(histogram: ScoreHistogram, levels: Floats, power: int = 1) -> Floats:
    """AUC against each band of the negatives between these percentiles.

    With a `power`, each negative is the highest of that many draws.
    """
    ranks = (running_total(histogram.negatives) / histogram.negative_weight) ** power
    weights = np.diff(ranks)
    won = running_total(weights * histogram.placements(positive=False))
    return share(np.diff(np.interp(levels, ranks, won)), np.diff(levels)).clip(0, 1)


def expected_sampled_figures(ranks: Floats, items: int, negatives: int, k: int) -> tuple[float, float, float]:
    """Expected AUC, NDCG and recall at k against negatives drawn with replacement.

    Each user has one relevant item, at this rank among `items` (Krichene and Rendle, 2020).
    """
    from scipy.stats import binom

    above = np.arange(negatives + 1)
    distinct, counts = np.unique(ranks, return_counts=True)
    chances = counts @ binom.pmf(above, negatives, ((distinct - 1) / (items - 1))[:, None]) / len(ranks)
    return dot(chances, 1 - above / negatives), dot(chances, 1 / np.log2(above + 2)), dot(chances, above < k)
