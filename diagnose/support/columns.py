"""Columns as callers hold them: tensors, and pandas Series with their indexes."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from diagnose.datatypes.errors import InputError


def without_tensor(values: Any) -> Any:
    """Turn a PyTorch tensor, or a list of them, into NumPy. Anything else is left as it is."""
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        return [without_tensor(value) for value in values]
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    lacks_numpy_type = "bfloat" in str(tensor.dtype) or "float8" in str(tensor.dtype)
    return (tensor.float() if lacks_numpy_type else tensor).numpy()[()]


def require_same_index(columns: Mapping[str, Any], place: str = "") -> None:
    """Refuse Series that pandas would pair one way, by index, and NumPy another, by position.

    `pd.Series(predictions)` beside labels that kept their rows' numbers can only be meant by position.
    """
    indexes = {name: values.index for name, values in columns.items() if hasattr(values, "iloc")}
    for (name, one), (other_name, other) in combinations(indexes.items(), 2):
        if len(one) != len(other) or one.equals(other):
            continue
        is_numbered = _is_numbered(one) or _is_numbered(other)
        if not is_numbered or (
            one.nlevels == other.nlevels and one.isin(other).all() and other.isin(one).all()
        ):
            raise InputError(
                f"{place}the indexes of {name} and {other_name} differ, so their rows may not be the same. "
                "Align them with reindex, or pass .to_numpy() to pair them by position."
            )


def _is_numbered(index: Any) -> bool:
    return bool(index.dtype.kind == "i" and (index == np.arange(len(index))).all())
