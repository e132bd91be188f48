"""Class weights and sampling rates that take several keys of one section to state."""

import re
from collections.abc import Iterator

from diagnose.datatypes.log import ConfigValue
from diagnose.load.config.files import Values
from diagnose.load.config.keys import Claim, as_number

_POSITIVE_CLASS = re.compile(r"(.*?)(class_?weights?)\.(1|1\.0|True|true)", re.I)
_NEGATIVE_CLASSES = ("0", "0.0", "-1", "-1.0", "False", "false")
_SCALE = re.compile(r"(.*?)scale_pos_weight")
# LightGBM's names for `neg_bagging_fraction` and `pos_bagging_fraction`.
_BAGGING_NAMES = ("bagging_fraction", "bagging", "sub_row", "subsample")
_BAGGING = re.compile(rf"(.*?)(?<![a-z])(?:neg|pos)_(?:{'|'.join(_BAGGING_NAMES)})")
_FREQUENCIES = ("bagging_freq", "subsample_freq")
_ONLY_LIGHTGBM = (*_FREQUENCIES, "num_leaves", "boosting", "boosting_type")


def weight_claims(dotted: str, values: Values) -> list[Claim] | None:
    """What a key says together with its neighbours, or None if it can be read alone."""
    if found := _POSITIVE_CLASS.fullmatch(dotted):
        return list(_class_weight(found[1], found[1] + found[2], values[dotted], values))
    if found := _SCALE.fullmatch(dotted):
        return [] if any(f"{found[1]}class_weight.{label}" in values for label in ("1", "1.0")) else None
    if found := _BAGGING.fullmatch(dotted):
        is_lightgbm = "subsample" not in dotted or any(found[1] + key in values for key in _ONLY_LIGHTGBM)
        return list(_bagging(found[1], values)) if is_lightgbm else None
    return None


def _first(values: Values, keys: list[str], default: float) -> float:
    numbers = (as_number(values[key]) for key in keys if key in values)
    return next((number for number in numbers if number is not None), default)


def _class_weight(section: str, key: str, value: ConfigValue, values: Values) -> Iterator[Claim]:
    """LightGBM multiplies `class_weight` by `scale_pos_weight`. CatBoost's `class_weights` restate it."""
    negative = _first(values, [f"{key}.{label}" for label in _NEGATIVE_CLASSES], 1)
    scale = _first(values, [f"{section}scale_pos_weight"], 1) if key.endswith("class_weight") else 1
    if (positive := as_number(value)) and negative and positive * scale / negative > 0:
        yield "positive_weight", positive * scale / negative


def _bagging(section: str, values: Values) -> Iterator[Claim]:
    """The fractions do nothing until a frequency is set."""
    negative, positive = (
        _first(values, [f"{section}{side}_{name}" for name in _BAGGING_NAMES], 1) for side in ("neg", "pos")
    )
    if _first(values, [section + key for key in _FREQUENCIES], 0) > 0 and min(negative, positive) > 0:
        if negative < positive:
            yield "negative_keep_rate", negative / positive
        elif positive < negative:
            yield "positive_weight", positive / negative
