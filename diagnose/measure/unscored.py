"""What the rows with no score have in common."""

import numpy as np

from diagnose.datatypes.table import SCORE, VALIDATION, Table
from diagnose.facts.base import Condition
from diagnose.measure.context import Context
from diagnose.measure.row_sample import RowSample
from diagnose.stats.arrays import Bools

FEWEST_ROWS = 5
# Of the rows that either lack a score or have the value, this share must do both.
AGREEMENT = 0.8


def place_unscored(context: Context) -> tuple[Condition, ...]:
    """Find the value, band or blank of one column that goes with a missing score."""
    keys, backend = context.fields_of("slice", "feature"), context.backend
    if not keys or context.row_counts.nan_scores < FEWEST_ROWS:
        return ()
    rows = backend.transform(backend.filter(context.tables[VALIDATION], _is_unscored), _scored_alike)
    samples = backend.scan(RowSample.of, rows), context.sample()
    best, found = AGREEMENT, None
    for bins in map(context.bins, keys):
        unscored, scored = (np.bincount(bins.codes(s.table), s.stands_for, bins.count) for s in samples)
        agreements = unscored / (context.row_counts.nan_scores + scored)
        if agreements.max() > best and (condition := bins.condition(int(agreements.argmax()))):
            best, found = agreements.max(), condition
    return (found,) if found else ()


def _is_unscored(table: Table) -> Bools:
    return np.asarray(np.isnan(table[SCORE]))


def _scored_alike(table: Table) -> Table:
    """A sample takes only rows that have a score."""
    return table.with_columns({SCORE: np.zeros(table.rows)})
