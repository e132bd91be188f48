"""Groups that keep one label, and lie on both sides of the split."""

from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE, TRAINING, UNLABELLED, VALIDATION, Field, Table
from diagnose.engine.base import popularity_field
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import GroupOverlap
from diagnose.measure.context import Context, or_missing
from diagnose.measure.joins import seen_field
from diagnose.measure.segments import auc_gap, segment_aucs
from diagnose.stats.arrays import Floats
from diagnose.stats.rows import Rows

TRAINING_RATE = Field.of("training rate")
FEWEST_OF_A_CLASS = 20
LOOSE = 0.5  # labels that are less fixed than this belong to rows, as clicks do


def measure_group_overlaps(context: Context) -> tuple[GroupOverlap, ...] | Missing:
    """List the group columns in which labels may be fixed, the most fixed first."""
    if TRAINING not in context.tables:
        return Missing(Reason.NO_TRAINING_ROWS)
    if not (keys := [key for key in context.joins.seen_keys if key.role == "group"]):
        return Missing(Reason.NO_TRAINING_IDS)
    found = [overlap for key in keys if (overlap := _overlap(context, key))]
    return tuple(sorted(found, key=lambda overlap: -overlap.fixedness))


def _overlap(context: Context, key: Field) -> GroupOverlap | None:
    # The validation rows alone clear a click log, which spares the join.
    fixedness = _fixedness(context.engine.sum(_peer_sums, replace(context.view, group=key)))
    if fixedness is not None and fixedness < LOOSE:
        return None
    backend, training, groups = context.backend, context.tables[TRAINING], context.count_distinct([key])[1]
    if context.table_counts[TRAINING].any_label:
        rates = backend.transform(backend.count_by(training, key)[0], partial(_rate_as_score, key=key))
        matched = backend.match(context.tables[VALIDATION], rates, TRAINING_RATE, [key])
        fixedness = _fixedness(backend.scan(_training_sums, matched))
    if fixedness is None or fixedness < LOOSE:
        return None
    fresh, trained = segment_aucs(context, Above(seen_field(key), ids=key), [0, 1])
    training_rows, training_groups = backend.count_distinct(training, [key])
    return GroupOverlap(
        column=key.name,
        share=trained.rows / context.row_counts.labelled,
        fixedness=fixedness,
        rows_a_group=max(context.row_counts.read / max(groups, 1), training_rows / max(training_groups, 1)),
        trained_auc=or_missing(trained.estimate()),
        fresh_auc=or_missing(fresh.estimate()),
        gap=or_missing(auc_gap(fresh, trained)),
    )


def _fixedness(sums: Floats) -> float | None:
    """`sums` holds the rows of each class, and the total positive rate of their groups' other rows."""
    rows, rates = sums
    return float(np.diff(rates / rows)[0]) if rows.min() >= FEWEST_OF_A_CLASS else None


def _by_class(labels: Floats, rates: Floats) -> Floats:
    return np.array([np.bincount(labels.astype(np.intp), values, 2) for values in (None, rates)], np.float64)


def _peer_sums(rows: Rows) -> Floats:
    assert rows.groups is not None
    sizes, positives = (np.bincount(rows.groups.codes, values) for values in (None, rows.labels))
    positives, sizes = positives[sizes > 1], sizes[sizes > 1]
    classes = np.array([sizes - positives, positives])
    peers = np.array([positives, positives - 1]) / (sizes - 1)
    return np.array([classes.sum(axis=1), (classes * peers).sum(axis=1)], np.float64)


def _rate_as_score(table: Table, key: Field) -> Table:
    """A group's odds are 0 if it holds one class, and then the row's own label is its rate."""
    odds, labels = table[popularity_field(key)], table[LABEL]
    rates = np.where(odds > 0, odds / (1 + odds), np.where(labels == UNLABELLED, np.nan, labels))
    return table.with_columns({SCORE: rates})


def _training_sums(table: Table) -> Floats:
    rows = table.usable() & ~np.isnan(table[TRAINING_RATE])
    return _by_class(table[LABEL][rows], table[TRAINING_RATE][rows])
