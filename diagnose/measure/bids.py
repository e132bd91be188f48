"""What an auction sees: predicted value against real value, and the order of score times bid."""

from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import BID, LABEL, SCORE, VALIDATION, WEIGHT, Field, Table, TableKey
from diagnose.engine.base import Engine
from diagnose.engine.views import View
from diagnose.facts.auction import Bids
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import Change
from diagnose.measure.bins import numbers_of
from diagnose.measure.calibration import no_probabilities
from diagnose.measure.change import change
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats
from diagnose.stats.auc import auc_sums, paired_auc_sums
from diagnose.stats.calibration import Binning, Link, bin_sums, ratio_influence
from diagnose.stats.rows import Rows

BY_VALUE = TableKey("current", "by value")
BID_ALONE = Field.of("bid alone")


def bids_of(table: Table) -> Floats:
    """A row with no positive bid takes no part in an auction, and has NaN."""
    bids = numbers_of(table[BID])
    return np.where(bids > 0, bids, np.nan)


def measure_bids(context: Context) -> Bids | Missing:
    if BID not in context.fields(VALIDATION):
        return Missing(Reason.NO_BIDS)
    column, link = context.run.column("bid") or "bid", context.scale.link
    if link is None:
        missing = no_probabilities(context)
        return Bids(column, missing, missing, missing, missing)
    old_link = context.baseline_scale.link if context.baseline_scale and context.joins.baseline else None
    links = {SCORE: link} | ({BASELINE_SCORE: old_link} if old_link else {})
    transform, table = context.backend.transform, context.tables[VALIDATION]
    engine = context.backend.engine(
        {VALIDATION: transform(table, partial(_auction, links=links)), BY_VALUE: transform(table, _by_value)}
    )
    view = context.view
    order, alone = engine.parallel_map(partial(engine.sum, auc_sums), (view, replace(view, score=BID_ALONE)))
    if order.value is None or alone.value is None:
        return Bids(column, TOO_FEW, TOO_FEW, TOO_FEW, TOO_FEW)
    unpaired = Missing(Reason.UNPAIRED if context.baseline else Reason.NO_BASELINE)
    return Bids(
        column=column,
        value_ratio=_value_ratio(engine, replace(view, table=BY_VALUE), link),
        value_auc=or_missing(order.estimate()),
        bid_alone_auc=alone.value,
        value_auc_change=_order_change(engine, view) if old_link else unpaired,
    )


def _weighted(table: Table, factors: Floats) -> Table:
    factors = np.nan_to_num(factors)
    return table.with_columns({WEIGHT: table[WEIGHT] * factors if WEIGHT in table else factors})


def _by_value(table: Table) -> Table:
    return _weighted(table, bids_of(table))


def _auction(table: Table, links: dict[Field, Link]) -> Table:
    """Rank by expected value. Ranking a positive too low loses its bid, so that is its weight."""
    bids = bids_of(table)
    scores = {key: link(table[key]) * bids for key, link in links.items()}
    return _weighted(table.with_columns({**scores, BID_ALONE: bids}), np.where(table[LABEL] == 1, bids, 1.0))


def _ratio_variance(rows: Rows, link: Link, ratio: float) -> uncertainty.Variance:
    return ratio_influence(rows, link, ratio).variance()


def _value_ratio(engine: Engine, view: View, link: Link) -> Estimate:
    ratio = engine.sum(partial(bin_sums, link=link, binning=Binning.equal_width(1)), view).ratio
    return uncertainty.ratio(ratio, engine.sum(partial(_ratio_variance, link=link, ratio=ratio), view))


def _order_change(engine: Engine, view: View) -> Change | Missing:
    current = replace(view, scored_by=BASELINE_SCORE)
    sums = engine.sum(paired_auc_sums, current, replace(current, score=BASELINE_SCORE))
    if sums.baseline is None or sums.current is None:
        return TOO_FEW
    return change(sums.baseline, sums.current, sums.change)
