"""How the score distribution moved from the baseline's."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from diagnose.datatypes.table import BASELINE, SCORE, VALIDATION, Field, Table, TableKey
from diagnose.engine.views import Periods, View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import PeriodShift, Shift, ShiftBin
from diagnose.measure.context import Context
from diagnose.measure.counts import RowCounts
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.periods import Calendar, Tally, bands_of, calendar_of, pairs_periods, tally
from diagnose.measure.scale import ROUNDING
from diagnose.measure.timeline import blank_columns
from diagnose.stats import shapes
from diagnose.stats.arrays import Floats
from diagnose.stats.periods import clear_deviations, psi_by_period
from diagnose.stats.rows import Rows

# A scorecard's median lies in this range. Where lower is positive, a scale up to 100 counts too.
FEWEST_POINTS, FEWEST_POINTS_DOWNWARD, MOST_POINTS = 100, 10, 1500
ODD_PSI = 0.04


def _compared_rows(context: Context) -> tuple[tuple[View, RowCounts], tuple[View, RowCounts]]:
    """The baseline's rows and ours. Weights that only one table has are shared through the pairing."""
    current = context.scored(VALIDATION), context.row_counts
    if context.joins.baseline and context.weighted_apart:
        shared = replace(current[0], scored_by=BASELINE_SCORE)
        return (replace(shared, score=BASELINE_SCORE), context.row_counts), (shared, context.row_counts)
    return (context.scored(BASELINE), context.table_counts[BASELINE]), current


def measure_shift(context: Context) -> Shift | Missing:
    current, baseline = context.scale, context.baseline_scale
    if baseline is None:
        return Missing(Reason.NO_BASELINE)
    probabilities = current.link is not None and baseline.link is not None
    if current.negated != baseline.negated and not probabilities:
        return Missing(Reason.RAW_SCORES)
    (old_view, old), (new_view, new) = _compared_rows(context)
    edges = old_edges = shapes.psi_edges(context.engine.order(old_view), baseline.negated)
    if probabilities and current.link != baseline.link:
        # Converting rounds, so each edge leans away from the tied scores that may stand on it.
        on_a_score = context.engine.sum(partial(Rows.tally, edges=old_edges), old_view)
        leans = np.where(on_a_score.positives[1::2] + on_a_score.negatives[1::2] > 0, ROUNDING, -ROUNDING)
        edges = np.sort(current.convert(old_edges, baseline) + leans)
    old_bands = context.engine.sum(partial(Rows.tally, edges=old_edges), old_view)
    new_bands = context.engine.sum(partial(Rows.tally, edges=edges), new_view)
    old_shares, shares, terms = (
        column.tolist() for column in shapes.psi_terms(old_bands, old.scored, new_bands, new.scored)
    )
    ends = [
        current.lowest,
        current.highest,
        *current.convert(np.array([baseline.lowest, baseline.highest]), baseline),
    ]
    finite = [float(end) for end in ends if np.isfinite(end)]
    both = replace(current, lowest=min(finite), highest=max(finite))
    bins = [
        ShiftBin(*both.saved_range(*bounds), old_shares[i], shares[i], terms[i])
        for i, bounds in enumerate(pairwise([both.lowest, *edges, both.highest]))
    ]
    shift = Shift(
        psi=sum(terms),
        noise_psi=shapes.psi_noise(len(bins), new.effective_rows, old.effective_rows),
        both_probabilities=probabilities,
        has_threshold=context.options.threshold is not None,
        bins=tuple(bins[::-1] if current.negated else bins),
        both_points=holds_points(context, VALIDATION) and holds_points(context, BASELINE),
        unlabelled=not context.auc,
        columns=tuple(filter(None, [context.run.column("score")])),
    )
    if not (calendar := calendar_of(context)):
        return shift
    whole = Tally(np.add(*old_bands.bins())[None], np.array([old.scored], float), np.zeros(1))
    return _by_period(shift, context, calendar, edges, old_edges, whole, old.effective_rows)


def holds_points(context: Context, table: TableKey) -> bool:
    """Points are read against fixed cut-offs, so their scale matters as a probability's does."""
    scale = context.scale if table == VALIDATION else context.baseline_scale
    if scale is None or scale.kind != "raw":
        return False
    middle = scale.saved(context.engine.order(context.scored(table)).quantiles([0.5])[0])
    return (FEWEST_POINTS_DOWNWARD if scale.negated else FEWEST_POINTS) <= middle <= MOST_POINTS


def _bands_by_period(table: Table, periods: Periods, column: Field, edges: Floats, scored_by: Field) -> Tally:
    return tally(table, periods, bands_of(table[column], edges), len(edges) + 1, scored_by)


def _by_period(
    shift: Shift,
    context: Context,
    calendar: Calendar,
    edges: Floats,
    old_edges: Floats,
    old: Tally,
    old_rows: float,
) -> Shift:
    is_paired, count = pairs_periods(context), len(calendar.starts)
    of = partial(
        _bands_by_period, periods=calendar.splitter, scored_by=BASELINE_SCORE if is_paired else SCORE
    )
    new = context.scan(partial(of, column=SCORE, edges=edges))
    if is_paired:
        old = context.scan(partial(of, column=BASELINE_SCORE, edges=old_edges))
    psi = psi_by_period(new.weights, new.rows, old.weights, old.rows)
    rows, degrees = np.maximum(new.effective_rows, 1), max(len(edges), 1)
    # This is Wilson and Hilferty's chi-squared again, further out for the number of periods.
    far = (
        degrees * (1 - 2 / (9 * degrees) + clear_deviations(calendar.tests) * (2 / (9 * degrees)) ** 0.5) ** 3
    )
    noise = far * (1 / rows + 1 / (rows if is_paired else old_rows))
    usual = float(np.quantile(psi, 0.25, method="lower"))
    periods = [
        PeriodShift(
            calendar.name(i),
            float(new.rows[i]) / context.row_counts.scored,
            float(psi[i]),
            float(noise[i]),
            blank_columns(context, calendar, i),
            calendar.where(i),
        )
        for i in range(count)
    ]
    # The root of PSI acts as a distance, so this much more of it is a move of the period's own.
    odd = [one for one in periods if one.psi**0.5 - usual**0.5 > max(one.noise_psi, ODD_PSI) ** 0.5]
    return replace(
        shift, periods=tuple(periods), odd=tuple(sorted(odd, key=lambda one: -one.psi)), usual_psi=usual
    )
