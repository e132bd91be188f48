"""The latest periods, while their labels are still arriving, and the run without them."""

from dataclasses import replace
from functools import partial

from diagnose.datatypes.table import VALIDATION, Table
from diagnose.engine.views import hours_of
from diagnose.facts.base import Missing
from diagnose.facts.labels import Maturity
from diagnose.measure.context import Context, or_missing
from diagnose.measure.counts import count_rows
from diagnose.measure.periods import calendar_of, hour_name
from diagnose.stats.arrays import Bools
from diagnose.stats.auc import auc_sums
from diagnose.stats.periods import CLEAR_DEVIATIONS
from diagnose.support.threads import Memo

# Late periods are set aside once they move the positive rate of all rows by this share.
MOVES_THE_RATE = 0.03


def is_before(table: Table, hour: int) -> Bools:
    """A row with no time counts as the earliest."""
    return hours_of(table) < hour


def mature_context(context: Context) -> Context | None:
    """Give the run on its mature periods alone, if the others would move its figures."""

    def narrowed() -> Context | None:
        calendar = calendar_of(context)
        if not calendar or calendar.late_from is None or calendar.lateness.is_step:
            return None
        if calendar.lateness.deviations <= CLEAR_DEVIATIONS or abs(_rate_bias(context)) < MOVES_THE_RATE:
            return None
        table = context.backend.filter(
            context.tables[VALIDATION], partial(is_before, hour=calendar.late_from)
        )
        counts = context.backend.scan(count_rows, table)
        if not counts.has_both_classes:
            return None
        tables = {**context.tables, VALIDATION: table}
        engine = context.backend.engine(tables)
        return replace(
            context,
            tables=tables,
            engine=engine,
            table_counts={**context.table_counts, VALIDATION: counts},
            order=engine.order(context.view),
            auc=engine.sum(auc_sums, context.view),
            shared=Memo(),
        )

    return context.shared("mature", narrowed)


def _rate_bias(context: Context) -> float:
    if not (calendar := calendar_of(context)):
        return 0.0
    excess = calendar.lateness.observed - calendar.lateness.expected
    return excess / max(context.row_counts.positives - excess, 1)


def label_column(context: Context) -> tuple[str, ...]:
    return tuple(filter(None, [context.run.column("label")]))


def measure_maturity(context: Context) -> Maturity | Missing:
    if isinstance(calendar := calendar_of(context), Missing):
        return calendar
    mature = mature_context(context) or context
    assert context.auc is not None and mature.auc is not None
    late, start, rate = calendar.lateness, calendar.late_from, context.row_counts.positive_rate
    return Maturity(
        since="" if start is None else hour_name(start, bool(start % 24)),
        late_share=late.rows / context.row_counts.labelled,
        late_rate=late.observed / late.rows if late.rows else rate,
        expected_rate=late.expected / late.rows if late.rows else rate,
        deviations=late.deviations,
        rate_bias=_rate_bias(context),
        is_step=late.is_step,
        set_aside=mature is not context,
        mature_rows=mature.row_counts.labelled,
        mature_rate=mature.row_counts.positive_rate,
        mature_auc=or_missing(mature.auc.estimate()),
        auc_change=(mature.auc.value or 0.0) - (context.auc.value or 0.0),
        columns=label_column(context),
        where=() if start is None else (calendar.span(start, -1),),
    )
