"""Find the label that a task is conditional on, as a conversion is on a click."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from diagnose.datatypes.errors import InputError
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
# A joint score holds the other label's chance as a factor, so its log rises with that label about as
# much as the other model's does. With no such model, it must rise by this many standard deviations.
LEAST_FACTOR, LEAST_RISE = 0.5, 0.1
# Nor does it exceed that chance, apart from the noise between two models.
SELDOM, OFTEN = 0.02, 0.1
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


@dataclass(frozen=True)
class JointSums:
    """Shows whether a score is a pCTCVR, or a pCVR that is low enough to have the mean of one."""

    by_other: Floats  # for each value of the other label: rows, log score, its square, log of the other model
    exceeding: int  # rows whose score is over the other model's
    given: (
        Floats  # on the other label's rows: positives, their log of the other model, score, and their ratio
    )

    @classmethod
    def of(cls, table: Table, other: Field, logits: bool) -> "JointSums":
        model, rows = Field.of("other_score", other.name), table.usable()
        rows = rows & ~np.isnan(table[model]) if model in table else rows
        scores, inside, positive = (
            table[SCORE][rows].astype(np.float64),
            table[other][rows] == 1,
            table[LABEL][rows] == 1,
        )
        scores = (sigmoid(scores) if logits else scores).clip(1e-9, 1)
        chances = (
            table[model][rows].astype(np.float64).clip(1e-9, 1) if model in table else np.ones(len(scores))
        )
        logs = np.array([np.ones(len(scores)), np.log(scores), np.log(scores) ** 2, np.log(chances)])
        given = [
            positive.sum(),
            logs[3, positive].sum(),
            scores[inside].sum(),
            (scores / chances)[inside].sum(),
        ]
        return cls(
            np.array([logs @ ~inside, logs @ inside]),
            int(np.count_nonzero(scores > chances)),
            np.array(given),
        )

    def is_joint(self, has_model: bool, miss: float) -> bool | None:
        """Give None where the evidence disagrees. `miss` is that of the mean on all rows."""
        means, (rows, logs, squares, _) = self.by_other / self.by_other[:, :1], self.by_other.sum(axis=0)
        _, rise, _, model_rise = means[1] - means[0]
        if not has_model:
            spread = math.sqrt(max(squares / rows - (logs / rows) ** 2, 0))
            return True if rise > LEAST_RISE * spread else None
        positives, log_chances, scores, ratios = self.given
        # Among those rows, the positives follow either the score or its ratio to the other model.
        is_better_alone = log_chances + positives * math.log(ratios / scores) > 0
        has_factor = rise > LEAST_FACTOR * model_rise
        if is_better_alone and (not has_factor or self.exceeding > OFTEN * rows):
            return False
        is_below = self.exceeding <= SELDOM * rows
        fits = has_factor and miss < math.log(FITS)
        return True if sum((not is_better_alone, is_below, fits)) >= 2 else None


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
        if misses[best] < whole.miss(logits):
            return best
        if _was_validated_on_all_rows(backend, run, table):
            return None
        sums = backend.scan(partial(JointSums.of, other=best, logits=logits), table)
        if (
            is_joint := sums.is_joint(Field.of("other_score", best.name) in table.fields, whole.miss(logits))
        ) is None:
            raise InputError(
                f"{table.name}: {run.column('score')!r} could be the chance of {run.column('label')!r} given "
                f"{best.name!r}, predicted too low, or its chance on every row. "
                f"Add --label {run.column('label')} with --given {best.name} or --given none, "
                "or state `given` under [tasks] in diagnose.toml."
            )
        return None if is_joint else best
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
