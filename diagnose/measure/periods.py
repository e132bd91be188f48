"""Cut the rows into periods, in the unit that the user names or that shows a fault best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.datatypes.table import LABEL, NO_TIME, SCORE, TIME, VALIDATION, WEIGHT, Field, Table
from diagnose.engine.views import Periods, hours_of
from diagnose.facts.base import Condition, Missing, Reason
from diagnose.facts.launch import Unit
from diagnose.measure.context import Context
from diagnose.stats import periods as screens
from diagnose.stats.arrays import Bools, Floats, Ints, run_starts, share
from diagnose.stats.periods import BandCounts, Lateness
from diagnose.stats.sums import SumsByKey

UNITS: tuple[Unit, ...] = ("hour", "day", "week", "month", "year")
READABLE_PERIODS, MOST_PERIODS = 100, 750
MOST_HOURLY_DAYS = 2
BANDS = 16
# A period is worth showing in its own unit from these sizes, which lie a little under the rules' limits.
AUC_DROP, PSI = 0.04, 0.1
_NUMPY_UNITS = {"hour": "h", "day": "D", "month": "M", "year": "Y"}


@dataclass(frozen=True)
class Calendar:
    """The periods that hold scored rows. Each is given by the hour at which it starts."""

    column: str
    unit: Unit
    starts: Ints
    counts: BandCounts
    earlier: int  # periods before these, past the limit
    tests: int  # periods that were searched to pick this unit
    late_from: int | None  # the hour from which labels are still arriving
    lateness: Lateness

    @property
    def splitter(self) -> Periods:
        return Periods(tuple(self.starts.tolist()))

    @property
    def late(self) -> list[bool]:
        return [
            self.late_from is not None and end > self.late_from
            for end in _ends(self.starts, self.unit).tolist()
        ]

    def name(self, period: int) -> str:
        return hour_name(int(self.starts[period]), self.unit == "hour")

    def where(self, period: int) -> tuple[Condition, ...]:
        return (self.span(int(self.starts[period]), period),)

    def span(self, start: int, last_period: int) -> Condition:
        """Give the range of the time column from an hour to the last second of a period."""
        end = np.datetime64(int(_ends(self.starts, self.unit)[last_period]), "h") - np.timedelta64(1, "s")
        low = np.datetime64(start, "h").astype(
            "datetime64[s]" if self.unit == "hour" or start % 24 else "datetime64[D]"
        )
        return Condition(self.column, low=str(low), high=str(end))


def hour_name(hour: int, with_hour: bool) -> str:
    start = np.datetime64(hour, "h")
    return f"{str(start).replace('T', ' ')}:00" if with_hour else str(start.astype("datetime64[D]"))


def floor(hours: Ints, unit: Unit, ahead: int = 0) -> Ints:
    """Give the hour at which each hour's period starts, or the period so many ahead."""
    if unit == "week":  # from Monday
        return (((hours // 24 + 3) // 7 + ahead) * 7 - 3) * 24
    periods = hours.astype("datetime64[h]").astype(f"datetime64[{_NUMPY_UNITS[unit]}]")
    return np.asarray((periods + ahead).astype("datetime64[h]").view(np.int64))


def _ends(starts: Ints, unit: Unit) -> Ints:
    return floor(starts, unit, 1)


def bands_of(scores: NDArray[Any], edges: Sequence[float] | Floats) -> NDArray[np.uint8]:
    """Count the edges under each score. For so few edges, this is faster than a search."""
    bands, wide = np.zeros(len(scores), np.uint8), scores.astype(np.float64, copy=False)
    for edge in edges:
        bands += wide > edge
    return bands


def _timed(table: Table) -> Bools | slice:
    keep = table.usable(labelled=False) & (table[TIME] != NO_TIME)
    return slice(None) if keep.all() else keep


def _rows_by_hour(table: Table) -> SumsByKey:
    return SumsByKey.of(hours_of(table)[_timed(table)], None)


def _cells(table: Table, grain: int, edges: Floats) -> SumsByKey:
    chosen = _timed(table)
    cells = (table[LABEL][chosen] + 1).astype(np.uint8) * np.uint8(BANDS) + bands_of(
        table[SCORE][chosen], edges
    )
    return SumsByKey.of(hours_of(table)[chosen] // grain * (3 * BANDS) + cells, None)


def _units(hours: Ints) -> tuple[list[Unit], Unit]:
    """List the units that the times are recorded finely enough for, and pick the finest that is readable."""
    has_hours = bool((hours % 24).any())
    units = list(UNITS[not has_hours :])
    if has_hours and len(np.unique(hours // 24)) <= MOST_HOURLY_DAYS:
        return units, "hour"
    if (floor(hours, "day") == floor(hours, "month")).all():  # only the month was recorded
        units = units[-2:]
    readable = (u for u in units if u != "hour" and len(np.unique(floor(hours, u))) <= READABLE_PERIODS)
    return units, next(readable, "year")


def calendar_of(context: Context) -> Calendar | Missing:
    return context.shared("calendar", lambda: _calendar(context))


def _calendar(context: Context) -> Calendar | Missing:
    if context.row_counts.last_time == NO_TIME:
        return Missing(Reason.NO_TIMES)
    table, stated = context.tables[VALIDATION], context.options.period
    hours = context.backend.scan(_rows_by_hour, table).keys
    if not len(hours):
        return Missing(Reason.NO_TIMES)
    units, usual = _units(hours)
    grain = 1 if "hour" in units and (len(hours) <= MOST_PERIODS or stated == "hour") else 24
    units = units[grain == 24 and "hour" in units :]
    edges = np.unique(context.order.quantiles(np.arange(1, BANDS) / BANDS))
    cells = context.backend.scan(partial(_cells, grain=grain, edges=edges), table)
    finest, places = np.unique(cells.keys // (3 * BANDS), return_inverse=True)
    counts = np.zeros((len(finest), 3 * BANDS))
    counts[places, cells.keys % (3 * BANDS)] = cells.sums[0]
    by_unit = {}
    for unit in units:
        starts = floor(finest * grain, unit)
        firsts = np.flatnonzero(run_starts(starts))
        by_unit[unit] = starts[firsts], BandCounts(*np.split(counts, 3, axis=1)).joined(firsts)
    searched = [unit for unit in units if 1 < len(by_unit[unit][0]) <= MOST_PERIODS]
    late_from, late = None, Lateness(0, 0.0, 0.0, 0.0, 0.0)
    # A short wait for labels shows only in a finer unit.
    for unit in [u for u in searched if UNITS.index(u) <= UNITS.index(usual)][:-3:-1] if context.auc else ():
        starts, unit_counts = by_unit[unit]
        if (found := screens.lateness(unit_counts)).first < len(starts):
            late_from, late = int(starts[found.first]), found
            break
    tests = sum(len(by_unit[unit][0]) for unit in searched)
    if stated:
        chosen: Unit = stated if stated in units else units[0]
    else:
        signs = {unit: _sign(context, unit, *by_unit[unit], late_from, tests) for unit in searched}
        best = max(signs, key=lambda unit: signs[unit], default=usual)
        chosen = best if signs.get(best, 0) > 1.05 * signs.get(usual, 0) else usual
    starts, unit_counts = by_unit[chosen]
    if len(starts) < 2:
        return Missing(Reason.ONE_PERIOD)
    kept = slice(-MOST_PERIODS, None)
    return Calendar(
        column=context.run.column("time") or "time",
        unit=chosen,
        starts=starts[kept],
        counts=unit_counts.take(kept),
        earlier=max(len(starts) - MOST_PERIODS, 0),
        tests=len(starts[kept]) if stated or chosen == usual else tests,
        late_from=late_from,
        lateness=late,
    )


def _sign(
    context: Context, unit: Unit, starts: Ints, counts: BandCounts, late_from: int | None, tests: int
) -> float:
    """Give the clearest fault in this unit, in standard errors, or 0."""
    # Nights differ from days, so an hour must also differ from the same hour of other days.
    everyone = np.zeros(len(starts), np.int64)
    peers = (
        [everyone, starts % 24]
        if unit == "hour" and len(np.unique(starts // 24)) > MOST_HOURLY_DAYS
        else [everyone]
    )
    settled = (
        np.flatnonzero(_ends(starts, unit) <= late_from) if late_from is not None else np.arange(len(starts))
    )
    signs = [0.0]
    for screen, least, periods in (
        (screens.auc_drops, AUC_DROP, settled if context.auc else settled[:0]),
        (screens.score_shifts, PSI, np.arange(len(starts) if context.baseline else 0)),
    ):
        if len(periods) > 1:
            sizes, deviations = np.min([screen(counts.take(periods), p[periods]) for p in peers], axis=0)
            signs += deviations[(sizes >= least) & (deviations > screens.clear_deviations(tests))].tolist()
    return max(signs)


@dataclass(frozen=True)
class Tally:
    """Weight by period and by band."""

    weights: Floats
    rows: Floats
    squares: Floats  # of the weights, by period

    @property
    def effective_rows(self) -> Floats:
        return share(self.weights.sum(axis=1) ** 2, self.squares)


def tally(table: Table, periods: Periods, bands: NDArray[Any], count: int, scored_by: Field) -> Tally:
    codes = periods.codes(table)
    keep = table.usable(labelled=False) & (codes >= 0) & ~np.isnan(table[scored_by])
    codes, weights = codes[keep].astype(np.int64), table[WEIGHT][keep] if WEIGHT in table else None
    cells = np.bincount(codes * count + bands[keep], weights, periods.count * count).reshape(-1, count)
    by_period = (
        cells.sum(axis=1) if weights is None else np.bincount(codes, power, periods.count)
        for power in (None, None if weights is None else weights**2)
    )
    return Tally(cells.astype(np.float64), *(part.astype(np.float64) for part in by_period))


def pairs_periods(context: Context) -> bool:
    """Where the baseline scores the same rows, each period is set against the baseline in that period."""
    join = context.joins.baseline
    return join is not None and join.matched.scored >= 0.9 * context.row_counts.scored
