import math

import numpy as np
import pytest
from pytest import approx

from diagnose.datatypes.log import Log, Series
from diagnose.facts.base import Missing, Reason
from diagnose.measure.curves import MOST_POINTS, measure_training
from tests.measure.runs import log

PROGRESS = np.linspace(0, 1, 40)
OVERFIT = {
    "train_loss": [0.6, 0.5, 0.4, 0.3, 0.2],
    "val_loss": [0.6, 0.4, 0.45, 0.5, 0.6],
    "val_auc": [0.7, 0.78, 0.8, 0.77, 0.75],
}


def training(auc=None, log_loss=None, rates=None, **curves):
    return measure_training(log(**curves), auc, log_loss, rates)


def noise(scale, seed, points=40):
    return np.random.default_rng(seed).normal(scale=scale, size=points)


def test_a_clean_curve_keeps_its_own_figures():
    facts = training(0.75, **OVERFIT)
    assert (facts.train_loss.start, facts.train_loss.end) == (0.6, 0.2)
    assert (facts.progress.fall, facts.progress.second_half_fall) == approx((2 / 3, 0.5))
    assert facts.second_half_auc_gain == approx(-0.05)
    best = facts.best
    assert (best.step, best.last_step, best.auc) == (3, 5, 0.8)
    assert (best.auc_drop, best.auc_given_away, best.val_loss_rise) == approx((0.05, 0.05, 0.5))


@pytest.mark.parametrize(("saved", "is_best"), [(0.8, True), (0.78, True), (0.75, False), (0.77, False)])
def test_scores_of_the_best_auc_or_the_best_loss_stopped_early(saved, is_best):
    best = training(saved, **OVERFIT).best
    assert best.saved_is_best == best.stopped_early == is_best


def test_without_an_auc_curve_the_log_loss_tells_the_saved_step():
    losses = {name: OVERFIT[name] for name in ("train_loss", "val_loss")}
    assert training(0.8, 0.401, **losses).best.saved_is_best
    assert not training(0.8, 0.6, **losses).best.saved_is_best


def test_a_best_step_that_is_the_last_is_no_early_stop():
    best = training(0.8, val_auc=[0.7, 0.75, 0.8]).best
    assert best.saved_is_best
    assert not best.stopped_early


def test_noise_alone_is_seldom_a_change():
    changes = []
    for seed in range(100):
        loss = math.log(2) + noise(0.01, seed)
        facts = training(0.8, train_loss=loss, val_loss=loss, val_auc=0.8 + noise(0.002, seed))
        assert facts.progress.distance_from_ln2 < 0.01 or facts.progress.fall
        changes += [facts.progress.fall, facts.second_half_auc_gain, facts.best.auc_drop]
    assert np.count_nonzero(changes) <= 0.03 * len(changes)


@pytest.mark.parametrize("seed", range(5))
def test_a_real_change_shows_through_noise(seed):
    auc = 0.8 - 0.08 * np.abs(PROGRESS - 0.5) + noise(0.004, seed)
    facts = training(auc[-1], train_loss=0.6 - 0.3 * PROGRESS + noise(0.02, seed), val_auc=auc)
    assert facts.progress.fall == approx(0.5, abs=0.1)
    assert facts.best.auc_drop == approx(0.035, abs=0.01)
    assert facts.val_auc.noise == approx(0.004, rel=0.5)


def test_a_steep_start_is_not_taken_for_noise():
    curve = training(train_loss=0.3 + 5 * np.exp(-30 * PROGRESS)).train_loss
    assert curve.start == approx(5.3)
    assert curve.noise < 1e-4


@pytest.mark.parametrize("broken", [math.nan, math.inf])
def test_divergence_names_the_first_broken_step(broken):
    divergence = training(train_loss=[0.6, 0.5, broken, broken]).divergence
    assert (divergence.non_finite, divergence.step) == (True, 3)


@pytest.mark.parametrize(
    ("course", "growth"),
    [
        (np.r_[0.7, 3, np.full(98, 4.9)], 7),
        (np.r_[np.full(97, 0.5), 1.5, 1.6, 1.7], 3),
        (np.r_[np.full(99, 0.5), 3], 1.15),
    ],
    ids=["at once", "in the last steps", "one odd batch"],
)
def test_smoothing_hides_no_blow_up(course, growth):
    loss = course * (1 + noise(0.05, 0, points=100))
    assert training(train_loss=loss).divergence.growth == approx(growth, rel=0.15)


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.02])
def test_batches_with_few_positives_are_no_blow_up(rate):
    clicks = np.random.default_rng(0).binomial(256, rate, (200, 40))
    losses = rate - math.log(rate) * clicks / 256
    assert sum(training(train_loss=loss).divergence.growth >= 2 for loss in losses) <= 2


def test_a_small_loss_can_blow_up_too():
    assert training(train_loss=[0.05, 0.04, 0.04, 0.1, 0.2]).divergence.growth == approx(4)


def test_a_zero_logged_before_training_is_not_the_start():
    assert training(train_loss=[0, 0.6, 0.5, 0.4, 0.3]).divergence.growth == approx(0.5)


def test_a_cliff_in_a_short_curve_is_not_taken_for_noise():
    auc = [0.76, 0.79, 0.798, 0.8, 0.76, 0.761, 0.76, 0.76]
    assert training(0.76, val_auc=auc).best.auc_drop == approx(0.04)


def test_a_short_loss_curve_that_jumps_about_has_not_fallen():
    progress = training(train_loss=[0.45, 0.41, 0.46, 0.48, 0.42, 0.44, 0.4]).progress
    assert progress.fall == progress.second_half_fall == 0


def test_short_curves_say_so():
    facts = training(0.7, train_loss=[0.6, 0.5], val_auc=[0.7])
    assert facts.progress == facts.best == facts.second_half_auc_gain == Missing(Reason.SHORT_CURVE)


def test_a_long_curve_is_thinned_but_keeps_its_ends_and_extremes():
    values = 0.5 + noise(0.05, 0, points=10_000)
    curve = training(train_loss=values).train_loss
    assert curve.points == 10_000
    assert len(curve.values) <= MOST_POINTS + 2
    assert {values[0], values[-1], values.min(), values.max()} <= set(curve.values)


def test_curves_on_different_axes_are_taken_to_end_together():
    by_step = Series("loss", "step", np.arange(100.0, 501, 100), np.array(OVERFIT["train_loss"]))
    by_epoch = log(val_auc=OVERFIT["val_auc"]).val_auc
    best = measure_training(Log(train_loss=by_step, val_auc=by_epoch), 0.75, None).best
    assert best.train_loss_fall == approx(0.5)


@pytest.mark.parametrize("rate", [0.001, 0.005, 0.02])
def test_ten_batches_with_few_positives_are_no_blow_up(rate):
    losses = rate - math.log(rate) * np.random.default_rng(0).binomial(256, rate, (500, 10)) / 256
    sound = (0.75, -0.9 * rate * math.log(rate), (rate, rate))
    assert sum(training(*sound, train_loss=loss).divergence.growth >= 2 for loss in losses) <= 2


@pytest.mark.parametrize(
    ("end", "auc", "mean_score", "by_weight"),
    [(0.55, 0.75, 0.37, True), (2.5, 0.75, 0.37, False), (0.55, 0.5, 0.37, False), (0.55, 0.75, 0.03, False)],
)
def test_a_loss_that_ignores_the_class_weight_may_rise(end, auc, mean_score, by_weight):
    loss = end - (end - 0.15) * np.exp(-5 * PROGRESS)
    divergence = training(auc, end, (mean_score, 0.03), train_loss=loss).divergence
    assert (divergence.growth > 2, divergence.by_weight) == (True, by_weight)


@pytest.mark.parametrize(("lowest", "counts"), [(0.17, False), (0.45, True)])
def test_a_rise_in_validation_loss_counts_unless_the_shift_in_scores_made_it(lowest, counts):
    curves = {"train_loss": OVERFIT["train_loss"], "val_loss": np.linspace(lowest, 0.55, 5)}
    assert bool(training(0.75, 0.55, (0.35, 0.03), val_auc=[0.75] * 5, **curves).best.val_loss_rise) == counts


@pytest.mark.parametrize(
    ("axis", "auc", "drop"),
    [
        ("epoch", [0.79, 0.785, 0.784], 0.006),
        ("epoch", [0.78, 0.79, 0.785, 0.784], 0),
        ("epoch", [0.79, 0.78, 0.789, 0.784], 0),
        ("step", [0.77, 0.785, 0.789, 0.79, 0.783, 0.781, 0.783, 0.784], 0.006),
        ("step", 0.79 - 0.03 * (PROGRESS - 0.5) ** 2, 0),
    ],
    ids=["after the first epoch", "later", "jitter", "a step down", "a slow decline"],
)
def test_the_drop_after_the_first_epoch(axis, auc, drop):
    series = Series("auc", axis, np.arange(1.0, len(auc) + 1), np.array(auc))
    assert measure_training(Log(val_auc=series), auc[-1], None).best.early_drop == approx(drop)


def test_noise_alone_is_seldom_an_early_drop():
    curves = [Series("auc", "step", np.arange(1.0, 13), 0.8 + noise(0.003, seed, 12)) for seed in range(300)]
    assert sum(measure_training(Log(val_auc=c), 0.8, None).best.early_drop > 0 for c in curves) <= 9


def test_a_flat_loss_is_not_put_down_to_a_class_weight():
    loss = math.log(2) + 0.001 * PROGRESS
    assert not training(0.6, 0.69, (0.5, 0.1), train_loss=loss).divergence.by_weight
