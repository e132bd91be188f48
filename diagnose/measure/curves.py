"""The logged curves: whether training moved, diverged or went past its best."""

import math
from dataclasses import dataclass, replace

import numpy as np

from diagnose.datatypes.log import Config, Log, Series
from diagnose.facts.base import Missing, Reason
from diagnose.facts.training import BestStep, Curve, Divergence, LoggedMetric, Progress, Training
from diagnose.stats.arrays import Floats
from diagnose.stats.smoothing import CHANCE_DEVIATIONS, FEWEST_FOR_NOISE, Smoothed

MOST_POINTS = 400
FEWEST_POINTS = 5
# Curves are averaged until their noise is about this share of their level.
LOSS_NOISE = 0.01
AUC_NOISE = 0.001
# A gain in AUC over this is never put down to noise, lest a noisy curve pass for a flat one.
LARGEST_CHANCE_GAIN = 0.005
# Nor is a drop over this in a curve too short to average, where one cliff looks like noise throughout.
LARGEST_CHANCE_DROP = 0.025
# A curve too short to measure its noise must fall this many times its largest rise.
TIMES_LARGEST_RISE = 2
# A blow-up shows in this many last points, so that one odd batch is none.
BLOW_UP_POINTS = 3
BLOW_UP_DEVIATIONS = 4
NEAR_START = 1.5
MOSTLY = 0.8
# Saved scores are taken to be a step's if they give its logged figure this closely.
AUC_MATCH = 0.005
LOSS_MATCH = 0.02
EXACT_MATCH = 1e-5
# A class weight has moved the scores if their odds average this far from the rate's.
SHIFTED_ODDS = 1.2
# Untrained scores are off the rate too, but their loss stays within this share of its start.
CLEAR_RISE = 0.05
# A model that ranks this well, and has not lost this much since its best, has not blown up.
WORKING_AUC, LOST_AUC = 0.55, 0.05
# The drop after the first epoch is this many times any swing the other way between neighbouring points.
TIMES_JITTER = 2
FIRST_EPOCH = 0.55  # of the run, at most
SHORT = Missing(Reason.SHORT_CURVE)


@dataclass(frozen=True)
class Track:
    """A series' finite points, and their moving average."""

    series: Series
    steps: Floats
    values: Floats
    smooth: Smoothed

    @classmethod
    def of(cls, series: Series | None, noise_wanted: float) -> "Track | None":
        if series is None or not (finite := np.isfinite(series.values) & np.isfinite(series.steps)).any():
            return None
        values = series.values[finite]
        return cls(series, series.steps[finite], values, Smoothed.of(values, noise_wanted))

    def at(self, other: "Track", step: float) -> int:
        """The point nearest to a step of another track. Different axes are taken to end together."""
        if other.series.axis != self.series.axis:
            step = _progress(other, step) * (self.steps[-1] + _first_is_zero(self)) - _first_is_zero(self)
        return int(np.abs(self.steps - step).argmin())

    @property
    def halfway(self) -> int:
        return int(np.abs(self.steps - (self.steps[0] + self.steps[-1]) / 2).argmin())

    @property
    def lowest(self) -> int:
        return int(self.smooth.values.argmin())

    @property
    def highest(self) -> int:
        return int(self.smooth.values.argmax())

    def clear_change(self, index: int, largest_chance: float = math.inf) -> float:
        """Return the change from that point to the end, or 0 if noise could account for it."""
        change = self.smooth.change_since(index)
        return change if abs(change) > min(self.smooth.chance_change, largest_chance) else 0.0

    def fall_since(self, index: int) -> float:
        return _relative(-self.smooth.change_since(index), self.smooth.values[index])

    def clear_fall_since(self, index: int) -> float:
        return self.fall_since(index) if self.clear_change(index) else 0.0

    def training_fall_since(self, index: int) -> float:
        """Training loss has no cause to rise, so in a short curve its rises show its noise."""
        noise = np.diff(self.values).max() if len(self.values) < FEWEST_FOR_NOISE else 0.0
        within_noise = 0 < -self.smooth.change_since(index) <= TIMES_LARGEST_RISE * noise
        return 0.0 if within_noise else self.clear_fall_since(index)

    def growth(self, sound_loss: float) -> float:
        """End over start. The moving average alone would hide a blow-up in the first or last points.

        `sound_loss` is the saved scores' log loss if they beat a constant, and otherwise 0.
        """
        start, end = self.smooth.values[[0, -1]].tolist()
        if (self.values > 0).all():
            latest = max(end, float(self.values[-BLOW_UP_POINTS:].min()))
            noise = Smoothed.of(np.log(self.values), LOSS_NOISE).noise
            if math.log(latest) - math.log(self.values[0]) > BLOW_UP_DEVIATIONS * noise:
                start, end = min(start, float(self.values[0])), latest
        # A first loss of exactly 0 was logged before any batch.
        start = start or next(filter(None, self.values.tolist()), 0.0)
        # With rare positives a batch's loss is small, and leaps with each positive that it holds.
        if 0 < NEAR_START * start < end < math.log(2):
            usual = max(self.values[: max(1, len(self.values) // 2)].max(), NEAR_START * sound_loss)
            stays_up = self.values[-(BLOW_UP_POINTS if sound_loss else 2) :].min() > NEAR_START * usual
            rose_all_along = (np.diff(self.values) > 0).mean() > MOSTLY and len(self.values) > BLOW_UP_POINTS
            if self._came_back_from(end, start) or not (stays_up or rose_all_along):
                return 1.0
        return 1 + _relative(end - start, start)

    def _came_back_from(self, high: float, low: float) -> bool:
        """Whether the curve reached `high`, and later was near `low` again."""
        reached = np.maximum.accumulate(self.values) >= high
        return bool((reached & (self.values <= NEAR_START * low)).any())

    def curve(self) -> Curve:
        count = len(self.values)
        even = np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)
        kept = sorted({*even.tolist(), int(self.values.argmin()), int(self.values.argmax())})
        steps, values = tuple(self.steps[kept].tolist()), tuple(self.values[kept].tolist())
        ends = float(self.smooth.values[0]), float(self.smooth.values[-1])
        return Curve(self.series.name, self.series.axis, steps, values, count, *ends, self.smooth.noise)


@dataclass(frozen=True)
class Shift:
    """A class weight or sampling moves the scores off the rate, so a loss logged without it rises.

    The means are turned so that the weighted class is the positive one.
    """

    predicted: float
    observed: float
    is_stated: bool

    @classmethod
    def of(cls, config: Config, rates: tuple[float, float] | None) -> "Shift | None":
        is_stated = (config.class_weight(0.1) or 1) != 1 or (config.negative_keep_rate or 1) != 1
        is_stated |= bool(config.negatives_per_positive)
        if rates is None:  # the scores are not probabilities, so take the classes as balanced
            return cls(0.5, 0.5, True) if is_stated else None
        predicted, observed = rates if rates[0] > rates[1] else (1 - rates[0], 1 - rates[1])
        is_shifted = predicted * (1 - observed) > SHIFTED_ODDS * observed * (1 - predicted)
        return cls(min(predicted, 0.99), observed, is_stated) if is_shifted and observed < 0.99 else None

    def accounts_for(self, loss: Track) -> bool:
        """Whether the loss rose, to no more than such scores cost. Scores that blew up cost far more."""
        highest = NEAR_START * max(math.log(2), -math.log1p(-self.predicted))
        return bool(loss.smooth.change_since(loss.lowest) > 0 and loss.values[-1] < highest)

    def misleads(self, val_loss: Track, val_auc: Track | None) -> bool:
        """No scores with this mean could give the lowest loss, or there is an AUC to judge by instead."""
        mean_negative = max(self.predicted - self.observed, 0) / (1 - self.observed)
        least = -(1 - self.observed) * math.log1p(-mean_negative)
        return bool(val_loss.values.min() < least or (self.is_stated and val_auc))


def _first_is_zero(track: Track) -> int:
    return int(track.steps[0] == 0)


def _progress(track: Track, step: float) -> float:
    return _relative(step + _first_is_zero(track), track.steps[-1] + _first_is_zero(track))


def _relative(change: float, level: float) -> float:
    return float(np.clip(change / max(abs(level), 1e-12), -1e12, 1e12))


def measure_training(
    log: Log, auc: float | None, log_loss: float | None, rates: tuple[float, float] | None = None
) -> Training:
    """`auc` and `log_loss` are those of the saved scores, and `rates` their mean and the observed rate."""
    train, val_loss = Track.of(log.train_loss, LOSS_NOISE), Track.of(log.val_loss, LOSS_NOISE)
    val_auc = Track.of(log.val_auc, AUC_NOISE)
    no_train, no_auc = Missing(Reason.NO_TRAIN_LOSS), Missing(Reason.NO_VAL_AUC)
    gain: float | Missing = no_auc
    if val_auc:
        long_enough = len(val_auc.values) >= FEWEST_POINTS - 1
        gain = val_auc.clear_change(val_auc.halfway, LARGEST_CHANCE_GAIN) if long_enough else SHORT
    shift = Shift.of(log.config, rates)
    sound_loss = log_loss if rates and log_loss and log_loss <= _entropy(rates[1]) else 0.0
    divergence = _divergence(log, train, sound_loss)
    has_risen = train is not None and train.clear_fall_since(0) < -CLEAR_RISE
    if (
        divergence
        and train
        and has_risen
        and shift
        and shift.accounts_for(train)
        and _still_ranks(val_auc, auc)
    ):
        divergence = replace(divergence, by_weight=True)
    is_loss_misleading = bool(
        val_loss and shift and shift.accounts_for(val_loss) and shift.misleads(val_loss, val_auc)
    )
    best = _best_step(
        None if divergence and divergence.by_weight else train,
        None if is_loss_misleading else val_loss,
        val_auc,
        auc,
        log_loss,
    )
    return Training(
        train_loss=train.curve() if train else no_train,
        val_loss=val_loss.curve() if val_loss else Missing(Reason.NO_VAL_LOSS),
        val_auc=val_auc.curve() if val_auc else no_auc,
        divergence=divergence or no_train,
        progress=_training_progress(train) if train else no_train,
        best=no_auc if log.cross_validated else best,
        second_half_auc_gain=gain,
    )


def _entropy(rate: float) -> float:
    return -rate * math.log(rate) - (1 - rate) * math.log1p(-rate)


def _still_ranks(val_auc: Track | None, auc: float | None) -> bool:
    lost = -val_auc.smooth.change_since(val_auc.highest) if val_auc else 0.0
    return auc is not None and auc > WORKING_AUC and lost < LOST_AUC


def _divergence(log: Log, train: Track | None, sound_loss: float) -> Divergence | None:
    growth = train.growth(sound_loss) if train else 1.0
    for series in (log.train_loss, log.val_loss):
        if series is not None and (broken := ~np.isfinite(series.values)).any():
            return Divergence(True, growth, series.axis, float(series.steps[broken.argmax()]))
    return Divergence(False, growth, train.series.axis, float(train.steps[train.lowest])) if train else None


def _training_progress(train: Track) -> Progress | Missing:
    if len(train.values) < FEWEST_POINTS:
        return SHORT
    fall = train.training_fall_since(0)
    # A flat curve's level is known best from all of its points.
    end = train.smooth.values[-1] if fall else train.smooth.values.mean()
    return Progress(fall, abs(float(end) - math.log(2)), train.training_fall_since(train.halfway))


def _best_step(
    train: Track | None,
    val_loss: Track | None,
    val_auc: Track | None,
    auc: float | None,
    log_loss: float | None,
) -> BestStep | Missing:
    leader = val_auc or val_loss
    if leader is None:
        return Missing(Reason.NO_VAL_LOSS)
    if len(leader.values) < 2:
        return SHORT
    best = int(leader.values.argmax() if val_auc else leader.values.argmin())
    no_auc = Missing(Reason.NO_VAL_AUC)
    turns = [(track, sign) for track, sign in ((val_auc, -1), (val_loss, 1)) if track]
    fall: float | Missing = Missing(Reason.NO_TRAIN_LOSS)
    if train:
        fall = max(
            train.fall_since(train.at(t, t.steps[(sign * t.smooth.values).argmin()])) for t, sign in turns
        )
        fall = fall if train.fall_since(0) > 0 else min(fall, 0.0)
    rise: float | Missing = Missing(Reason.NO_VAL_LOSS)
    if val_loss:
        rise = 0.0 - val_loss.clear_fall_since(val_loss.lowest)
    saved_is_best, stopped_early = _saved_step(val_loss, val_auc, auc, log_loss)
    return BestStep(
        axis=leader.series.axis,
        step=float(leader.steps[best]),
        last_step=float(leader.steps[-1]),
        auc=float(leader.values[best]) if val_auc else no_auc,
        auc_drop=_auc_drop(val_auc) if val_auc else no_auc,
        early_drop=_early_drop(val_auc) if val_auc else 0.0,
        auc_given_away=float(leader.values[best]) - auc if val_auc and auc is not None else no_auc,
        val_loss_rise=rise,
        loss_step=float(val_loss.steps[val_loss.values.argmin()])
        if val_loss and val_loss.series.axis == leader.series.axis
        else Missing(Reason.NO_VAL_LOSS),
        train_loss_fall=fall,
        saved_is_best=saved_is_best,
        stopped_early=stopped_early,
    )


def _auc_drop(val_auc: Track) -> float:
    largest_chance = LARGEST_CHANCE_DROP if val_auc.smooth.window == 1 else math.inf
    return abs(val_auc.clear_change(val_auc.highest, largest_chance))


def _early_drop(val_auc: Track) -> float:
    """Id embeddings memorise from the second pass on, so AUC steps down then, and stays down.

    Where the log does not count epochs, the step itself marks the first one's end: half of the drop comes
    within a quarter of an epoch.
    """
    values, steps, peak = val_auc.values, val_auc.steps, int(val_auc.values.argmax())
    drop, changes = float(values[peak] - values[-1]), np.diff(values)
    jitter = max(-changes[:peak].min(initial=0), changes[peak:].max(initial=0))
    if not drop or min(drop, values[peak] - np.median(values[peak + 1 :])) <= TIMES_JITTER * jitter:
        return 0.0
    if val_auc.series.axis == "epoch":
        return drop if steps[peak] <= 1 - _first_is_zero(val_auc) else 0.0
    soon = values[peak + 1 : peak + 2 + (peak + 1) // 4]
    is_step = _progress(val_auc, steps[peak]) <= FIRST_EPOCH and values[peak] - soon.min() >= drop / 2
    is_whole = steps[0] <= NEAR_START * (steps[1] - steps[0])  # and not the log of a resumed job
    return drop if is_whole and (peak == 0 or is_step) else 0.0


def _saved_step(
    val_loss: Track | None, val_auc: Track | None, auc: float | None, log_loss: float | None
) -> tuple[bool, bool]:
    """Whether the saved scores match a best step, and whether they also cannot be the last step's."""
    if val_auc and auc is not None:
        track, saved, tolerance = val_auc, auc, AUC_MATCH
        steps = [int(val_auc.values.argmax())]
        if val_loss:
            steps.append(val_auc.at(val_loss, val_loss.steps[val_loss.values.argmin()]))
    elif val_loss and log_loss is not None:
        track, saved, tolerance = val_loss, log_loss, LOSS_MATCH * log_loss
        steps = [int(val_loss.values.argmin())]
    else:
        return False, False
    to_best, to_last = float(np.abs(track.values[steps] - saved).min()), float(abs(track.values[-1] - saved))
    chance = CHANCE_DEVIATIONS * track.smooth.noise
    is_best = to_best <= min(to_last, max(tolerance, chance))
    return is_best, is_best and to_last > (EXACT_MATCH if to_best < EXACT_MATCH else to_best + chance)


def logged_metrics(log: Log) -> dict[str, LoggedMetric]:
    finite = {name: series.values[np.isfinite(series.values)] for name, series in log.logged.items()}
    return {
        name: LoggedMetric(float(values[0]), float(values[-1]), float(values.min()), float(values.max()))
        for name, values in finite.items()
        if len(values)
    }
