"""Descriptions of which rows to score and how. They are small, hashable and can be sent to a worker."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.table import (
    CLOCK,
    SCORE,
    TIME,
    VALIDATION,
    Field,
    Table,
    TableKey,
)
from diagnose.stats.arrays import Ints
from diagnose.stats.ids import BLANK, blanks_of, dictionary, texts_of
from diagnose.stats.sorting import build, gather
from diagnose.support import arrow

HOUR = 3_600_000_000


class Splitter(Hashable, Protocol):
    @property
    def count(self) -> int:
        """This is the number of segments."""

    def codes(self, table: Table) -> NDArray[Any]:
        """Give each row its segment's number, or `BLANK` if it belongs to none."""


@dataclass(frozen=True)
class View:
    table: TableKey = VALIDATION
    score: Field = SCORE
    group: Field | None = None  # the column that clusters the rows
    labelled: bool = True  # if not, unlabelled rows count too, and every row as a negative
    negative_weight: Field | None = None  # a column that multiplies the negatives' weights
    scored_by: Field | None = None  # another score column that a row must have


Segment = tuple[Splitter, int]


@dataclass(frozen=True)
class Above:
    """Rows over the cut-off are segment 1, and the others 0. Rows with a blank in `ids` belong to neither."""

    column: Field
    cutoff: float = 0
    ids: Field | None = None
    count = 2

    def codes(self, table: Table) -> NDArray[Any]:
        codes: Ints = (table[self.column] > self.cutoff).astype(np.int8)
        if self.ids:
            codes[blanks_of(table[self.ids])] = BLANK
        return codes


@dataclass(frozen=True)
class Unscored:
    """Rows with no score in this column are segment 1, and the others 0."""

    column: Field
    count = 2

    def codes(self, table: Table) -> NDArray[Any]:
        return np.asarray(np.isnan(table[self.column]), np.int8)


@dataclass(frozen=True)
class Values:
    """Each listed value, as text, is a segment, and the last holds all others. None stands for a blank."""

    column: Field
    values: tuple[str | None, ...]

    @property
    def count(self) -> int:
        return len(self.values) + 1

    def codes(self, table: Table) -> NDArray[Any]:
        (codes, distinct), other = dictionary(table[self.column]), len(self.values)
        places = np.array([place for place, value in enumerate(self.values) if value is not None] + [other])
        listed = arrow.texts([value for value in self.values if value is not None])
        found = places[arrow.to_numpy(pc.index_in(texts_of(distinct), listed), BLANK)]
        blank = self.values.index(None) if None in self.values else other
        return gather(np.append(found, blank).astype(np.int8), codes.values)


def _clock_of(table: Table) -> Ints:
    """A team's day ends at its own midnight, not at UTC's."""
    times: Ints = table[CLOCK if CLOCK in table else TIME]
    return times


def hours_of(table: Table) -> Ints:
    """Count whole hours since 1970."""
    times = _clock_of(table)
    return build(len(times), np.int64, lambda block: times[block] // HOUR)


@dataclass(frozen=True)
class Periods:
    """Each period is a segment, given by the hour at which it starts."""

    starts: tuple[int, ...]

    @property
    def count(self) -> int:
        return len(self.starts)

    def codes(self, table: Table) -> NDArray[Any]:
        times, before = _clock_of(table), self.starts[0] - 1
        by_hour = np.repeat(np.arange(BLANK, self.count, dtype=np.int16), [1, *np.diff(self.starts), 1])
        return build(len(times), np.int16, lambda b: by_hour.take(times[b] // HOUR - before, mode="clip"))
