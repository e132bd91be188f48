"""Facts about parts of the rows."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing

SegmentSource = Literal["slice", "bid", "search"]


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    rows: int
    share: float
    positives: int
    auc: Estimate | Missing
    # Its AUC minus the mean AUC of the column's other values. The interval allows for the number of slices.
    gap: Estimate | Missing
    where: Condition


@dataclass(frozen=True)
class Slicing:
    all: tuple[Slice, ...]  # by column, then largest first; at most 50 values a column
    compared: tuple[Slice, ...]  # those whose gap has an interval, weakest first
    values_left_out: int


@dataclass(frozen=True)
class Segment:
    """The rows where a column has one value, or lies in one band."""

    name: str  # such as "device = ios" or "age ≥ 60"
    where: Condition
    source: SegmentSource  # a --slice column, the bids, or any other column
    share: float  # of rows


@dataclass(frozen=True)
class SegmentRatio(Segment):
    ratio: Estimate  # predicted over observed; the interval allows for the search
    # The miss beyond a tenth, in standard errors. It is highest where the fault lies, and not in a small
    # segment that overlaps that one.
    deviations: float
    recalibrated_ratio: float  # after Platt scaling on all rows
    recalibrated_is_clear: bool  # the interval, moved with it, would still exclude 1
    spend_share: float | Missing  # of score times bid


@dataclass(frozen=True)
class SegmentRatios:
    all: tuple[SegmentRatio, ...]  # those that were measured in full, the clearest miss first
    bid_bands: tuple[SegmentRatio, ...]  # lowest first
    tried: int
