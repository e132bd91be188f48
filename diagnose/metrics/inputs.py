"""Check array-likes and turn them into `Rows`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from diagnose.datatypes.errors import InputError
from diagnose.stats.arrays import WEIGHT_RANGE, Bools, Floats, Reals
from diagnose.stats.ids import Codes, Groups, encode, encode_integers
from diagnose.stats.rows import Rows
from diagnose.support import arrow
from diagnose.support.columns import require_same_index, without_tensor


def _flat(values: ArrayLike, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Leave those rows out.")
    array = np.asarray(without_tensor(values))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}. Give one value a row.")
    if not len(array):
        raise InputError(f"{name} is empty.")
    return array


def as_numbers(values: ArrayLike, name: str) -> Reals:
    array = _flat(values, name)
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(array.dtype)
        narrow = array.dtype.kind == "f" and array.itemsize <= 4
        numbers: Reals = np.ascontiguousarray(array, np.float32 if narrow else np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, with none missing.") from error
    if np.isnan(numbers.min()):
        raise InputError(f"{name} is NaN at position {np.isnan(numbers).argmax()}. Leave those rows out.")
    if isinstance(array[0], int | np.integer) and 2**53 < np.abs(numbers).max() < np.inf:
        raise InputError(f"{name} holds integers over 2**53, which floats would merge. Give their ranks.")
    return numbers


def as_probabilities(values: ArrayLike) -> Reals:
    numbers = as_numbers(values, "probabilities")
    if numbers.min() < 0 or numbers.max() > 1:
        raise InputError("probabilities must lie from 0 to 1. Pass logits through a sigmoid first.")
    return numbers


def as_labels(values: ArrayLike) -> Bools:
    array = _flat(values, "labels")
    if array.dtype.kind == "b":
        return array
    if array.dtype.kind not in "iu":
        array = as_numbers(array, "labels")
    positive: Bools = array == 1
    negatives = len(array) - np.count_nonzero(positive)
    if not any(np.count_nonzero(array == negative) == negatives for negative in (0, -1)):
        raise InputError("labels must be 0/1, -1/+1 or booleans. For other pairs, pass `labels == positive`.")
    return positive


def as_weights(values: ArrayLike, name: str = "weights") -> Floats:
    weights = as_numbers(values, name).astype(np.float64, copy=False)
    if weights.min() < 0 or np.isinf(weights.max()):
        raise InputError(f"{name} must be finite and not negative.")
    if weights.any() and not WEIGHT_RANGE[0] < weights.max() < WEIGHT_RANGE[1]:
        raise InputError(f"The largest of {name} must lie from {WEIGHT_RANGE[0]:g} to {WEIGHT_RANGE[1]:g}.")
    return weights


def as_codes(groups: ArrayLike) -> Codes:
    """None and NaN are blank."""
    groups = without_tensor(groups)
    dtype = getattr(groups, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iu":
        return encode_integers(np.ascontiguousarray(_flat(groups, "groups")))
    # A list is left to Arrow: NumPy would turn integers beside a None or NaN into floats.
    ids: Any = _flat(groups, "groups") if isinstance(groups, np.ndarray) else groups
    try:
        if hasattr(ids, "__arrow_c_stream__") and not hasattr(ids, "iloc"):  # Arrow or Polars
            return encode(arrow.plain(pa.chunked_array(ids)))
        if hasattr(ids, "factorize") and dtype != np.dtype(object):  # pandas, with intervals and categories
            codes, distinct = ids.factorize()
            return Codes(codes.astype(np.int32), len(distinct))
        if isinstance(next((key for key in ids if key is not None), None), tuple):
            numbers = {key: at for at, key in enumerate(dict.fromkeys(ids)) if isinstance(key, tuple)}
            ids = [numbers.get(key) for key in ids]
        column = pa.array(ids, from_pandas=True)
        return encode(column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column]))
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InputError(
            "groups must be one id a row: all text, all tuples, or all numbers under 2**63."
        ) from error


def as_ids(groups: ArrayLike) -> NDArray[Any]:
    """Give each row's id as the caller would write it."""
    ids: Any = without_tensor(groups)
    if isinstance(ids, np.ndarray):
        return ids.ravel()
    return np.fromiter(ids.to_pylist() if hasattr(ids, "to_pylist") else ids, object, len(ids))


def same_length(**arrays: Any) -> None:
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        raise InputError(f"Lengths differ: {', '.join(f'{name} has {n:,}' for name, n in lengths.items())}.")


def as_rows(
    labels: ArrayLike,
    scores: ArrayLike,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    gauc_weights: ArrayLike | None = None,
    *,
    both_classes: bool = True,
    for_intervals: bool = False,
    probabilities: bool = False,
) -> Rows:
    require_same_index(
        {"labels": labels, "scores": scores, "groups": groups, "weights": weights, "weighting": gauc_weights}
    )
    rows = Rows(
        as_labels(labels),
        as_probabilities(scores) if probabilities else as_numbers(scores, "scores"),
        None if weights is None else as_weights(weights),
        None if groups is None else Groups.of(as_codes(groups)),
        None if gauc_weights is None else as_weights(gauc_weights, "weighting"),
        for_intervals=for_intervals,
    )
    codes = rows.groups.codes if rows.groups else None
    same_length(
        labels=rows.labels,
        scores=rows.scores,
        groups=codes,
        weights=rows.weights,
        weighting=rows.gauc_weights,
    )
    if rows.weights is not None and not rows.weights.all():
        rows = rows.take(np.flatnonzero(rows.weights))
    if not len(rows):
        raise InputError("Every row has weight 0.")
    if both_classes and (rows.labels.all() or not rows.labels.any()):
        raise InputError("labels hold one class, so the figure is undefined. Give rows of both classes.")
    return rows


def with_scores(
    rows: Rows, baseline_scores: ArrayLike, weights: ArrayLike | None, labels: ArrayLike, scores: ArrayLike
) -> Rows:
    """The same rows under another model's scores."""
    others = as_numbers(baseline_scores, "baseline_scores")
    same_length(scores=scores, baseline_scores=others)
    require_same_index({"labels": labels, "scores": scores, "baseline_scores": baseline_scores})
    return replace(rows, scores=others if weights is None else others[as_weights(weights) > 0])


def one_of(value: object, choices: Sequence[str], name: str) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}. Give one of: {', '.join(choices)}.")


def positive_number(value: float, name: str, whole: bool = False) -> None:
    kinds = (int, np.integer) if whole else (int, float, np.integer, np.floating)
    if not (isinstance(value, kinds) and 0 < value < np.inf):
        raise InputError(f"{name} is {value!r}. Give a {'whole ' if whole else ''}number over 0.")
