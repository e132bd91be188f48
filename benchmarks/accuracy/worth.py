"""What a finding says its fix is worth, against what the fix then brings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from benchmarks.accuracy.diagnoses import check
from benchmarks.accuracy.plant_evaluation import band_scores, overstate_confidence
from benchmarks.accuracy.plant_training import leave_uncorrected
from benchmarks.accuracy.tables import table
from benchmarks.accuracy.world import Draft, World
from diagnose import metrics
from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.log import Log, Series
from diagnose.demo.feed import Audience, Feed
from diagnose.demo.recipe import Recipe
from diagnose.demo.trainer import train
from diagnose.facts.base import Missing
from diagnose.measure.curves import measure_training

_WORLD = World(50_000, 0.1, 0.78)
Check = Callable[[np.random.Generator], tuple[float, float]]  # the estimate, and the truth
T = TypeVar("T")


def _known(fact: T | Missing | None) -> T:
    assert fact is not None and not isinstance(fact, Missing)
    return fact


def _auc_lost_to_ties(rng: np.random.Generator, bands: int, peaks: int = 1) -> tuple[float, float]:
    draft = Draft(_WORLD, rng)
    if peaks == 2:
        draft.within = 0.5 * draft.within + rng.choice([-1.2, 1.2], _WORLD.rows)
        draft.draw_labels()
    exact = metrics.auc(draft.labels, draft.scores)
    band_scores(draft, bands)
    return metrics.auc_lost_to_ties(draft.labels, draft.scores), exact - metrics.auc(
        draft.labels, draft.scores
    )


def _auc_at_best_step(rng: np.random.Generator) -> tuple[float, float]:
    """A network really overfits. The truth is what its best checkpoint gains on fresh rows."""
    feed = Feed(Audience(), int(rng.integers(2**32)))
    training, validation, fresh = feed.week(0, 2000), feed.week(1, 5000), feed.week(2, 100_000)
    recipe = Recipe(width=32, epochs=40, batch_size=64, learning_rate=0.01)
    last, best = (
        train(feed, training, validation, replace(recipe, keeps_best_epoch=k)) for k in (False, True)
    )
    curve = Series("val_auc", "epoch", np.array(last.curves["epoch"]), np.array(last.curves["val_auc"]))
    step = measure_training(Log(val_auc=curve), curve.values[-1], None).best
    truth = metrics.auc(fresh.clicks, best.predict(fresh)) - metrics.auc(fresh.clicks, last.predict(fresh))
    return _known(_known(step).auc_given_away), truth


def _ece_after_correction(rng: np.random.Generator) -> tuple[float, float]:
    """The truth is the ECE of the true probabilities, on the same rows."""
    draft = Draft(_WORLD, rng)
    truth = metrics.ece(draft.labels, draft.scores)
    leave_uncorrected(draft, 0.1)
    return _known(check(draft).facts.correction).ece, truth


def _ece_after_recalibration(rng: np.random.Generator) -> tuple[float, float]:
    draft = Draft(_WORLD, rng)
    truth = metrics.ece(draft.labels, draft.scores)
    overstate_confidence(draft, 2)
    return _known(_known(check(draft).facts.calibration).recalibrated_ece), truth


def _half_width(estimate: Estimate) -> float:
    return (_known(estimate.high) - _known(estimate.low)) / 2


def _rows_for_narrow_interval(rng: np.random.Generator) -> tuple[float, float]:
    """The half-width that was promised from 2,000 rows, and the one found on as many rows as were asked."""
    small = Draft(replace(_WORLD, rows=2000), rng)
    small.shown.add("user_id")
    noise = _known(check(small).facts.noise)
    large = Draft(replace(_WORLD, rows=_known(noise.rows_needed)), rng)
    return noise.target_half_width, _half_width(
        metrics.auc_interval(large.labels, large.scores, large.columns["user_id"])
    )


def _rows_to_tell_a_gain(rng: np.random.Generator) -> tuple[float, float]:
    """Likewise for the interval of a change, which is promised to be as narrow as the change seen."""

    def draw(rows: int) -> Draft:
        draft = Draft(replace(_WORLD, rows=rows), rng)
        draft.baseline = draft.weaker_model(1, 0.97)
        return draft

    comparison = _known(check(draw(5000)).facts.comparison)
    large = draw(_known(comparison.rows_needed))
    found = _half_width(metrics.auc_change(large.labels, large.scores, _known(large.baseline)))
    return max(abs(comparison.auc.change.value), 0.001), found


CHECKS: dict[str, Check] = {
    "AUC lost to ties, 3 bands": partial(_auc_lost_to_ties, bands=3),
    "AUC lost to ties, 5 bands": partial(_auc_lost_to_ties, bands=5),
    "AUC lost to ties, 10 bands": partial(_auc_lost_to_ties, bands=10),
    "AUC lost to ties, 5 bands of two-peaked scores": partial(_auc_lost_to_ties, bands=5, peaks=2),
    "AUC gained at the best step": _auc_at_best_step,
    "ECE after correcting for down-sampling": _ece_after_correction,
    "ECE after recalibration": _ece_after_recalibration,
    "Half-width of AUC on the rows needed": _rows_for_narrow_interval,
    "Half-width of a change on the rows needed": _rows_to_tell_a_gain,
}


def summary(first_seed: int, repeats: int) -> str:
    rows = []
    for name, measure in CHECKS.items():
        seeds = range(first_seed, first_seed + 3 * repeats)
        estimates, truths = np.transpose([measure(np.random.default_rng(seed)) for seed in seeds])
        figures = estimates.mean(), truths.mean(), np.abs(estimates - truths).max()
        rows.append((name, *(f"{figure:.4f}" for figure in figures)))
    return table((f"Over {3 * repeats} runs", "Mean estimate", "Mean truth", "Largest error"), rows)
