"""Facts about where rows were shown, and what was bid for them."""

from dataclasses import dataclass

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Change


@dataclass(frozen=True)
class Position:
    value: str
    share: float
    positive_rate: float
    auc: Estimate | Missing
    change: Estimate | Missing  # in its AUC, from the baseline


@dataclass(frozen=True)
class Positions:
    column: str
    row_share: float  # in the positions that have enough of each class, which the means cover
    within_auc: Estimate  # the mean of the positions' own AUCs, by their weight
    within_change: Change | Missing
    all: tuple[Position, ...]  # in order, without the rare ones


@dataclass(frozen=True)
class Bids:
    """Rows with a blank bid, or none above zero, are left out."""

    column: str
    value_ratio: Estimate | Missing  # predicted over observed, with each row weighted by its bid
    value_auc: Estimate | Missing  # of score times bid, with each positive weighted by its bid
    bid_alone_auc: float | Missing  # the same for the bid, with no model
    value_auc_change: Change | Missing
