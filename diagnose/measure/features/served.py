"""Find the column that was served with other values on the rows that got another score."""

from functools import partial

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import SCORE, SERVED, Field, Table
from diagnose.engine.keys import combine, encode_together
from diagnose.facts.base import Missing, Reason
from diagnose.facts.features import ServedFeature
from diagnose.measure.bins import blanks_in, numbers_of
from diagnose.measure.context import Context
from diagnose.measure.features.rows import BinnedRows, Model
from diagnose.measure.joins import SERVED_SCORE
from diagnose.measure.row_sample import RowSample
from diagnose.measure.serving import skewed_rows
from diagnose.stats.arrays import Bools, Floats, Ints

COMPARED_ROWS = 10_000
_TOLERANCE = 0.005  # of a column's usual spread, which allows for rounding in a log


def _places(wanted: Table, table: Table, keys: tuple[Field, ...]) -> Ints:
    """Give each row's place among the wanted rows, or -1."""
    codes = encode_together([wanted[keys[0]], table[keys[0]]])
    for key in keys[1:]:
        codes = combine(codes, encode_together([wanted[key], table[key]]))
    places = np.full(codes.count + 1, -1)
    places[codes.values[: wanted.rows]] = np.arange(wanted.rows)
    places[-1] = -1
    return places[codes.values[wanted.rows :]]


def _twins(table: Table, wanted: Table, keys: tuple[Field, ...]) -> RowSample:
    return RowSample.of(table.take(np.flatnonzero(_places(wanted, table, keys) >= 0)))


def served_features(context: Context, run: BinnedRows, model: Model) -> tuple[ServedFeature, ...] | Missing:
    """List the columns that differ, first the one whose changes the score's changes follow best."""
    join, fields = context.joins.served, [field for field in run.codes if field in context.fields(SERVED)]
    if join is None or not fields:
        return Missing(Reason.NO_SERVED_FEATURES if join else Reason.NO_SERVED_SCORES)
    table, skewed = run.table, skewed_rows(context, run.table)
    matched = np.flatnonzero(~np.isnan(table[SERVED_SCORE]))[:COMPARED_ROWS]
    if not skewed[matched].any():
        return ()
    wanted = table.take(matched).without(run.codes.keys())
    served = context.backend.scan(
        partial(_twins, wanted=wanted, keys=join.keys), context.tables[SERVED]
    ).table
    rows = matched[_places(wanted, served, join.keys)]
    offline, skewed = table.take(rows), skewed[rows]
    moves = served[SCORE].argsort().argsort() - offline[SCORE].argsort().argsort()
    found = []
    for field in fields:
        differs, effect = (
            _differs(offline[field], served[field], run.bins[field].is_numeric),
            model.effect(field),
        )
        if not (differs & skewed).any():
            continue
        changes = (effect[run.bins[field].codes(served)] - effect[run.codes[field][rows]]) * differs
        # A column that differs on rows whose score does not, such as an age in seconds, is idle.
        fit = _correlation(differs, skewed) + max(_correlation(changes, moves), 0)
        shares = differs.mean(), differs[skewed].mean(), blanks_in(served[field])[differs].mean()
        found.append((fit, ServedFeature(field.name, *map(float, shares))))
    best = max((fit for fit, _ in found), default=0)
    return tuple(one for fit, one in sorted(found, key=lambda pair: -pair[0]) if fit >= max(best / 2, 0.2))


def _differs(offline: pa.ChunkedArray, served: pa.ChunkedArray, is_numeric: bool) -> Bools:
    if not is_numeric:
        before, now = np.split(encode_together([offline, served]).values, 2)
        return np.asarray(before != now)
    numbers = numbers_of(offline)
    known = numbers[~np.isnan(numbers)]
    spread = float(np.ptp(np.quantile(known, [0.25, 0.75]))) if len(known) else 0.0
    return ~np.isclose(numbers, numbers_of(served), 1e-5, _TOLERANCE * spread, equal_nan=True)


def _correlation(first: Floats | Bools, second: Floats | Ints | Bools) -> float:
    """Two marks that hold on every row agree."""
    if not (np.ptp(first.astype(float)) and np.ptp(second.astype(float))):
        return 0.2 * float(first.dtype == bool and first.all())
    return float(np.corrcoef(first, second)[0, 1])
