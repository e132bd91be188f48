"""Validation rows that are also training rows."""

import numpy as np

from diagnose.datatypes.table import (
    LABEL,
    TRAINING,
    Field,
    Table,
)
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.rows import Overlap
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.joins import IN_TRAINING
from diagnose.measure.segments import segment_aucs


def _count_overlap(table: Table) -> int:
    return int(np.count_nonzero(table[IN_TRAINING] & table.usable(labelled=False)))


def measure_overlap(context: Context) -> Overlap | Missing:
    if TRAINING not in context.table_counts:
        return Missing(Reason.NO_TRAINING_ROWS)
    keys, row_counts = context.joins.overlap_keys, context.row_counts
    if not keys:
        return Missing(Reason.NO_SHARED_FEATURES)
    rows = context.scan(_count_overlap)
    chance = 0.0
    auc: float | Missing = Missing(Reason.NO_LABELS)
    if rows:
        chance = _chance_overlap(context, keys)
    if context.auc:
        clean = segment_aucs(context, Above(IN_TRAINING), [0])[0] if rows else context.auc
        auc = TOO_FEW if clean.value is None else clean.value
    return Overlap(rows, rows / row_counts.scored, chance, len(keys), auc)


def _chance_overlap(context: Context, keys: tuple[Field, ...]) -> float:
    """Rows that equal each other by chance would equal training rows about as often.

    A repeated row keeps its label, and a chance twin often does not; that tells the two apart.
    """
    row_counts, features = context.row_counts, [key for key in keys if key != LABEL]
    rows, distinct = context.count_distinct([LABEL, *features])
    twins = float(rows - distinct)
    if twins and row_counts.has_both_classes:
        labelled, unlabelled = (
            context.count_distinct(key_list)[1] for key_list in ([*features, LABEL], features)
        )
        across_labels = labelled - unlabelled
        disagreeing = 2 * row_counts.positives * row_counts.negatives / row_counts.labelled**2
        twins = min(twins, 2 * across_labels / disagreeing) if distinct > rows / 2 else twins
    return min(1.0, 2 * twins / rows * max(context.table_counts[TRAINING].read / rows, 1))
