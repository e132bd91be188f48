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
from diagnose.engine.views import Periods
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Decision, DecisionChange, PeriodRate, Swap
from diagnose.measure.context import LARGEST_SCORE, Context, ScoreScale
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.periods import Calendar, Tally, calendar_of, pairs_periods, tally
from diagnose.measure.timeline import blank_columns
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Bools, share
from diagnose.stats.sorted_classes import Order
from diagnose.stats.uncertainty import Variance

QUIET_SHARE = 0.4  # of the rows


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

    def saved(self, scale: ScoreScale) -> float:
        threshold = float(np.clip(self.ranked, -LARGEST_SCORE, LARGEST_SCORE))
        return (-threshold if scale.negated else threshold) + 0.0


def own_cutoff(threshold: float | None, scale: ScoreScale) -> Cutoff | None:
    if threshold is None:
        return None
    return Cutoff(SCORE, -threshold if scale.negated else threshold, inclusive=scale.negated)


def cutoff_for(order: Order, scale: ScoreScale, pass_rate: float) -> Cutoff:
    """Take the first score that must not pass; where lower is positive, the last one that must."""
    level = pass_rate if scale.negated else min(pass_rate + 1e-10, 1)
    ranked = float(np.clip(order.quantiles([level])[0], scale.lowest, scale.highest))
    return Cutoff(SCORE, ranked, inclusive=scale.negated)


@dataclass(frozen=True)
class Outcomes:
    rows: int
    weight: float
    labelled: int
    labelled_weight: float
    positive_weight: float

    @classmethod
    def of(cls, table: Table, chosen: Bools) -> "Outcomes":
        chosen = chosen & table.usable(labelled=False)
        parts = (chosen, chosen & (table[LABEL] != UNLABELLED), chosen & (table[LABEL] == 1))
        rows = [int(np.count_nonzero(part)) for part in parts]
        weights = [float(table[WEIGHT][part].sum()) for part in parts] if WEIGHT in table else rows
        return cls(rows[0], float(weights[0]), rows[1], float(weights[1]), float(weights[2]))

    def swap(self, all_weight: float) -> Swap:
        return Swap(self.rows, self.weight / all_weight, self.bad_rate, self.labelled)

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
    threshold, scale = context.options.threshold, context.baseline_scale
    if threshold is None or (cutoff := own_cutoff(threshold, context.scale)) is None:
        return Missing(Reason.NO_THRESHOLD)
    now = context.scan(partial(_decide, cutoff=cutoff))
    old_cutoff = _baseline_cutoff(context, scale, cutoff) if scale else None
    change: DecisionChange | Missing = Missing(Reason.RAW_SCORES if scale else Reason.NO_BASELINE)
    if scale and old_cutoff:
        change = _change(context, scale, cutoff, old_cutoff, now)
    decision = Decision(
        threshold,
        now.pass_rate,
        now.passed.bad_rate,
        now.rejected.bad_rate,
        change,
        now.passed.labelled,
        now.rejected.labelled,
        columns=tuple(filter(None, [context.run.column("score")])),
    )
    calendar = calendar_of(context)
    return _by_period(decision, context, calendar, cutoff, old_cutoff) if calendar else decision


def _baseline_cutoff(context: Context, scale: ScoreScale, cutoff: Cutoff) -> Cutoff | None:
    """Each model keeps its own cut-off. With none of its own, the baseline takes the run's if it can."""
    if context.baseline and (stated := own_cutoff(context.baseline.options.threshold, scale)):
        return stated
    if context.scale.negated != scale.negated and not (context.scale.link and scale.link):
        return None
    return Cutoff(SCORE, float(scale.convert(np.array([cutoff.ranked]), context.scale)[0]), cutoff.inclusive)


def _change(
    context: Context, scale: ScoreScale, cutoff: Cutoff, baseline_cutoff: Cutoff, now: Decided
) -> DecisionChange:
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
        swaps = [outcomes.swap(paired.weight) for outcomes in moved]
        if join.matched.scored == new.scored == old.scored:  # only the rows that swap can move the rate
            variance = max(sum(shares) - (shares[0] - shares[1]) ** 2, 0) / new.effective_rows
    change = uncertainty.symmetric(now.pass_rate - before.pass_rate, Variance(variance, clusters=new.scored))
    matching = cutoff_for(context.engine.order(context.scored(VALIDATION)), context.scale, before.pass_rate)
    return DecisionChange(
        baseline_cutoff.saved(scale),
        before.pass_rate,
        before.passed.bad_rate,
        change,
        matching.saved(context.scale),
        swaps[0],
        swaps[1],
        before.passed.labelled,
    )


def _passes_by_period(table: Table, periods: Periods, cutoff: Cutoff, paired: Cutoff | None) -> Tally:
    """Band 1 holds the rows that pass only now, band 2 those that passed only before, and band 3 both."""
    bands = cutoff.passes(table).astype(np.uint8) + (paired.passes(table) * np.uint8(2) if paired else 0)
    return tally(table, periods, bands, 4, paired.column if paired else SCORE)


def _by_period(
    decision: Decision, context: Context, calendar: Calendar, cutoff: Cutoff, old: Cutoff | None
) -> Decision:
    paired = replace(old, column=BASELINE_SCORE) if old and pairs_periods(context) else None
    counted = context.scan(
        partial(_passes_by_period, periods=calendar.splitter, cutoff=cutoff, paired=paired)
    )
    weights, rows = counted.weights.sum(axis=1), counted.effective_rows
    _, only_now, only_before, both = (share(band, weights) for band in counted.weights.T)
    rates = only_now + both
    before = (
        only_before + both
        if paired
        else np.full(len(rates), decision.change.baseline_pass_rate if decision.change else 0.0)
    )
    changes = rates - before
    # The usual period is a quiet one, even where most are broken.
    by_size = np.abs(changes).argsort(kind="stable")
    reached = weights[by_size].cumsum() / weights.sum()
    quiet = by_size[: int(reached.searchsorted(QUIET_SHARE)) + 1]
    usual, moved = (
        float(np.average(part[quiet], weights=weights[quiet])) for part in (changes, only_now + only_before)
    )
    spread = (
        np.maximum(only_now + only_before, moved)
        if paired
        else np.maximum(rates * (1 - rates), moved * (1 - moved))
    )
    variances = spread * (1 / np.maximum(rows, 1) + 1 / max(float(rows[quiet].sum()), 1))
    alpha = uncertainty.ALPHA / calendar.tests
    lacking = decision.change if isinstance(decision.change, Missing) else None
    periods = [
        PeriodRate(
            calendar.name(i),
            float(rates[i]),
            float(before[i]) if lacking is None else lacking,
            uncertainty.symmetric(
                float(changes[i]) - usual, Variance(float(variances[i]), clusters=int(rows[i])), alpha
            )
            if lacking is None
            else lacking,
            blank_columns(context, calendar, i),
            calendar.where(i),
        )
        for i in range(len(rates))
    ]
    odd = [periods[i] for i in by_size[::-1] if (gap := periods[i].gap) and (gap.clearness or 0) > 1]
    return replace(decision, periods=tuple(periods), odd=tuple(odd))
