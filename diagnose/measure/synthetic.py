"""Rows that an oversampler such as SMOTE made up, by drawing points between real ones."""

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import InterpolatedColumn, Synthetic
from diagnose.measure.bins import numbers_of
from diagnose.measure.context import Context, or_missing
from diagnose.stats.arrays import Bools, Floats
from diagnose.stats.auc import auc_sums
from diagnose.stats.ids import Groups, encode
from diagnose.stats.rows import Rows
from diagnose.support import arrow

FEWEST_REAL_ROWS = 100
FEWEST_MADE_ROWS = 10
SMALLEST_SHARE = 0.01
# Made rows must be this many times commoner than values that the other class has merely not shown yet.
TIMES_UNSEEN = 10
FEW_VALUES = 100
CENTS = 100
OFF_THE_GRID = 0.02  # of a step


def measure_synthetic(context: Context) -> tuple[Synthetic, ...] | Missing:
    """List each class that holds such rows."""
    if not (keys := context.fields_of("feature", "slice")):
        return Missing(Reason.NO_FEATURES)
    sample = context.sample()
    labels = sample.table[LABEL]
    found: tuple[dict[str, Bools], dict[str, Bools]] = ({}, {})
    for key in keys:
        if arrow.is_number(sample.table[key].type):
            numbers = numbers_of(sample.table[key])
            classes = [numbers[labels == label] for label in (0, 1)]
            for label in (0, 1):
                if (made := _between_real_values(classes[label], classes[1 - label])) is not None:
                    found[label][key.name] = made
    return tuple(_summary(context, label, columns) for label, columns in enumerate(found) if columns)


def _between_real_values(values: Floats, real: Floats) -> Bools | None:
    """Mark the values that fall between those of the other class, if that is discrete and they are many."""
    real = real[~np.isnan(real)]
    if len(real) < FEWEST_REAL_ROWS:
        return None
    levels, counts = np.unique(real, return_counts=True)
    between = (values > levels[0]) & (values < levels[-1])
    if (levels % 1 == 0).all():
        made, unseen = between & (values % 1 != 0), 1 / len(real)
    else:
        # Good and Turing: values seen once tell how likely a new one is.
        unseen = (np.count_nonzero(counts == 1) + 1) / len(real)
        if unseen * TIMES_UNSEEN > 1 or len(levels) < 2:
            return None
        # Whole numbers that were scaled lie on a grid, and a real value may fill one of its gaps.
        steps = (values - levels[0]) / np.diff(levels).min()
        made = between & ~np.isin(values, levels) & (np.abs(steps - np.rint(steps)) > OFF_THE_GRID)
    odd = values[made]
    if len(odd) < max(FEWEST_MADE_ROWS, max(SMALLEST_SHARE, TIMES_UNSEEN * unseen) * len(values)):
        return None
    # A mean that fills blanks is one value, and an amount that only one outcome leaves unround has cents.
    is_imputed = len(np.unique(odd)) < min(len(odd) / 2, 5 * FEWEST_MADE_ROWS)
    is_money = np.allclose(odd * CENTS, np.rint(odd * CENTS), rtol=1e-7, atol=1e-4)
    is_amount = len(levels) > FEW_VALUES or levels[-1] - levels[0] > FEW_VALUES
    return None if is_imputed or (is_money and is_amount) else made


def _summary(context: Context, label: int, columns: dict[str, Bools]) -> Synthetic:
    sample, made = context.sample(), np.any(list(columns.values()), axis=0)
    table, group = sample.table, context.view.group
    kept = table[LABEL] == 1 - label
    kept[table[LABEL] == label] = ~made
    groups = Groups.of(encode(table[group])) if group else None
    real = Rows(table[LABEL] == 1, table[SCORE], sample.weights, groups).take(np.flatnonzero(kept))
    shares = [InterpolatedColumn(name, float(rows.mean())) for name, rows in columns.items()]
    return Synthetic(
        of_positives=label == 1,
        columns=tuple(sorted(shares, key=lambda column: -column.share)),
        share=float(made.mean()),
        auc_without=or_missing(auc_sums(real).estimate()),
        rate_without=float(np.average(real.labels, weights=real.weights)),
    )
