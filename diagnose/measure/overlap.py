"""Validation rows that are also training rows."""

import numpy as np

from diagnose.datatypes.table import (
    LABEL,
    TRAINING,
    UNLABELLED,
    VALIDATION,
    Field,
    Table,
)
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.rows import Overlap
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.joins import IN_TRAINING
from diagnose.measure.segments import segment_aucs
from diagnose.stats.arrays import Ints

NEGLIGIBLE = 0.001  # a smaller overlap is not worth a pass over every training column
# Up to two rows have a twin for each row that repeats another, and a later day repeats a little more.
TWIN_ALLOWANCE = 2.5
# The same user and item keep their label more often than two unrelated rows do.
LABEL_ALLOWANCE = 4


def _count_overlap(table: Table) -> int:
    return int(np.count_nonzero(table[IN_TRAINING] & table.usable(labelled=False)))


def measure_overlap(context: Context) -> Overlap | Missing:
    if TRAINING not in context.table_counts:
        return Missing(Reason.NO_TRAINING_ROWS)
    keys, row_counts = context.joins.overlap_keys, context.row_counts
    if not keys:
        return Missing(Reason.NO_SHARED_FEATURES)
    rows = context.scan(_count_overlap)
    share = rows / row_counts.scored
    chance = min(_chance_share(context, keys, share), share) if rows else 0.0
    auc: float | Missing = Missing(Reason.NO_LABELS)
    if context.auc:
        clean = segment_aucs(context, Above(IN_TRAINING), [0])[0] if rows else context.auc
        auc = TOO_FEW if clean.value is None else clean.value
    return Overlap(rows, share, chance, len(keys), auc)


def _chance_share(context: Context, keys: tuple[Field, ...], share: float) -> float:
    """Bound the share of rows that could equal a training row with no leak.

    Chance needs two things: training rows that also equal each other, and twins with the other label.
    Oversampling gives the first and not the second, since a copy keeps its label.
    """
    keys = (LABEL, *(key for key in keys if key != LABEL))  # a row whose first key is blank is not counted
    counts, training = context.row_counts, context.table_counts[TRAINING]
    rows, distinct = context.count_distinct(keys)
    if distinct <= rows / 2:  # so few values that they may well fix the label
        return 1.0
    by_twins = 0.0
    if share > NEGLIGIBLE:
        all_rows, distinct = context.backend.count_distinct(context.tables[TRAINING], keys)
        by_twins = TWIN_ALLOWANCE * (all_rows - distinct) / all_rows
    if not (context.auc and context.auc.value is not None and training.labelled):
        return by_twins
    flipped = context.backend.transform(context.tables[VALIDATION], _with_other_label)
    flipped = context.backend.mark(flipped, context.tables[TRAINING], IN_TRAINING, (*keys[1:], LABEL))
    # How often one class has a twin of the other label tells how often the other class has one of its own.
    contrary = context.backend.scan(_count_by_class, flipped)
    sizes = np.array([counts.negatives, counts.positives])
    predictable = min(max(4 * (1 - context.auc.value), 0.05), 1)
    rates = LABEL_ALLOWANCE * (contrary / predictable + 3) / sizes[::-1]
    by_labels = np.minimum(rates * sizes, context.scan(_count_by_class)).sum() / counts.scored
    # Rows may have no twins in training, where it is one day of a log that lists each pair once a day.
    fewest = ((contrary - 2 * np.sqrt(contrary)) / sizes[::-1] * sizes).sum() / counts.scored
    return float(by_labels if fewest > by_twins else min(by_labels, by_twins))


def _count_by_class(table: Table) -> Ints:
    return np.bincount(table[LABEL][table[IN_TRAINING] & table.usable()], minlength=2)


def _with_other_label(table: Table) -> Table:
    labels = table[LABEL]
    return table.with_columns({LABEL: np.where(labels == UNLABELLED, labels, 1 - labels)})
