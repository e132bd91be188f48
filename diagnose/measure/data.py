"""The rows themselves: what was left out, what repeats, and how they relate to the training rows."""

import math
from functools import partial

import numpy as np

from diagnose.datatypes.table import (
    LABEL,
    NO_TIME,
    ROW_ID,
    SCORE,
    TIME,
    TRAINING,
    VALIDATION,
    WEIGHT,
    Field,
    Table,
)
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.rows import ClassRatio, ColdStart, Data, RowCount
from diagnose.measure.class_copies import find_class_copies
from diagnose.measure.context import Context, or_missing
from diagnose.measure.joins import seen_field
from diagnose.measure.overlap import measure_overlap
from diagnose.measure.segments import auc_gap, segment_aucs
from diagnose.measure.unscored import place_unscored
from diagnose.stats import uncertainty
from diagnose.stats.uncertainty import Variance

NO_TRAINING_ROWS = Missing(Reason.NO_TRAINING_ROWS)


def measure_data(context: Context) -> Data:
    row_counts = context.row_counts
    table = context.engine.in_file_order(VALIDATION) if row_counts.nan_scores else None
    return Data(
        given=context.given,
        rows_read=row_counts.read,
        rows=row_counts.labelled or row_counts.scored,
        positives=row_counts.positives,
        negatives=row_counts.negatives,
        positive_rate=row_counts.positive_rate if context.auc else Missing(Reason.NO_LABELS),
        weighted=WEIGHT in context.fields(VALIDATION),
        unlabelled=row_counts.scored - row_counts.labelled,
        zero_weight=row_counts.zero_weight,
        blank_group=row_counts.blank_group,
        nan_scores=RowCount(row_counts.nan_scores, row_counts.nan_scores / row_counts.read),
        nan_positives=_of_class(row_counts.nan_positives, row_counts.positives),
        nan_negatives=_of_class(row_counts.nan_negatives, row_counts.negatives),
        first_nan_row=int(np.isnan(table[SCORE]).argmax()) + 1 if table else 0,
        nan_where=place_unscored(context),
        time_column=context.run.column("time") or "",
        class_copies=find_class_copies(context),
        duplicates=_duplicates(context),
        overlap=measure_overlap(context),
        before_training_end=_before_training_end(context),
    )


def _of_class(unscored: int, scored: int) -> RowCount:
    return RowCount(unscored, unscored / max(unscored + scored, 1))


def _duplicates(context: Context) -> RowCount | Missing:
    columns = context.fields(VALIDATION)
    if ROW_ID not in columns:
        return Missing(Reason.NO_ROW_IDS)
    rows, distinct = context.count_distinct([ROW_ID])
    if distinct < rows:
        rows, distinct = context.count_distinct([ROW_ID, LABEL, SCORE])
    return RowCount(rows - distinct, (rows - distinct) / context.row_counts.read)


def _count_before(table: Table, time: int) -> tuple[int, int]:
    timed = table.usable(labelled=False) & (table[TIME] != NO_TIME)
    return int(np.count_nonzero(timed & (table[TIME] < time))), int(np.count_nonzero(timed))


def _before_training_end(context: Context) -> RowCount | Missing:
    if TRAINING not in context.table_counts:
        return NO_TRAINING_ROWS
    end = context.table_counts[TRAINING].last_time
    if NO_TIME in (end, context.row_counts.last_time):
        return Missing(Reason.NO_TRAINING_TIMES)
    before, timed = context.scan(partial(_count_before, time=end))
    return RowCount(before, before / max(timed, 1))


def measure_class_ratio(context: Context) -> ClassRatio | Missing:
    training, validation, config = context.table_counts.get(TRAINING), context.row_counts, context.config
    if training is None:
        return NO_TRAINING_ROWS
    if not training.labelled:
        return Missing(Reason.NO_TRAINING_LABELS)
    # Half a row keeps the odds finite where the training rows hold one class.
    before, now = (
        (table_counts.positive_weight or 0.5) / (table_counts.negative_weight or 0.5)
        for table_counts in (training, validation)
    )
    odds = before / now
    odds = max(odds, 1 / odds)
    counts = [max(count, 0.5) for c in (training, validation) for count in (c.positives, c.negatives)]
    variance = Variance(odds**2 * math.fsum(1 / count for count in counts), clusters=validation.labelled)
    stated = config.negative_keep_rate not in (None, 1) or config.negatives_per_positive is not None
    return ClassRatio(
        training_rate=training.positive_rate,
        validation_rate=validation.positive_rate,
        odds_ratio=uncertainty.ratio(odds, variance),
        sampling_stated=stated or config.negative_sampler not in (None, "none"),
    )


def measure_cold_starts(context: Context) -> tuple[ColdStart, ...] | Missing:
    if TRAINING not in context.table_counts:
        return NO_TRAINING_ROWS
    if not context.joins.seen_keys:
        return Missing(Reason.NO_TRAINING_IDS)

    def measure(key: Field) -> ColdStart:
        splitter = Above(seen_field(key), ids=key)
        unseen = segment_aucs(context, splitter, [0])[0]
        # With every row seen, the main figure serves and a second sort is spared.
        whole = context.auc if not unseen.rows else None
        seen = whole or segment_aucs(context, splitter, [1])[0]
        return ColdStart(
            column=key.name,
            kind="group" if key.role == "group" else "item",
            share=unseen.rows / context.row_counts.labelled,
            unseen_auc=or_missing(unseen.estimate()),
            seen_auc=or_missing(seen.estimate()),
            gap=or_missing(auc_gap(unseen, seen)),
        )

    def doubt(start: ColdStart) -> float:
        return start.gap.high if start.gap and start.gap.high is not None else math.inf

    return tuple(sorted(context.engine.parallel_map(measure, context.joins.seen_keys), key=doubt))
