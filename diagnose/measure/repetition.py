"""Refuse rows that were scored several times over, whatever the column that says so is called."""

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import LABEL, SCORE, TIME, Table, fields_of
from diagnose.stats.arrays import Ints
from diagnose.support import arrow

MOST_REPEATS = 200
# Labels that change class this often, at uneven gaps, do not come again by chance or by design.
FEWEST_GAPS = 8
GLANCE_ROWS = 20_000


def refuse_repeated_rows(table: Table) -> None:
    labels, scores = table[LABEL], table[SCORE]
    lengths = [table.rows // times for times in range(MOST_REPEATS, 1, -1) if table.rows % times == 0]
    length = next((length for length in lengths if length and _repeats(labels, length)), None)
    if length is None or np.array_equal(scores[:length], scores[length : 2 * length], equal_nan=True):
        return
    changes = np.flatnonzero(np.diff(labels[:length]))
    if len(np.unique(np.diff(changes))) < FEWEST_GAPS or _is_told_apart(table, length):
        return
    raise InputError(
        f"{table.name}: the same {length:,} labels come {table.rows // length} times over with other scores, "
        "as where several models, steps or folds scored one set of rows. Save each one's rows in its own "
        "file or, to pool them, name the column that tells them apart with --slice."
    )


def _repeats(labels: Ints, length: int) -> bool:
    first, later = labels[:-length], labels[length:]
    return np.array_equal(first[:GLANCE_ROWS], later[:GLANCE_ROWS]) and np.array_equal(first, later)


def _is_told_apart(table: Table, length: int) -> bool:
    """The same customers may be scored each month, and the user may ask to pool by a slice."""
    first, second = (table.take(np.arange(start, start + length)) for start in (0, length))
    if TIME in table and not np.array_equal(first[TIME], second[TIME], equal_nan=True):
        return True
    return any(
        set(arrow.encode(first[key])[0]).isdisjoint(arrow.encode(second[key])[0])
        for key in fields_of(table, "slice")
    )
