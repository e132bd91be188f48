"""What a sample of rows says about each column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.load.limits import MOST_TASKS
from diagnose.load.names import SPLIT_FAMILIES, Words, family, fold, has, without, words
from diagnose.load.rows import cells
from diagnose.load.rows.all_rows import GLANCE_ROWS, AllRows, RowsInReach
from diagnose.support import arrow

SCORE_WORDS = ("score.probability", "score.prediction", "score.logit", "score.plain")
_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__|level_\d+|index|_c0|\.\.\.1")


class Place(NamedTuple):
    column: str
    entry: int


def role_words(name: str) -> Words:
    """A name's words, without those that say nothing about a role."""
    return without(words(name), "common.filler", *SPLIT_FAMILIES)


class Column:
    def __init__(self, name: str, values: pa.ChunkedArray, rows: AllRows, place: Place | None = None) -> None:
        self.name = name
        self.place = place  # where it is one entry of a column that holds a list in each row
        self.values = values
        self.rows = rows

    @cached_property
    def words(self) -> Words:
        return role_words(self.name)

    @cached_property
    def classes(self) -> frozenset[str]:
        """The distinct values in the sample."""
        return _classes(self.values)

    @cached_property
    def all_classes(self) -> frozenset[str]:
        """The distinct values in all rows, if the sample has at most two."""
        return self.classes if len(self.classes) > 2 else _classes(all_values([self])[0])

    @property
    def saved_name(self) -> str:
        return self.place.column if self.place else self.name

    @property
    def is_boolean(self) -> bool:
        return self.classes <= family("label.positive", "label.negative")

    @cached_property
    def matrix(self) -> NDArray[np.floating[Any]] | None:
        """The sample as numbers, with one or two columns. None if it is not numbers."""
        try:
            matrix = cells.vectors(self.values)
            return cells.numbers(self.values)[:, None] if matrix is None else matrix
        except (cells.BadCell, pa.ArrowException):
            return None

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """One number a row, in the order that the column ranks rows. Empty if it is not numbers."""
        if self.matrix is None:
            return np.empty(0)
        matrix = np.nan_to_num(self.matrix.astype(np.float64), nan=np.nan, posinf=1e300, neginf=-1e300)
        return matrix[:, 0] if matrix.shape[1] == 1 else matrix[:, 1] - matrix[:, 0]

    @property
    def is_mostly_numbers(self) -> bool:
        """True also for a column of numbers with a damaged cell, which reading will then point to."""
        if self.matrix is not None:
            return True
        return 2 * sum(bool(re.match(r"[-+]?\.?\d[\d.,e+-]*$", text)) for text in self.classes) > len(
            self.classes
        )

    @property
    def has_fractions(self) -> bool:
        return bool((self.numbers[np.isfinite(self.numbers)] % 1 != 0).any())

    @property
    def is_probability(self) -> bool:
        return self.matrix is not None and not ((self.matrix < 0) | (self.matrix > 1)).any()

    @cached_property
    def distinct_share(self) -> float:
        if pa.types.is_nested(self.values.type):
            return 0.0
        return len(pc.unique(self.values)) / max(1, len(self.values) - int(self.values.null_count))

    @property
    def is_counter(self) -> bool:
        return (
            len(self.numbers) > 2 and self.numbers[0] in (0, 1) and bool((np.diff(self.numbers) == 1).all())
        )

    @property
    def is_index(self) -> bool:
        """Whether the name is one that pandas, R or Spark gives to row numbers."""
        return _INDEX.fullmatch(self.name) is not None

    @property
    def is_named_as_id(self) -> bool:
        return has(self.words[-1:], "row_id.bare") or self.words[-1:] in (("key",), ("号",))

    @property
    def has_whole_floats(self) -> bool:
        """Whether these are integer ids that pandas wrote as 12.0 because some were blank."""
        if not arrow.is_text(self.values.type):
            return False
        whole = arrow.matches(self.values, r"^\s*-?\d+[.,]0+\s*$")
        return bool(whole.any() and (whole | ~arrow.matches(self.values, r"\S")).all())


def _classes(values: pa.ChunkedArray) -> frozenset[str]:
    try:
        flat = cells.class_column(values)
        if pa.types.is_temporal(flat.type):
            flat = flat.cast(pa.string())
        distinct = pc.unique(flat)[:200].to_pylist()
    except (cells.BadCell, pa.ArrowException):
        return frozenset("...")
    return frozenset(text for text in map(cells.spelling, distinct) if text is not None)


def columns_of(sample: pa.Table, rows: AllRows | None = None) -> list[Column]:
    rows = rows or RowsInReach(sample.select)
    found = []
    for name, values in zip(sample.column_names, sample.columns, strict=True):
        with suppress(pa.ArrowException):  # bytes that are not text stay as they are
            values = arrow.plain(values)
        found.append(Column(name, values, rows))
    return _with_task_entries(found)


def _with_task_entries(columns: list[Column]) -> list[Column]:
    """Labels with several entries a row, beside scores with as many, become one column an entry."""
    widths = {column: cells.list_width(column.values) for column in columns}
    for labels in columns:
        width = widths[labels]
        if not (1 < width <= MOST_TASKS and has(labels.words, "label.plain", "label.truth")):
            continue
        scores = [c for c in columns if widths[c] == width and has(c.words, *SCORE_WORDS, "score.weak")]
        is_class_pair = labels.matrix is not None and not (np.abs(labels.matrix.sum(axis=1) - 1) > 1e-6).any()
        if scores and labels not in scores and not is_class_pair:
            return [
                entry for c in columns for entry in (_entries(c, width) if c in (labels, *scores) else [c])
            ]
    return columns


def _entries(column: Column, width: int) -> list[Column]:
    return [
        Column(f"{column.name}[{at}]", cells.entry(column.values, at), column.rows, Place(column.name, at))
        for at in range(width)
    ]


def all_values(columns: Sequence[Column]) -> list[pa.ChunkedArray]:
    """Read columns of one table beyond its first rows."""
    table = columns[0].rows.distinct(list(dict.fromkeys(column.saved_name for column in columns)))
    return [cells.entry(table[c.place.column], c.place.entry) if c.place else table[c.name] for c in columns]


def widened(columns: Sequence[Column]) -> list[Column]:
    """Profile columns again on rows from all through the table."""
    values = all_values(columns)
    spread = arrow.from_numpy(np.arange(0, len(values[0]), len(values[0]) // GLANCE_ROWS + 1))
    return [
        Column(c.name, arrow.plain(v.take(spread)), c.rows, c.place)
        for c, v in zip(columns, values, strict=True)
    ]


def look_up(name: str, columns: Sequence[Column]) -> Column | None:
    """The column of this name, in any letter case. An array may be named by its file."""
    exact = [column for column in columns if column.name == name]
    forms = (fold(name), fold(name.removesuffix(".npy")))
    close = exact or [column for column in columns if fold(column.name) in forms]
    return close[0] if len(close) == 1 else None
