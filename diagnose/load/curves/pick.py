"""Tell the training loss, the validation loss and the validation ROC AUC among logged series."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from diagnose.datatypes.log import Series
from diagnose.load.names import SPLIT_FAMILIES, Words, has, is_development, split_of, without, words

_LOSSES = ("curve.loss", "curve.named_loss", "curve.squared_loss")
# The evaluation sets of XGBoost and LightGBM. Any of them may be the training set.
_NUMBERED_SET = re.compile(r"(?:validation|valid)_(\d+)(?![a-z\d])")
# Too short or too common to mean this in any name but a series'.
_SPELLINGS = (
    (r"(?<![a-z])l2$", "mse"),
    (r"out.?of.?time", "oot"),
    (r"(?<![a-z])te(?![a-z])", "test"),
    (r"^v(?=loss$|auc$)", "val_"),
)
_FEW_POINTS = 5
_MOST_RIVALS = 3


class Curves(NamedTuple):
    train_loss: Series | None
    val_loss: Series | None
    val_auc: Series | None


def _words(name: str) -> Words:
    name = name.replace("'s ", " ")
    for pattern, plainly in _SPELLINGS:
        name = re.sub(pattern, plainly, name, flags=re.IGNORECASE)
    return words(name)


def loss_rank(name: str) -> int | None:
    found = _words(name)
    if has(found, "curve.not_loss"):
        return None
    kind = next((at for at, path in enumerate(_LOSSES) if has(found, path)), None)
    return None if kind is None else 2 * kind + bool(_qualifiers(found, *_LOSSES[: kind + 1]))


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
        return min((series for series in found if len(series.values)), key=order, default=None)

    val_loss = choose(loss_rank, *held_out)
    train_loss = choose(loss_rank, "training", None, like=val_loss)
    val_auc = choose(auc_rank, *held_out, "sampled")
    if val_auc is None and not _is_keras_style(logged, sides):
        val_auc = choose(auc_rank, None)
    return Curves(train_loss, val_loss, _as_share(val_auc))


def rivals(logged: Mapping[str, Series], chosen: Curves, scored_split: str | None) -> list[Curves]:
    """The curves of other held-out sets, such as `valid_2`. Only the scores can tell which was saved."""
    if chosen.val_auc is None:
        return []
    sides, found = _sides(logged), []
    for name, series in logged.items():
        is_held_out = sides[name] in ("validation", "test") and len(series.values) > 1
        is_other = _set_of(name) != _set_of(chosen.val_auc.name)
        may_be_scored = scored_split is None or side_of(name) == side_of(chosen.val_auc.name)
        if is_held_out and is_other and may_be_scored and auc_rank(name) is not None:
            same_set = {other: logged[other] for other in logged if _set_of(other) == _set_of(name)}
            found.append(
                Curves(chosen.train_loss, pick(same_set).val_loss or chosen.val_loss, _as_share(series))
            )
    return found[:_MOST_RIVALS]


def _set_of(name: str) -> Words:
    """What tells one evaluation set from another: `valid_1.auc` gives `("valid", "1")`."""
    return tuple(word for word in _words(name) if word.isdigit() or has([word], *SPLIT_FAMILIES))


def _is_keras_style(logged: Mapping[str, Series], sides: Mapping[str, str | None]) -> bool:
    """Whether a bare `auc` is about the training rows, as it is beside Keras's bare `loss`."""
    bare_loss = any(sides[name] is None and loss_rank(name) is not None for name in logged)
    has_held_out = bool({"validation", "test"} & set(sides.values()))
    return bare_loss and (has_held_out or list(logged) == sorted(logged))


def _sides(logged: Mapping[str, Series]) -> dict[str, str | None]:
    names = list(map(words, logged))
    sides = {name: "training" if is_development(words(name), names) else side_of(name) for name in logged}
    repeats = _repeats_of_training(logged, sides)
    sides |= {name: "training" for name in logged if _set_of(name) in repeats}
    numbers = {
        name: int(found[1])
        for name in logged
        if sides[name] != "training" and (found := _NUMBERED_SET.search(name))
    }
    sets = sorted(set(numbers.values()))
    if len(sets) > 1 and "training" not in sides.values():
        # The set that the model fits best is the one that it was trained on.
        fit = {
            number: series.values[-1] * (1 if loss_rank(name) is not None else -1)
            for name, number in sorted(numbers.items(), key=lambda pair: loss_rank(pair[0]) is not None)
            if is_curve_name(name) and len((series := logged[name]).values)
        }
        training = min(fit, key=fit.__getitem__, default=sets[0])
        sides |= {name: "training" for name, number in numbers.items() if number == training}
        sets.remove(training)
    return sides | {name: "test" for name, number in numbers.items() if number in sets[1:]}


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
