"""Sums that merge by addition, so that any split of the rows gives the same total."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Floats, Ints

T = TypeVar("T")

# Field metadata, for fields that do not merge by addition.
SHARED = {"merge": lambda parts: parts[0]}
HIGHEST = {"merge": max}
LOWEST = {"merge": min}


@dataclass(frozen=True)
class SumsByKey:
    """Columns summed by an integer key. Keys rise; `sums` has one row a column."""

    keys: Ints
    sums: Floats

    @classmethod
    def of(cls, keys: Ints, *columns: NDArray[Any] | None) -> SumsByKey:
        """A column of None counts the rows."""
        lowest = int(keys.min()) if len(keys) else 0
        if len(keys) and int(keys.max()) - lowest < 8 * len(keys):
            slots = np.subtract(keys, lowest, dtype=np.int64)
            held = np.flatnonzero(np.bincount(slots))
            distinct = held + lowest
        else:
            distinct, slots = np.unique(keys, return_inverse=True)
            held = np.arange(len(distinct))
        sums = np.array([np.bincount(slots, column)[held] for column in columns], dtype=np.float64)
        return cls(distinct.astype(np.int64), sums)

    def between(self, low: float, high: float) -> SumsByKey:
        """The part with low < key <= high."""
        inside = (self.keys > low) & (self.keys <= high)
        return SumsByKey(self.keys[inside], self.sums[:, inside])


def total(parts: Sequence[T]) -> T:
    """Add numbers, arrays and `SumsByKey` tables, also inside tuples, dicts and dataclasses."""
    values: Sequence[Any] = parts
    first = values[0]
    merged: Any
    if len(values) == 1 or first is None:
        merged = first
    elif isinstance(first, SumsByKey):
        merged = SumsByKey.of(np.concatenate([v.keys for v in values]), *np.hstack([v.sums for v in values]))
    elif isinstance(first, tuple | list):
        merged = type(first)(total(column) for column in zip(*values, strict=True))
    elif isinstance(first, dict):
        merged = {key: total([v[key] for v in values]) for key in first}
    elif is_dataclass(first) and not isinstance(first, type):
        rules = {field.name: field.metadata.get("merge", total) for field in fields(first)}
        merged = replace(first, **{n: rule([getattr(v, n) for v in values]) for n, rule in rules.items()})
    else:
        merged = sum(values[1:], first)
    result: T = merged
    return result
