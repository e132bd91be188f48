"""Events that are stored more than once: the same group, item and exact time."""

from functools import partial

import numpy as np

from diagnose.datatypes.table import LABEL, NO_TIME, ROW, SCORE, TIME, VALIDATION, Field, Table
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import Repeats
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.stats.arrays import Bools
from diagnose.stats.auc import auc_sums
from diagnose.stats.ids import blanks_of

MINUTE = 60_000_000
SEARCHED_ROWS = 200_000
FEW = 0.001  # of the rows; so few repeats are only counted, and on a large table only estimated
FIRST_ROW, IS_COPY = Field.of("first row"), Field.of("is copy")
# Copies of one event share its label. Beyond this share of what chance gives, the rows are different events.
DISAGREEING = 0.25


def measure_repeats(context: Context) -> Repeats | Missing:
    groups, items = context.fields_of("group"), context.fields_of("item")
    if not (groups and items):
        return Missing(Reason.NO_ITEMS if groups else Reason.NO_GROUPS)
    # One user sees one item many times in an hour or a day.
    if (
        TIME not in context.fields(VALIDATION)
        or context.scan(_count_exact_times) < context.row_counts.read / 2
    ):
        return Missing(Reason.NO_TIMES)
    backend, keys, table = context.backend, [*groups, *items, TIME], context.tables[VALIDATION]
    columns = (*(key.name for key in keys[:-1]), context.run.column("time") or "time")
    # Copies share their time, so a sample of the times holds a fair share of them.
    sampled = min(SEARCHED_ROWS / table.rows, 1)
    for kept in sorted({sampled, 1}):
        whole = backend.filter(table, partial(_has_every_key, ids=keys[:-1], kept=kept))
        rows, events = backend.count_distinct(whole, keys)
        if rows - events <= FEW * rows:
            copies = round((rows - events) / kept)
            return Repeats(columns, copies, copies / table.rows, TOO_FEW)
    conflicts, rescored = (backend.count_distinct(whole, [*keys, key])[1] - events for key in (LABEL, SCORE))
    counts = context.row_counts
    by_chance = (rows - events) * 2 * counts.positives * counts.negatives / max(counts.labelled, 1) ** 2
    # Two items of one creator, shown together, differ in their scores and often in their labels.
    if conflicts > DISAGREEING * by_chance and rescored > (rows - events) / 2:
        return Repeats(columns, 0, 0.0, TOO_FEW)
    if not context.auc or ROW not in table.fields:
        return Repeats(columns, rows - events, (rows - events) / counts.read, TOO_FEW)
    matched = backend.match(table, backend.transform(whole, _row_as_score), FIRST_ROW, keys)
    engine = backend.engine({VALIDATION: backend.transform(matched, _with_copies)})
    (first,) = engine.sum_by(auc_sums, Above(IS_COPY), context.view, codes=[0])
    return Repeats(columns, rows - events, (rows - events) / counts.read, or_missing(first.estimate()))


def _count_exact_times(table: Table) -> int:
    return int(np.count_nonzero((table[TIME] % MINUTE != 0) & (table[TIME] != NO_TIME)))


def _has_every_key(table: Table, ids: list[Field], kept: float) -> Bools:
    draws = (table[TIME].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40)
    keep: Bools = (table[TIME] != NO_TIME) & (draws < kept * 2**24)
    for key in ids:
        keep[blanks_of(table[key])] = False
    return keep


def _row_as_score(table: Table) -> Table:
    """A match carries the lowest score over, which is then the first row."""
    return table.with_columns({SCORE: table[ROW].astype(np.float64)})


def _with_copies(table: Table) -> Table:
    return table.with_columns({IS_COPY: table[ROW] > table[FIRST_ROW]})
