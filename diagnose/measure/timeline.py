"""AUC, the score distribution and blanks over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import BASELINE, NO_TIME, SCORE, TIME, VALIDATION, Field, Table
from diagnose.engine.views import hours_of
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Blanks, Period, Timeline
from diagnose.measure.bins import blanks_in
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.periods import Calendar, calendar_of, floor
from diagnose.measure.segments import gap_value, gaps_to_the_rest
from diagnose.stats.arrays import Floats, share
from diagnose.stats.auc import AucSums, auc_sums
from diagnose.stats.gauc import GroupMean, gauc_sums
from diagnose.stats.rows import Rows
from diagnose.stats.sums import SumsByKey

LEVELS = (0.1, 0.5, 0.9)
MOST_BLANK_COLUMNS = 3
# A column has turned blank in a period where this much more of it is blank than is usual.
TURNED_BLANK = 0.2


@dataclass(frozen=True)
class PeriodSums:
    auc: AucSums
    gauc: GroupMean | None


def _period_sums(rows: Rows, weighting: str) -> PeriodSums:
    return PeriodSums(auc_sums(rows), gauc_sums(rows, weighting) if rows.groups else None)


def measure_timeline(context: Context) -> Timeline | Missing:
    if isinstance(calendar := calendar_of(context), Missing):
        return calendar
    splitter, late, codes = calendar.splitter, calendar.late, range(len(calendar.starts))
    scored = replace(context.scored(VALIDATION), group=None)
    levels = context.engine.quantiles_by(LEVELS, splitter, scored)
    rows, unlabelled = (part.sum(axis=1) for part in (calendar.counts.rows, calendar.counts.unlabelled))
    sums: Sequence[PeriodSums | None] = [None] * len(codes)
    gaps: Sequence[Estimate | Missing] = [TOO_FEW] * len(codes)
    costs = [0.0] * len(codes)
    if context.auc:
        sums_of = partial(_period_sums, weighting=context.weighting)
        sums = measured = context.engine.sum_by(sums_of, splitter, context.view)
        aucs = [period_sums.auc for period_sums in measured]
        gaps = gaps_to_the_rest(aucs, calendar.tests, apart=[code for code in codes if late[code]])
        # To first order, pooled AUC loses a period's gap times its share of the rows.
        costs = [max(-gap_value(gaps[i]), 0.0) * aucs[i].weight / context.auc.weight for i in codes]
    periods = [
        replace(
            _period(context, sums[i], levels[i]),
            start=calendar.name(i),
            rows=int(rows[i]),
            unlabelled_share=float(unlabelled[i] / rows[i]),
            late=late[i],
            gap=gaps[i],
            where=calendar.where(i),
            columns=blank_columns(context, calendar, i),
            cost=costs[i],
        )
        for i in codes
    ]
    weakest = sorted((period for period in periods if period.gap), key=lambda period: gap_value(period.gap))
    settled, waiting = (
        tuple(period for period in weakest if period.late == is_late) for is_late in (False, True)
    )
    blanks = _blanks(context, calendar)[:MOST_BLANK_COLUMNS]
    return Timeline(calendar.unit, tuple(periods), settled, waiting, sum(late), blanks, calendar.earlier)


def _period(context: Context, sums: PeriodSums | None, levels: Floats) -> Period:
    """The figures of one period; the caller fills in its place among the others."""
    low, middle, high = sorted(context.scale.saved(level) for level in levels)
    unknown = Missing(Reason.NO_LABELS)
    period = Period("", 0, 0.0, unknown, False, unknown, unknown, TOO_FEW, low, middle, high)
    if sums is None or not sums.auc.rows:
        return period
    gauc = (
        or_missing(sums.gauc.estimate(), Reason.NO_MIXED_GROUPS) if sums.gauc else Missing(Reason.NO_GROUPS)
    )
    rate = sums.auc.positive_weight / sums.auc.weight
    return replace(period, positive_rate=rate, auc=or_missing(sums.auc.estimate()), gauc=gauc)


def _count_blanks(table: Table, columns: Sequence[Field]) -> list[int]:
    return [int(np.isnan(table[c]).sum()) if c == SCORE else table[c].null_count for c in columns]


def _blanks_by_hour(table: Table, columns: Sequence[Field]) -> SumsByKey:
    timed = table[TIME] != NO_TIME
    blanks = ((np.isnan(table[c]) if c == SCORE else blanks_in(table[c]))[timed] for c in columns)
    return SumsByKey.of(hours_of(table)[timed], None, *blanks)


def _blanks(context: Context, calendar: Calendar) -> tuple[Blanks, ...]:
    """List the columns that have blanks, the score among them, with the most unsteady first."""

    def measure() -> tuple[Blanks, ...]:
        scan, table = context.backend.scan, context.tables[VALIDATION]
        columns = [SCORE, *context.fields_of("slice", "feature")]
        counts = scan(partial(_count_blanks, columns=columns), table)
        if not (columns := [column for column, count in zip(columns, counts, strict=True) if count]):
            return ()
        by_hour = scan(partial(_blanks_by_hour, columns=columns), table)
        by_period = SumsByKey.of(floor(by_hour.keys, calendar.unit), *by_hour.sums)
        rows, *blanks = by_period.sums[:, by_period.keys.searchsorted(calendar.starts)]
        before: dict[Field, float] = {}
        if shared := [column for column in columns if column in context.fields(BASELINE)]:
            old = context.tables[BASELINE]
            counts = scan(partial(_count_blanks, columns=shared), old)
            before = {column: count / old.rows for column, count in zip(shared, counts, strict=True)}
        found = [
            Blanks(
                column.name or context.run.column("score") or "score",
                tuple(share(blank, rows).tolist()),
                before.get(column, Missing(Reason.NO_BASELINE)),
            )
            for column, blank in zip(columns, blanks, strict=True)
        ]
        return tuple(
            sorted(found, key=lambda one: -float(np.maximum(np.array(one.shares) - _usual(one), 0) @ rows))
        )

    return context.shared("blanks by period", measure)


def _usual(blanks: Blanks) -> float:
    """The baseline shows what is usual. Without it, the fuller periods do."""
    known = blanks.baseline_share
    return float(np.quantile(blanks.shares, 0.25, method="lower")) if isinstance(known, Missing) else known


def blank_columns(context: Context, calendar: Calendar, period: int) -> tuple[str, ...]:
    """Name the columns that turned blank in a period, the most changed first."""

    def rises() -> list[tuple[str, Floats]]:
        return [(one.column, np.array(one.shares) - _usual(one)) for one in _blanks(context, calendar)]

    found = sorted((-rise[period], column) for column, rise in context.shared("rises in blanks", rises))
    return tuple(column for fall, column in found if -fall >= TURNED_BLANK)[:MOST_BLANK_COLUMNS]
