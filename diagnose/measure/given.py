"""Find the label that a task is conditional on, as a conversion is on a click."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from diagnose.datatypes.run import Run
from diagnose.datatypes.table import GIVEN, LABEL, SCORE, VALIDATION, WEIGHT, Field, Held, Table, fields_of
from diagnose.engine.base import Backend
from diagnose.engine.views import View
from diagnose.measure.logged import logged_aucs
from diagnose.stats.arrays import Bools, Floats
from diagnose.stats.auc import auc_sums
from diagnose.stats.losses import sigmoid

# All positives must be less likely than this to lie in the other label's rows by chance.
CHANCE = 1e-4
# Unless its name says that it is conditional, the score's mean must be within this factor of the
# rate on those rows, and not of the rate on all rows.
FITS = 1.5
SAME_AUC = 6e-4  # a log may round to three places


@dataclass(frozen=True)
class Totals:
    rows: int
    positives: int
    outside_unit_range: int
    weights: Floats  # of the positives, and of the scores as they are and as logits

    @classmethod
    def of(cls, table: Table, rows: Bools) -> "Totals":
        labels, scores = table[LABEL][rows], table[SCORE][rows].astype(np.float64)
        weights = table[WEIGHT][rows] if WEIGHT in table else 1.0
        sums = np.array([np.sum(weights * values) for values in (labels, scores.clip(0, 1), sigmoid(scores))])
        return cls(len(labels), int(labels.sum()), int(np.count_nonzero((scores < 0) | (scores > 1))), sums)

    def miss(self, logits: bool) -> float:
        """Give the size of the log of predicted over observed."""
        return abs(math.log(max(self.weights[1 + logits], 1e-300) / self.weights[0]))


def _totals(table: Table, others: list[Field]) -> list[Totals]:
    usable = table.usable()
    return [Totals.of(table, rows) for rows in (usable, *(usable & (table[other] == 1) for other in others))]


def find_given(backend: Backend[Held], run: Run[Held], table: Held) -> Field | None:
    """Take a label that every positive has, if the scores' mean fits its rows better than all rows."""
    if GIVEN in table.fields:
        return GIVEN
    if not (others := fields_of(table, "other_label")) or run.options.lower_is_positive:
        return None
    whole, *parts = backend.scan(partial(_totals, others=others), table)
    logits = run.scores_are_logits or whole.outside_unit_range > 0
    misses = {
        other: part.miss(logits)
        for other, part in zip(others, parts, strict=True)
        if 0 < whole.positives == part.positives < part.rows
        and (part.rows / whole.rows) ** part.positives < CHANCE
    }
    if (best := min(misses, key=misses.__getitem__, default=None)) is None:
        return None
    if run.score_is_conditional:
        return best if misses[best] < whole.miss(logits) else None
    fits_those_rows_alone = misses[best] < math.log(FITS) <= whole.miss(logits)
    return best if fits_those_rows_alone and not _was_validated_on_all_rows(backend, run, table) else None


def _was_validated_on_all_rows(backend: Backend[Held], run: Run[Held], table: Held) -> bool:
    """A head that predicts too much fits the other label's rows by accident. The logged AUC tells."""
    curves = [values for values in map(logged_aucs, run.logs) if len(values)]
    if not curves:
        return False
    auc = backend.engine({VALIDATION: table}).sum(auc_sums, View()).value
    return auc is not None and any(
        abs(logged - auc) <= SAME_AUC for values in curves for logged in (values[-1], values.max())
    )


def is_given(table: Table, given: Field) -> Bools:
    return np.asarray(table[given] == 1)
