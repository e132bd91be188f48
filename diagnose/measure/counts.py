"""Count a table's rows by what can be done with them."""

from dataclasses import dataclass, field

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import (
    LABEL,
    NO_TIME,
    SCORE,
    TIME,
    UNLABELLED,
    WEIGHT,
    Table,
    fields_of,
)
from diagnose.stats.arrays import WEIGHT_RANGE, Bools, dot
from diagnose.stats.ids import blanks_of
from diagnose.stats.sums import HIGHEST


@dataclass(frozen=True)
class RowCounts:
    read: int
    nan_scores: int
    nan_positives: int
    nan_negatives: int
    zero_weight: int
    scored: int  # with a score and a positive weight
    labelled: int  # of those
    positives: int
    blank_group: int
    weight: float  # of the scored rows
    squared_weight: float
    positive_weight: float
    negative_weight: float
    any_label: bool = field(metadata=HIGHEST)
    last_time: int = field(metadata=HIGHEST)

    @property
    def negatives(self) -> int:
        return self.labelled - self.positives

    @property
    def rarer(self) -> int:
        return min(self.positives, self.negatives)

    @property
    def has_both_classes(self) -> bool:
        return self.rarer > 0

    @property
    def positive_rate(self) -> float:
        return self.positive_weight / (self.positive_weight + self.negative_weight)

    @property
    def effective_rows(self) -> float:
        """Kish's: the number of equally weighted rows that would be as precise."""
        return self.weight**2 / self.squared_weight


def count_rows(table: Table) -> RowCounts:
    scored = table.usable(labelled=False)
    known = table[LABEL] != UNLABELLED
    scored_rows = int(np.count_nonzero(scored))
    weights = table[WEIGHT][scored] if WEIGHT in table else None
    groups = [table[group] for group in fields_of(table, "group")]
    positives = scored & (table[LABEL] == 1)

    nan_labels = table[LABEL][np.isnan(table[SCORE]) if SCORE in table else slice(0)]

    def weight_of(rows: Bools) -> float:
        return float(np.count_nonzero(rows) if weights is None else table[WEIGHT].compress(rows).sum())

    return RowCounts(
        read=table.rows,
        nan_scores=len(nan_labels),
        nan_positives=int(np.count_nonzero(nan_labels == 1)),
        nan_negatives=int(np.count_nonzero(nan_labels == 0)),
        zero_weight=int(np.count_nonzero(table[WEIGHT] == 0)) if WEIGHT in table else 0,
        scored=scored_rows,
        labelled=int(np.count_nonzero(scored & known)),
        positives=int(np.count_nonzero(positives)),
        blank_group=int(np.count_nonzero(scored[blanks_of(groups[0])])) if groups else 0,
        weight=weight_of(scored),
        squared_weight=float(scored_rows) if weights is None else dot(weights, weights),
        positive_weight=weight_of(positives),
        negative_weight=weight_of(scored & (table[LABEL] == 0)),
        any_label=bool(known.any()),
        last_time=int(table[TIME].max(initial=NO_TIME)) if TIME in table else int(NO_TIME),
    )


def require_scores(row_counts: RowCounts, name: str) -> None:
    if not row_counts.read:
        raise InputError(f"{name}: the table has no rows. Save one row for each validation example.")
    if row_counts.nan_scores == row_counts.read:
        raise InputError(
            f"{name}: no usable score: all {row_counts.read:,} are NaN or blank. "
            "Check whether training diverged, or name another column with --score."
        )
    if not row_counts.scored:
        raise InputError(
            f"{name}: every row with a score has weight 0. "
            "Mend the weights, or name another column with --weight."
        )
    if not WEIGHT_RANGE[0] < row_counts.weight / row_counts.scored < WEIGHT_RANGE[1]:
        raise InputError(
            f"{name}: the mean weight must lie from {WEIGHT_RANGE[0]:g} to {WEIGHT_RANGE[1]:g}. "
            "Rescale the weights."
        )


def require_both_classes(row_counts: RowCounts, name: str) -> None:
    if not row_counts.labelled:
        raise InputError(
            f"{name}: no row has both a label and a score. Name the label column with --label, "
            "or give --baseline to compare the score distributions alone."
        )
    if not row_counts.has_both_classes:
        only = "positive" if row_counts.positives else "negative"
        raise InputError(
            f"{name}: every usable label is {only} ({row_counts.labelled:,} rows), so AUC is undefined. "
            "Save rows of both classes, or check --label and --positive."
        )
