"""Exact codes for the keys that rows are joined on, across tables that may store them differently."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.stats.ids import Codes, encode, encode_integers
from diagnose.stats.sorting import ordered_bits


def encode_together(columns: Sequence[Any]) -> Codes:
    """Codes for the columns laid end to end."""
    if isinstance(columns[0], np.ndarray):
        values = np.concatenate(columns)
        return encode_integers(ordered_bits(values) if values.dtype.kind == "f" else values)
    kind = common_type([column.type for column in columns])
    alike = (column if column.type == kind else column.cast(kind, safe=False) for column in columns)
    return encode(pa.chunked_array([chunk for column in alike for chunk in column.chunks], kind))


def common_type(types: Sequence[Any]) -> Any:
    """One file may hold as text what another holds as numbers, or hold numbers more narrowly."""
    if len(set(types)) == 1:
        return types[0]
    if all(pa.types.is_integer(kind) and kind != pa.uint64() for kind in types):
        return pa.int64()
    floats = [kind for kind in types if pa.types.is_floating(kind)]
    if floats and all(pa.types.is_integer(kind) or kind in floats for kind in types):
        return min(floats, key=lambda kind: kind.bit_width)
    return pa.string()


def combine(first: Codes, second: Codes) -> Codes:
    """Codes for pairs of codes. A blank counts as one more value."""
    return encode_integers((first.values + np.int64(1)) * (second.count + 1) + (second.values + 1))
