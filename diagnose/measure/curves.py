"""The logged curves: whether training moved, diverged or went past its best."""

import math
from dataclasses import dataclass

import numpy as np

from diagnose.datatypes.log import Log, Series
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
# Saved scores are taken to be a step's if they give its logged figure this closely.
AUC_MATCH = 0.005
LOSS_MATCH = 0.02
EXACT_MATCH = 1e-5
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

    @property
    def growth(self) -> float:
        """End over start. The moving average alone would hide a blow-up in the first or last points."""
        start, end = self.smooth.values[[0, -1]].tolist()
        if (self.values > 0).all():
            latest = max(end, float(self.values[-BLOW_UP_POINTS:].min()))
            noise = Smoothed.of(np.log(self.values), LOSS_NOISE).noise
            if math.log(latest) - math.log(self.values[0]) > BLOW_UP_DEVIATIONS * noise:
                start, end = min(start, float(self.values[0])), latest
        # A first loss of exactly 0 was logged before any batch.
        start = start or next(filter(None, self.values.tolist()), 0.0)
        # With rare positives a batch's loss is small, and leaps with each positive that it holds.
        if 0 < NEAR_START * start < end < math.log(2) and self._came_back_from(end, start):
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


def _first_is_zero(track: Track) -> int:
    return int(track.steps[0] == 0)


def _progress(track: Track, step: float) -> float:
    return _relative(step + _first_is_zero(track), track.steps[-1] + _first_is_zero(track))


def _relative(change: float, level: float) -> float:
    return float(np.clip(change / max(abs(level), 1e-12), -1e12, 1e12))


def measure_training(log: Log, auc: float | None, log_loss: float | None) -> Training:
    """`auc` and `log_loss` are those of the saved scores."""
    train, val_loss = Track.of(log.train_loss, LOSS_NOISE), Track.of(log.val_loss, LOSS_NOISE)
    val_auc = Track.of(log.val_auc, AUC_NOISE)
    no_train, no_auc = Missing(Reason.NO_TRAIN_LOSS), Missing(Reason.NO_VAL_AUC)
    gain: float | Missing = no_auc
    if val_auc:
        long_enough = len(val_auc.values) >= FEWEST_POINTS - 1
        gain = val_auc.clear_change(val_auc.halfway, LARGEST_CHANCE_GAIN) if long_enough else SHORT
    return Training(
        train_loss=train.curve() if train else no_train,
        val_loss=val_loss.curve() if val_loss else Missing(Reason.NO_VAL_LOSS),
        val_auc=val_auc.curve() if val_auc else no_auc,
        divergence=_divergence(log, train) or no_train,
        progress=_training_progress(train) if train else no_train,
        best=_best_step(train, val_loss, val_auc, auc, log_loss),
        second_half_auc_gain=gain,
    )


def _divergence(log: Log, train: Track | None) -> Divergence | None:
    growth = train.growth if train else 1.0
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
        auc_given_away=float(leader.values[best]) - auc if val_auc and auc is not None else no_auc,
        val_loss_rise=rise,
        train_loss_fall=fall,
        saved_is_best=saved_is_best,
        stopped_early=stopped_early,
    )


def _auc_drop(val_auc: Track) -> float:
    largest_chance = LARGEST_CHANCE_DROP if val_auc.smooth.window == 1 else math.inf
    return abs(val_auc.clear_change(val_auc.highest, largest_chance))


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
