"""Read rows in the order of their file, wherever they are held."""

from functools import partial

import numpy as np

from diagnose.datatypes.table import ROW, VALIDATION, Table, fields_of
from diagnose.measure.context import Context
from diagnose.measure.row_sample import ROWS_A_CLASS, RowSample
from diagnose.stats.arrays import Bools


def rows_from(context: Context, first: int, rows: int = ROWS_A_CLASS) -> Table:
    """Give the scored rows among so many from `first` on, in order and without their features."""
    backend = context.backend
    bare = backend.transform(context.tables[VALIDATION], _without_features)
    window = backend.filter(bare, partial(_between, first=first, end=first + min(rows, ROWS_A_CLASS)))
    table = backend.scan(RowSample.of, window).table
    return table.take(table[ROW].argsort())


def _without_features(table: Table) -> Table:
    return table.without(fields_of(table, "feature", "identifier", "slice", "id"))


def _between(table: Table, first: int, end: int) -> Bools:
    return np.asarray((table[ROW] >= first) & (table[ROW] < end))
