"""Questions that the first rows cannot settle: a file may be sorted by label, or its positives rare."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnose.load.rows import cells
from diagnose.support import arrow

Combination = tuple[str, ...]  # values as text, with "" for a blank
# Among this many rows, ids that repeat at all nearly always do, and hashing every row is slow.
GLANCE_ROWS = 200_000


class AllRows(Protocol):
    def distinct(self, columns: Sequence[str]) -> pa.Table:
        """Give rows that cover every combination of these columns' values, or thousands of them."""

    def count_distinct(self, columns: Sequence[str]) -> tuple[int, int]:
        """Count the rows, and the combinations of values that they hold."""

    def is_unique(self, column: str) -> bool: ...

    def counts(self, columns: Sequence[str]) -> Counter[Combination]:
        """Count the rows of each combination, for columns with few values."""


class RowsInReach:
    """`AllRows` for a table whose columns can simply be read."""

    def __init__(self, read: Callable[[Sequence[str]], pa.Table]) -> None:
        self._read = cache(lambda *columns: read(list(columns)))

    def distinct(self, columns: Sequence[str]) -> pa.Table:
        return self._read(*columns)

    def count_distinct(self, columns: Sequence[str]) -> tuple[int, int]:
        joined = as_keys(self._read(*columns))
        return len(joined), len(pc.unique(joined))

    def is_unique(self, column: str) -> bool:
        values = arrow.plain(self._read(column)[column])
        return all(len(pc.unique(part)) == len(part) for part in (values[:GLANCE_ROWS], values))

    def counts(self, columns: Sequence[str]) -> Counter[Combination]:
        return count_combinations(as_text(self._read(*columns)))


def as_text(table: pa.Table) -> pa.Table:
    texts = (cells.ids(cells.class_column(column), whole_floats=False) for column in table.columns)
    blank = arrow.texts([""])[0]
    return pa.table([column.cast(pa.string()).fill_null(blank) for column in texts], names=table.column_names)


def as_keys(table: pa.Table) -> pa.ChunkedArray:
    """Give one text a row, which is equal wherever all of these columns are."""
    return _joined(as_text(table))


def count_combinations(texts: pa.Table) -> Counter[Combination]:
    values, places = arrow.encode(_joined(texts))
    counts = np.bincount(places, minlength=len(values)).tolist()
    return Counter({tuple(value.split("\0")): count for value, count in zip(values, counts, strict=True)})


def _joined(texts: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*texts.columns, arrow.texts(["\0"])[0])
