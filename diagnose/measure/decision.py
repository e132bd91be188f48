"""Who passes at a threshold, and how that differs from the baseline."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from diagnose.datatypes.table import (
    BASELINE,
    LABEL,
    SCORE,
    UNLABELLED,
    VALIDATION,
    WEIGHT,
    Field,
    Table,
)
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Decision, DecisionChange, Swap
from diagnose.measure.context import LARGEST_SCORE, Context, ScoreScale
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Bools
from diagnose.stats.uncertainty import Variance


@dataclass(frozen=True)
class Cutoff:
    column: Field
    ranked: float  # the threshold on the scale that the engine ranks by
    inclusive: bool

    def passes(self, table: Table) -> Bools:
        """NumPy casts the threshold to the scores' type, so a score saved as 0.7 equals 0.7."""
        with np.errstate(over="ignore"):
            scores = table[self.column]
            return np.asarray(scores <= self.ranked if self.inclusive else scores < self.ranked)


@dataclass(frozen=True)
class Outcomes:
    rows: int
    weight: float
    labelled_weight: float
    positive_weight: float

    @classmethod
    def of(cls, table: Table, chosen: Bools) -> "Outcomes":
        chosen = chosen & table.usable(labelled=False)
        parts = (chosen, chosen & (table[LABEL] != UNLABELLED), chosen & (table[LABEL] == 1))
        weights = (table[WEIGHT][part].sum() if WEIGHT in table else np.count_nonzero(part) for part in parts)
        return cls(int(np.count_nonzero(chosen)), *map(float, weights))

    @property
    def bad_rate(self) -> float | Missing:
        if self.labelled_weight:
            return self.positive_weight / self.labelled_weight
        return Missing(Reason.NO_LABELS if self.rows else Reason.TOO_FEW_ROWS)


@dataclass(frozen=True)
class Decided:
    passed: Outcomes
    rejected: Outcomes

    @property
    def pass_rate(self) -> float:
        return self.passed.weight / (self.passed.weight + self.rejected.weight)


def _decide(table: Table, cutoff: Cutoff) -> Decided:
    passes, scored = cutoff.passes(table), ~np.isnan(table[cutoff.column])
    return Decided(Outcomes.of(table, passes), Outcomes.of(table, scored & ~passes))


def _swaps(table: Table, current: Cutoff, baseline: Cutoff) -> tuple[Outcomes, Outcomes, Outcomes]:
    """Count the rows swapped in, the rows swapped out, and all paired rows."""
    paired, now, before = ~np.isnan(table[baseline.column]), current.passes(table), baseline.passes(table)
    return (
        Outcomes.of(table, paired & now & ~before),
        Outcomes.of(table, before & ~now),
        Outcomes.of(table, paired),
    )


def measure_decision(context: Context) -> Decision | Missing:
    threshold, negated = context.options.threshold, context.scale.negated
    if threshold is None:
        return Missing(Reason.NO_THRESHOLD)
    cutoff = Cutoff(SCORE, -threshold if negated else threshold, inclusive=negated)
    now = context.scan(partial(_decide, cutoff=cutoff))
    change = (
        _change(context, context.baseline_scale, cutoff, now)
        if context.baseline_scale
        else Missing(Reason.NO_BASELINE)
    )
    return Decision(threshold, now.pass_rate, now.passed.bad_rate, now.rejected.bad_rate, change)


def _baseline_cutoff(context: Context, scale: ScoreScale, cutoff: Cutoff) -> Cutoff | None:
    """Each model keeps its own cut-off. With none of its own, the baseline takes the run's if it can."""
    stated = context.baseline.options.threshold if context.baseline else None
    if stated is not None:
        return Cutoff(SCORE, -stated if scale.negated else stated, inclusive=scale.negated)
    if context.scale.negated != scale.negated and not (context.scale.link and scale.link):
        return None
    return Cutoff(SCORE, float(scale.convert(np.array([cutoff.ranked]), context.scale)[0]), cutoff.inclusive)


def _change(context: Context, scale: ScoreScale, cutoff: Cutoff, now: Decided) -> DecisionChange | Missing:
    if (baseline_cutoff := _baseline_cutoff(context, scale, cutoff)) is None:
        return Missing(Reason.RAW_SCORES)
    paired_cutoff, join = replace(baseline_cutoff, column=BASELINE_SCORE), context.joins.baseline
    if join and context.weighted_apart:
        before = context.scan(partial(_decide, cutoff=paired_cutoff))
    else:
        before = context.scan(partial(_decide, cutoff=baseline_cutoff), BASELINE)
    new, old = context.row_counts, context.table_counts[BASELINE]
    variance = sum(
        decided.pass_rate * (1 - decided.pass_rate) / c.effective_rows
        for decided, c in ((now, new), (before, old))
    )
    swaps: list[Swap | Missing] = [Missing(Reason.UNPAIRED)] * 2
    if join:
        *moved, paired = context.scan(partial(_swaps, current=cutoff, baseline=paired_cutoff))
        shares = [outcomes.weight / paired.weight for outcomes in moved]
        swaps = [
            Swap(outcomes.rows, share, outcomes.bad_rate)
            for outcomes, share in zip(moved, shares, strict=True)
        ]
        if join.matched.scored == new.scored == old.scored:  # only the rows that swap can move the rate
            variance = max(sum(shares) - (shares[0] - shares[1]) ** 2, 0) / new.effective_rows
    change = uncertainty.symmetric(now.pass_rate - before.pass_rate, Variance(variance, clusters=new.scored))
    threshold = float(np.clip(baseline_cutoff.ranked, -LARGEST_SCORE, LARGEST_SCORE))
    return DecisionChange(
        (-threshold if scale.negated else threshold) + 0.0,
        before.pass_rate,
        before.passed.bad_rate,
        change,
        _threshold_for(context, before.pass_rate),
        *swaps,
    )


def _threshold_for(context: Context, pass_rate: float) -> float:
    """The first score that must not pass; where lower is positive, the last one that must."""
    level = pass_rate if context.scale.negated else min(pass_rate + 1e-10, 1)
    return context.scale.saved(context.engine.order(context.scored(VALIDATION)).quantiles([level])[0])
