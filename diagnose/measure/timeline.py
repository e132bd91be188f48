"""AUC and the score distribution over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Literal

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import (
    LABEL,
    NO_TIME,
    TIME,
    UNLABELLED,
    VALIDATION,
    Table,
)
from diagnose.engine.views import Periods, hours_of
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Period, Timeline
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.segments import gap_value, gaps_to_the_rest
from diagnose.stats.arrays import Floats, Ints
from diagnose.stats.auc import AucSums, auc_sums
from diagnose.stats.gauc import GroupMean, gauc_sums
from diagnose.stats.rows import Rows
from diagnose.stats.sums import SumsByKey

Unit = Literal["hour", "day", "week", "month", "year"]
MOST_PERIODS = 100
MOST_HOURLY_DAYS = 2
# Labels are still arriving where this much more of a period is blank than is usual,
EXTRA_BLANK_SHARE = 0.1
# or where the latest periods clearly have under this share of the earlier positive rate.
LATE_RATE = 0.7
CLEAR_DEVIATIONS = 3.0
LEVELS = (0.1, 0.5, 0.9)
LEVEL_WEIGHTS = (0.3, 0.4, 0.3)  # Swanson's rule for a mean


@dataclass(frozen=True)
class PeriodSums:
    auc: AucSums
    gauc: GroupMean | None


def _by_hour(table: Table) -> SumsByKey:
    """Scored rows, and the unlabelled ones among them."""
    keep = table.usable(labelled=False) & (table[TIME] != NO_TIME)
    chosen = slice(None) if keep.all() else keep
    return SumsByKey.of(hours_of(table)[chosen], None, table[LABEL][chosen] == UNLABELLED)


def _period_sums(rows: Rows, weighting: str) -> PeriodSums:
    return PeriodSums(auc_sums(rows), gauc_sums(rows, weighting) if rows.groups else None)


def _choose_unit(hours: Ints) -> tuple[Unit, Ints]:
    """The finest unit that gives a readable number of periods, and the hour at which each hour's starts."""
    days = hours // 24
    if len(set(days.tolist())) <= MOST_HOURLY_DAYS and (hours % 24).any():
        return "hour", hours

    def floor(unit: str) -> Ints:
        return (
            hours.astype("datetime64[h]").astype(f"datetime64[{unit}]").astype("datetime64[h]").view(np.int64)
        )

    mondays = ((days + 3) // 7 * 7 - 3) * 24
    choices: list[tuple[Unit, Ints]] = [("day", days * 24), ("week", mondays), ("month", floor("M"))]
    if (choices[0][1] == choices[2][1]).all():  # only the month was recorded
        del choices[:2]
    return next((c for c in choices if len(set(c[1].tolist())) <= MOST_PERIODS), ("year", floor("Y")))


def measure_timeline(context: Context) -> Timeline | Missing:
    if context.row_counts.last_time == NO_TIME:
        return Missing(Reason.NO_TIMES)
    by_hour = context.scan(_by_hour)
    if not len(by_hour.keys):
        return Missing(Reason.NO_TIMES)
    unit, starts = _choose_unit(by_hour.keys)
    counts = SumsByKey.of(starts, *by_hour.sums)
    counts = SumsByKey(counts.keys[-MOST_PERIODS:], counts.sums[:, -MOST_PERIODS:])
    if len(counts.keys) < 2:
        return Missing(Reason.ONE_PERIOD)
    splitter, codes = Periods(tuple(counts.keys.tolist())), range(len(counts.keys))
    scored = replace(context.scored(VALIDATION), group=None)
    levels = context.engine.quantiles_by(LEVELS, splitter, scored)
    blank_shares = (counts.sums[1] / counts.sums[0]).tolist()
    sums: Sequence[PeriodSums | None] = [None] * len(codes)
    late = [False] * len(codes)
    gaps: Sequence[Estimate | Missing] = [TOO_FEW] * len(codes)
    if context.auc:
        sums_of = partial(_period_sums, weighting=context.weighting)
        sums = measured = context.engine.sum_by(sums_of, splitter, context.view)
        aucs = [period_sums.auc for period_sums in measured]
        late = _late(blank_shares, aucs, _foreseen(context, levels))
        gaps = gaps_to_the_rest(aucs, len(codes), apart=[code for code in codes if late[code]])
    periods = [
        replace(
            _period(context, sums[i], levels[i]),
            start=_name(int(counts.keys[i]), unit),
            rows=int(counts.sums[0, i]),
            unlabelled_share=blank_shares[i],
            late=late[i],
            gap=gaps[i],
        )
        for i in codes
    ]
    weakest = sorted((period for period in periods if period.gap), key=lambda period: gap_value(period.gap))
    settled, waiting = (
        tuple(period for period in weakest if period.late == is_late) for is_late in (False, True)
    )
    return Timeline(unit, tuple(periods), settled, waiting, sum(late))


def _name(hour: int, unit: Unit) -> str:
    start = np.datetime64(hour, "h")
    return f"{str(start).replace('T', ' ')}:00" if unit == "hour" else str(start.astype("datetime64[D]"))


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
    return replace(period, positive_rate=_rate(sums.auc), auc=or_missing(sums.auc.estimate()), gauc=gauc)


def _rate(sums: AucSums) -> float:
    return sums.positive_weight / sums.weight if sums.rows else 0.0


def _foreseen(context: Context, levels: Sequence[Floats]) -> list[float]:
    """Each period's predicted rate, roughly, as a share of the usual one; at most 1."""
    link = context.scale.link
    if link is None:
        return [1.0] * len(levels)
    rates = [float(link(quantiles) @ LEVEL_WEIGHTS) for quantiles in levels]
    usual = median(rates)
    return [rate / usual if rate < usual else 1.0 for rate in rates]


def _late(blank_shares: list[float], aucs: list[AucSums], foreseen: list[float]) -> list[bool]:
    """The latest periods, while their outcomes are still left blank or recorded as negatives."""
    most_blank = min(sorted(blank_shares)[len(blank_shares) // 4] + EXTRA_BLANK_SHARE, 1 - 1e-9)
    settled = median(_rate(sums) for sums in aucs[: len(aucs) // 2])
    late = [False] * len(aucs)
    for index in reversed(range(len(aucs))):
        rows, rate, expected = aucs[index].rows, _rate(aucs[index]), settled * foreseen[index]
        blank, low = blank_shares[index] > most_blank, rate < LATE_RATE * expected
        if not (blank or low):
            break
        noise = CLEAR_DEVIATIONS * math.sqrt(expected * (1 - expected))
        late[index] = blank or (expected - rate) * math.sqrt(rows) > noise
    return late
