"""Tell the training loss, the validation loss and the validation ROC AUC among logged series."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diagnose.datatypes.log import Series
from diagnose.load.names import SPLIT_FAMILIES, Words, has, is_development, split_of, without, words

_LOSSES = ("curve.loss", "curve.named_loss", "curve.squared_loss")
# The evaluation sets of XGBoost and LightGBM. Any of them may be the training set.
_NUMBERED_SET = re.compile(r"(?:validation|valid)_(\d+)(?![a-z\d])")
# Too short or too common to mean this in any name but a series'.
_SPELLINGS = (
    (r"(?<![a-z])l2(?=(-mean)?$)", "mse"),
    (r"out.?of.?time", "oot"),
    (r"(?<![a-z])te(?![a-z])", "test"),
    (r"^v(?=loss$|auc$)", "val_"),
    (r"(query|session|request).?auc|(?<![a-z])(q|wu)auc|auc:type=ranking", "gauc"),
    (r":\w+=.*", ""),  # CatBoost's parameters of a metric
    (
        r"(pair.?logit|pairwise|query.?softmax|queryrmse|softmax|focal|info.?nce|contrastive|triplet|rank.?net"
        r"|list.?net|xentlambda|kullback.leibler|huber|multiclass)$",
        "objective",
    ),
)
# RecBole's name for the metric that it stops on, with its misspelling, and CatBoost's printed figures.
UNNAMED_METRIC = re.compile(r"(valid|Vaild|learn|test\d*)_score")
# A training set's figure improves by this much more than a held-out set's.
_TRAINING_LEAD = 1.25
_FEW_POINTS = 5
_MOST_RIVALS = 3


class Curves(NamedTuple):
    train_loss: Series | None
    val_loss: Series | None
    val_auc: Series | None


@lru_cache(maxsize=1 << 14)
def _words(name: str) -> Words:
    name = name.replace("'s ", " ")
    for pattern, plainly in _SPELLINGS:
        name = re.sub(pattern, plainly, name, flags=re.IGNORECASE)
    return words(name)


@lru_cache(maxsize=1 << 14)
def loss_rank(name: str) -> int | None:
    found = _words(name)
    if has(found, "curve.not_loss"):
        return None
    kind = next((at for at, path in enumerate(_LOSSES) if has(found, path)), None)
    return None if kind is None else 2 * kind + bool(_qualifiers(found, *_LOSSES[: kind + 1]))


@lru_cache(maxsize=1 << 14)
def auc_rank(name: str) -> int | None:
    found = _words(name)
    if not has(found, "curve.auc") or has(found, "curve.not_auc") or "@" in name:
        return None
    return int(bool(_qualifiers(found, "curve.auc")))


def is_curve_name(name: str) -> bool:
    return loss_rank(name) is not None or auc_rank(name) is not None


def _qualifiers(name: Words, *paths: str) -> Words:
    rest = without(name, "curve.filler", "common.filler", *SPLIT_FAMILIES, *paths)
    return tuple(word for word in rest if not word.isdigit())


@lru_cache(maxsize=1 << 14)
def side_of(name: str) -> str | None:
    """The rows that a series is about. In `train/eval_loss`, the word nearest the metric decides."""
    return next(filter(None, (split_of(_words(step)) for step in reversed(re.split(r"/| - ", name)))), None)


def pick(logged: Mapping[str, Series], scored_split: str | None = None) -> Curves:
    """`scored_split` is the split of the saved scores, whose curves are wanted if there are any."""
    sides = _sides(logged)
    is_long = any(sides[name] == "test" and len(series.values) > 1 for name, series in logged.items())
    held_out = ("test", "validation") if scored_split == "test" and is_long else ("validation", "test")

    def choose(
        rank: Callable[[str], int | None], *wanted: str | None, like: Series | None = None
    ) -> Series | None:
        def order(series: Series) -> tuple[bool | int | None, ...]:
            name = _words(series.name)
            metric = without(name, *SPLIT_FAMILIES, "curve.filler")
            differs = like is not None and not {w for w in metric if not w.isdigit()} <= set(
                _words(like.name)
            )
            by_epoch = "epoch" in name and len(series.values) >= _FEW_POINTS
            place = wanted.index(sides[series.name])
            return (
                len(series.values) < 2,
                place,
                differs,
                rank(series.name),
                not by_epoch,
                -len(series.values),
            )

        found = [s for name, s in logged.items() if sides[name] in wanted and rank(name) is not None]
        found = [
            s for s in found if len(s.values) and (wanted[0] == "training" or not _is_one_batch(s, found))
        ]
        return min(found, key=order, default=None)

    val_loss = choose(loss_rank, *held_out)
    train_loss = choose(loss_rank, "training", None, like=val_loss)
    val_auc = choose(auc_rank, *held_out, "sampled")
    # Beside a bare `loss`, a bare `auc` is about the same rows, as in Keras.
    if val_auc is None and (train_loss is None or sides[train_loss.name]):
        val_auc = choose(auc_rank, None)
    return Curves(train_loss, val_loss, _as_share(val_auc))


def _is_one_batch(series: Series, among: list[Series]) -> bool:
    """Lightning's `val_auc_step` is one batch's, where `val_auc_epoch` stands beside it."""
    by_epoch = re.sub("step|batch", "epoch", series.name)
    return by_epoch != series.name and any(other.name == by_epoch for other in among)


def rivals(logged: Mapping[str, Series], chosen: Curves, scored_split: str | None) -> list[Curves]:
    """The curves of other held-out sets or tasks. Only the scores can tell which was saved."""
    if chosen.val_auc is None:
        return []
    sides, found = _sides(logged), []
    unsure = _numbered_training_set(logged, or_by_custom=False) is None
    for name, series in logged.items():
        is_training = sides[name] == "training"
        may_be_held_out = sides[name] in ("validation", "test") or (
            is_training and unsure and _NUMBERED_SET.search(name) and name not in _repeated(logged)
        )
        is_other = _subject_of(name) != _subject_of(chosen.val_auc.name)
        may_be_scored = scored_split is None or side_of(name) == side_of(chosen.val_auc.name)
        if (
            may_be_held_out
            and is_other
            and may_be_scored
            and auc_rank(name) is not None
            and len(series.values) > 1
        ):
            same = {other: logged[other] for other in logged if _subject_of(other) == _subject_of(name)}
            val_loss = pick(same).val_loss or chosen.val_loss
            found.append(Curves(None if is_training else chosen.train_loss, val_loss, _as_share(series)))
    return found[:_MOST_RIVALS]


def unproved(logged: Mapping[str, Series], chosen: Curves) -> list[Curves]:
    """Where no series is named as the validation AUC, those that might be it."""
    found = [
        series
        for name, series in logged.items()
        if (side_of(name) is None and auc_rank(name) is not None)
        or (UNNAMED_METRIC.fullmatch(name) and side_of(name) != "training")
    ]
    return [] if chosen.val_auc else [chosen._replace(val_auc=_as_share(s)) for s in found[:_MOST_RIVALS]]


def is_fold_mean(name: str, logged: Mapping[str, Series]) -> bool:
    """The boosters' `cv` logs `valid auc-mean` beside `valid auc-stdv`, and LightGBM prints `cv_agg's`."""
    has_spread = any(re.sub("(?<=[-_])mean$", end, name) in logged.keys() - {name} for end in ("std", "stdv"))
    return has_spread or name.endswith("-mean") or "cv" in _words(name)


def _set_of(name: str) -> Words:
    """What tells one evaluation set from another: `valid_1.auc` gives `("valid", "1")`."""
    return tuple(word for word in _words(name) if word.isdigit() or has([word], *SPLIT_FAMILIES))


def _subject_of(name: str) -> Words:
    """The evaluation set, and any further words, such as a task's."""
    return _set_of(name) + _qualifiers(_words(name), "curve.auc", *_LOSSES)


def _named_sides(logged: Mapping[str, Series]) -> dict[str, str | None]:
    names = list(map(words, logged))
    return {name: "training" if is_development(words(name), names) else side_of(name) for name in logged}


def _repeated(logged: Mapping[str, Series]) -> set[str]:
    repeats = _repeats_of_training(logged, _named_sides(logged))
    return {name for name in logged if _set_of(name) in repeats}


def _sides(logged: Mapping[str, Series]) -> dict[str, str | None]:
    sides = _named_sides(logged) | dict.fromkeys(_repeated(logged), "training")
    numbers = {name: _number_of(name) for name in logged if sides[name] != "training"}
    training = None if "training" in sides.values() else _numbered_training_set(logged, or_by_custom=True)
    sets = sorted({number for number in numbers.values() if number not in (None, training)}, key=str)
    sides |= {name: "training" for name, number in numbers.items() if number and number == training}
    return sides | {name: "test" for name, number in numbers.items() if number in sets[1:]}


def _number_of(name: str) -> str | None:
    return found[1] if (found := _NUMBERED_SET.search(name)) else None


def _numbered_training_set(logged: Mapping[str, Series], or_by_custom: bool) -> str | None:
    """The set that the model comes to fit clearly better than any other, if there is one.

    LightGBM names the training set where it can tell. XGBoost does not, and by custom it comes first.
    """
    fits: dict[bool, dict[str, NDArray[np.float64]]] = {True: {}, False: {}}
    for name, series in logged.items():
        if (number := _number_of(name)) and is_curve_name(name) and len(series.values):
            is_loss = loss_rank(name) is not None
            fits[is_loss].setdefault(number, -series.values if is_loss else series.values)
    by_loss, by_auc = (fit if len(fit) > 1 else {} for fit in (fits[True], fits[False]))
    if fit := by_loss or by_auc:
        gains = {number: float(values[-1] - values[0]) for number, values in fit.items()}
        second, best = sorted(gains, key=gains.__getitem__)[-2:]
        if gains[best] > max(0, _TRAINING_LEAD * gains[second]) and _still_improves(fit[best]):
            return best
    first = (by_auc or by_loss).get("0")
    is_custom = or_by_custom and any("validation_" in name for name in logged)
    return "0" if is_custom and first is not None and _still_improves(first) else None


def _still_improves(fit: NDArray[np.float64]) -> bool:
    """A training set's fit ends at about its best, while a held-out set's may turn."""
    return not fit.max() - fit[-1] > 0.05 * np.ptp(fit)


def _repeats_of_training(logged: Mapping[str, Series], sides: Mapping[str, str | None]) -> set[Words]:
    """CatBoost logs the training rows as `learn`, and again if they are among several evaluation sets."""
    losses = {name: series.values for name, series in logged.items() if loss_rank(name) is not None}
    held_out = [name for name in losses if sides[name] in ("validation", "test")]
    trained = [losses[name] for name in losses if sides[name] == "training"]
    if len(set(map(_set_of, held_out))) < 2:
        return set()
    return {
        _set_of(name)
        for name in held_out
        if any(
            trained_loss.shape == losses[name].shape and np.allclose(trained_loss, losses[name], 1e-4)
            for trained_loss in trained
        )
    }


def _as_share(auc: Series | None) -> Series | None:
    """AUC from 0 to 1, also where it was logged in percent."""
    if auc is None or not (auc.values > 1.001).any():
        return auc
    return None if (auc.values > 100).any() else Series(auc.name, auc.axis, auc.steps, auc.values / 100)
