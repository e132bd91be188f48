"""Find a stretch of a file in which the scores say nothing about the labels.

AUC alone would mislead: in a file sorted by score, every short stretch ranks at chance. So a stretch is held
against the AUC that its own scores would give, if each band of scores had the rate that it has elsewhere.
"""

import math

import numpy as np

from diagnose.stats.arrays import Bools, Floats, Ints, dot, running_total, share

# Many thousands of overlapping stretches are tried, so one must be this many standard errors short.
CLEAR = 4.5
# Luck can put a short stretch far under chance, so chance itself must lie this many under the AUC due.
CLEAR_LIFT = 4.0
FEWEST_OF_A_CLASS = 10
SMALLEST_LIFT = 0.08  # of the expected AUC over chance
# A stretch whose scores lie in other bands than the rest's is a part of a sorted file, or another population.
OTHER_SCORES = 0.25
LIFT_KEPT = 0.25  # at chance means within this share of that lift, or within noise of 0.5


def band_aucs(negatives: Floats, positives: Floats) -> Floats:
    """Give AUC from counts in bands of rising score, along the last axis. It is 0 with one class."""
    won = (positives * (negatives.cumsum(axis=-1) - negatives / 2)).sum(axis=-1)
    return share(won, positives.sum(axis=-1) * negatives.sum(axis=-1))


def band_rates(negatives: Floats, positives: Floats) -> Floats:
    """One more row at the overall rate keeps an empty band's rate off 0 and 1."""
    rows = negatives + positives
    overall = (positives.sum(axis=-1, keepdims=True) + 0.5) / (rows.sum(axis=-1, keepdims=True) + 1)
    return np.asarray((positives + overall) / (rows + 1))


def stretch_at_chance(counts: Floats) -> tuple[int, int, float] | None:
    """Search counts by class, cell of the file and band. Give the first cell, the end and the AUC due."""
    running = np.concatenate([np.zeros_like(counts[:, :1]), counts.cumsum(axis=1)], axis=1)
    firsts, ends = np.triu_indices(running.shape[1], 1)
    inside = running[:, ends] - running[:, firsts]
    outside, rows = running[:, -1:] - inside, inside.sum(axis=0)
    classes, others = inside.sum(axis=2), outside.sum(axis=2)
    rates = band_rates(*outside)
    observed, expected = band_aucs(*inside), band_aucs(rows * (1 - rates), rows * rates)
    noise, other_noise = (np.sqrt((1 / n.clip(1)).sum(axis=0) / 12) for n in (classes, others))
    shortfall, lift = (expected - observed) / np.hypot(noise, other_noise), expected - 0.5
    spreads = [share(n, n.sum(axis=1, keepdims=True)) for n in (rows, outside.sum(axis=0))]
    found = (
        (np.minimum(classes, others).min(axis=0) >= FEWEST_OF_A_CLASS)
        & (np.abs(spreads[0] - spreads[1]).sum(axis=1) / 2 < OTHER_SCORES)
        & (lift > np.maximum(SMALLEST_LIFT, CLEAR_LIFT * noise))
        & (shortfall > CLEAR)
        & (np.abs(observed - 0.5) < np.maximum(LIFT_KEPT * lift, 2 * noise))
    )
    if not found.any():
        return None
    # The stretch fits best whose AUC is far from the expected one, and near chance.
    fit = ((expected - observed) ** 2 - (observed - 0.5) ** 2) / (noise**2 + other_noise**2)
    best = np.where(found, fit, -np.inf).argmax()
    return int(firsts[best]), int(ends[best]), float(expected[best])


def evidence_of_chance(labels: Bools, bands: Ints, inside: Bools) -> Floats:
    """Give the running log-likelihood ratio that the labels ignore the score rather than follow it."""
    count = int(bands.max()) + 1
    outside = (np.bincount(bands[~inside & (labels == label)], minlength=count) for label in (False, True))
    rates = band_rates(*(counts.astype(np.float64) for counts in outside))[bands]
    rate = (labels[inside].sum() + 0.5) / (inside.sum() + 1)
    return running_total(np.log(np.where(labels, rate / rates, (1 - rate) / (1 - rates))))


def noise_of_neighbours(labels: Bools, bands: Ints) -> float:
    """Give AUC's standard error at chance, widened where neighbouring rows share their label and score."""

    def likeness(values: Floats) -> float:
        values = values - values.mean()
        return max(dot(values[1:], values[:-1]) / (dot(values, values) or 1), 0)

    alike = min(likeness(labels.astype(np.float64)) * likeness(bands.astype(np.float64)), 0.999)
    variance = sum(1 / max(int(rows.sum()), 1) for rows in (labels, ~labels)) / 12
    return math.sqrt(variance * (1 + alike) / (1 - alike))
