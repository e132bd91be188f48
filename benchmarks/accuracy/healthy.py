"""Healthy runs that resemble a fault."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from benchmarks.accuracy import plant_defects as defects
from benchmarks.accuracy.artifacts import (
    sample_negatives,
    serve,
    set_curves,
    show_regions,
    thin_training_negatives,
    use_raw_scores,
)
from benchmarks.accuracy.world import DAY, START, Draft, log_uniform
from diagnose import metrics


@dataclass(frozen=True)
class LookAlike:
    dress: Callable[[Draft], None]
    world: Mapping[str, float] = field(default_factory=dict)
    fewest_rows: int = 300


def _as_drawn(_: Draft) -> None:
    """The world alone makes it a look-alike."""


def _with_users(draft: Draft) -> None:
    draft.shown.add("user_id")


def _with_slices_and_days(draft: Draft) -> None:
    draft.shown.add("timestamp")
    show_regions(draft)


def _logits(draft: Draft) -> None:
    draft.scores = draft.logits.astype(np.float32)


def _integer_points(draft: Draft) -> None:
    """A scorecard: 20 points halve the odds."""
    draft.scores = np.round(600 - 20 / np.log(2) * draft.logits).astype(np.int64)
    draft.options["lower_is_positive"] = True
    draft.curves = None


def _half_precision(draft: Draft) -> None:
    draft.scores = draft.scores.astype(np.float16).astype(np.float32)


def _three_decimals(draft: Draft) -> None:
    draft.scores = draft.scores.round(3)


def _uniform_sampling(draft: Draft) -> None:
    sample_negatives(draft, np.full(draft.world.rows, draft.rng.uniform(0.05, 0.5)))
    draft.config["eval_negative_sampler"] = "uniform"


def _corrected_down_sampling(draft: Draft) -> None:
    keep_rate = draft.config["negative_keep_rate"] = log_uniform(draft.rng, 0.05, 0.5)
    thin_training_negatives(draft, keep_rate)


def _noisy_curves(draft: Draft) -> None:
    noise = draft.rng.uniform(0.5, 1)
    set_curves(draft, loss_noise=0.06 * noise, val_loss_noise=0.04 * noise, auc_noise=0.006 * noise)


def _saved_after_last_validation(draft: Draft) -> None:
    noise = draft.rng.uniform(0.001, 0.004)
    set_curves(draft, auc_noise=noise, logged_auc_error=draft.rng.normal(scale=noise))


def _batch_losses(draft: Draft) -> None:
    set_curves(draft, points=2000, validate_every=100, loss_noise=draft.rng.uniform(0.1, 0.3))


def _sparse_curves(draft: Draft) -> None:
    points, every = [(2, 1), (3, 1), (5, 1), (6, 1), (20, 5), (30, 10)][draft.rng.integers(6)]
    set_curves(draft, points=points, validate_every=every)


def _warm_start(draft: Draft) -> None:
    loss = draft.rng.uniform(0.05, 0.6)
    set_curves(draft, first_loss=loss * draft.rng.uniform(1, 1.01), last_loss=loss, auc_rise=0.001)


def _still_learning(draft: Draft) -> None:
    set_curves(draft, speed=1.5, last_loss=0.3, auc_rise=0.06)


def _early_stopping(draft: Draft) -> None:
    drop = draft.rng.uniform(0.002, 0.04)
    set_curves(draft, auc_drop=drop, val_loss_rise=5 * drop, late_fall=8 * drop, saves_best=True)


def _rounded_report(draft: Draft) -> None:
    draft.config["reported_auc"] = round(metrics.auc(draft.labels, draft.scores), 2)


def _sound_pairwise(draft: Draft) -> None:
    use_raw_scores(draft, "bpr")
    temperature = log_uniform(draft.rng, 0.05, 2)
    draft.scores = draft.scores * temperature
    draft.config |= {"temperature": temperature, "negative_sampler": "mixed", "hard_fraction": 0.5}
    set_curves(draft, last_loss=draft.rng.uniform(0.3, 0.55))


def _sound_hinge(draft: Draft) -> None:
    use_raw_scores(draft, "hinge")
    set_curves(draft, first_loss=1, last_loss=draft.rng.uniform(0.3, 0.6))


def _real_gain(draft: Draft, low: float = 0.003, high: float = 0.008) -> None:
    known = draft.share_known(draft.rng.uniform(low, high))
    draft.baseline = draft.weaker_model(known, known)


def _large_gain(draft: Draft) -> None:
    _real_gain(draft, 0.01, 0.02)


def _gain_with_users(draft: Draft) -> None:
    _with_users(draft)
    _large_gain(draft)


def _other_scale(draft: Draft) -> None:
    known = draft.share_known(0.005)
    draft.baseline = 40 * logit(draft.weaker_model(known, known)) + 500
    use_raw_scores(draft, "bpr")


def _same_order(draft: Draft) -> None:
    draft.baseline = draft.scores * (1 - 1e-4)
    draft.options["threshold"] = float(np.median(draft.scores))


def _served_in_single_precision(draft: Draft) -> None:
    serve(draft, draft.scores.astype(np.float32))


def _row_weights(draft: Draft) -> None:
    draft.shown.add("weight")
    draft.columns["weight"] = draft.rng.lognormal(sigma=0.5, size=draft.world.rows)
    draft.curves = None


def _late_labels(draft: Draft) -> None:
    draft.shown.add("timestamp")
    last_day = draft.columns["timestamp"] >= START + (draft.world.days - 1) * DAY
    unknown = last_day & (draft.rng.random(draft.world.rows) < 0.7)
    draft.columns["label"] = np.where(unknown, np.nan, draft.labels)
    draft.curves = None


LOOK_ALIKES = {
    "plain": LookAlike(_as_drawn),
    "rare positives": LookAlike(_as_drawn, {"rate": 0.004}, fewest_rows=20_000),
    "mostly positives": LookAlike(_as_drawn, {"rate": 0.9}),
    "weak model": LookAlike(_as_drawn, {"auc": 0.62}, fewest_rows=5000),
    "strong model": LookAlike(_as_drawn, {"auc": 0.96}),
    "skewed users": LookAlike(_with_users, {"activity_skew": 1.8}),
    "two rows a user": LookAlike(_with_users, {"rows_per_user": 2}),
    "users differ widely": LookAlike(_with_users, {"between_share": 0.55, "hidden_effect": 0.7}),
    "many slices and days": LookAlike(_with_slices_and_days, {"regions": 30, "days": 30}),
    "sorted file": LookAlike(defects.sorted_file),
    "weak model, common positives": LookAlike(defects.weak_model_of_common_positives, fewest_rows=10_000),
    "softmax by query": LookAlike(defects.softmax_by_query, {"between_share": 0}),
    "returning users": LookAlike(defects.returning_users),
    "soundly drawn negatives": LookAlike(defects.sound_drawn_negatives),
    "blanks filled by the mean": LookAlike(defects.blanks_filled_by_the_mean),
    "logits": LookAlike(_logits),
    "fine integer points": LookAlike(_integer_points),
    "half precision": LookAlike(_half_precision),
    "three decimals": LookAlike(_three_decimals),
    "uniform sampling": LookAlike(_uniform_sampling),
    "corrected down-sampling": LookAlike(_corrected_down_sampling),
    "noisy curves": LookAlike(_noisy_curves),
    "saved after the last validation": LookAlike(_saved_after_last_validation),
    "loss logged by batch": LookAlike(_batch_losses),
    "sparse curves": LookAlike(_sparse_curves),
    "warm start": LookAlike(_warm_start),
    "still learning": LookAlike(_still_learning),
    "early stopping": LookAlike(_early_stopping),
    "AUC reported to two decimals": LookAlike(_rounded_report),
    "sound pairwise loss": LookAlike(_sound_pairwise),
    "sound hinge loss": LookAlike(_sound_hinge),
    "small real gain": LookAlike(_real_gain),
    "large real gain": LookAlike(_large_gain),
    "real gain, two rows a user": LookAlike(_gain_with_users, {"rows_per_user": 2}),
    "real gain, mostly positives": LookAlike(_gain_with_users, {"rate": 0.9}),
    "another scale than the baseline": LookAlike(_other_scale),
    "same order as the baseline": LookAlike(_same_order),
    "served in single precision": LookAlike(_served_in_single_precision),
    "row weights": LookAlike(_row_weights),
    "late labels": LookAlike(_late_labels),
}
