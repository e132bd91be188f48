"""Find where a row was shown, and what was bid for it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from diagnose.load.names import has, without, words
from diagnose.load.rows.columns import Column

_MOST_POSITIONS = 1000


def _is_named(column: Column, role: str) -> bool:
    return has(column.words, f"{role}.plain") and not without(column.words, f"{role}.plain", f"{role}.filler")


def _known(column: Column) -> NDArray[np.float64]:
    return column.numbers[~np.isnan(column.numbers)]


def _plainest(columns: Sequence[Column]) -> Column | None:
    return min(columns, key=lambda column: len(column.words), default=None)


def find_position(table: str, columns: Sequence[Column]) -> Column | None:
    """A `position` in words is a job, and a `pos` with two values marks the positives."""

    def fits(column: Column) -> bool:
        places = _known(column)
        if column.has_fractions or column.is_counter or not len(places) or places.max() > _MOST_POSITIONS:
            return False
        return places.min() >= 0 and (words(column.name)[-1:] != ("pos",) or len(column.classes) > 2)

    return _plainest([column for column in columns if _is_named(column, "position") and fits(column)])


def find_bid(table: str, columns: Sequence[Column]) -> Column | None:
    """Whole numbers under a bare `bid` may be a book's id. Ids are spread evenly, and bids lean low."""

    def is_numbering(amounts: NDArray[np.float64]) -> bool:
        return bool(amounts.min() <= 1 or np.median(amounts) > 0.4 * amounts.max())

    def fits(column: Column) -> bool:
        amounts = _known(column)
        if not len(amounts) or amounts.min() < 0 or column.is_counter or column.is_boolean:
            return False
        return column.has_fractions or len(column.words) > 1 or not is_numbering(amounts)

    return _plainest([column for column in columns if _is_named(column, "bid") and fits(column)])
