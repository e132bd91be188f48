"""Facts about this run against its baseline."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing
from diagnose.facts.segments import Segment

ComparisonOutcome = Literal["better", "worse", "same", "unclear"]
SMALLEST_CHANGE = 0.001


def outcome_of(change: Estimate) -> ComparisonOutcome:
    if change.low is None or change.high is None:
        return "unclear"
    if max(-change.low, change.high) <= SMALLEST_CHANGE:
        return "same"
    return "better" if change.low > 0 else "worse" if change.high < 0 else "unclear"


@dataclass(frozen=True)
class Change:
    baseline: float
    current: float
    change: Estimate  # current minus baseline


@dataclass(frozen=True)
class GainSplit:
    """within + between = the change in AUC, exactly."""

    within_share: float  # of pairs
    within: float
    between: float


@dataclass(frozen=True)
class SliceChange:
    column: str
    value: str
    share: float
    auc: Change


@dataclass(frozen=True)
class SegmentChange(Segment):
    metric: Literal["AUC", "GAUC"]
    baseline: float
    current: float
    change: Estimate  # the interval allows for the search


@dataclass(frozen=True)
class SegmentChanges:
    all: tuple[
        SegmentChange, ...
    ]  # those that were measured in full, from the clearest loss to the clearest gain
    tried: int


@dataclass(frozen=True)
class Comparison:
    pairing: Literal["id", "order", "unpaired"]
    rows: int  # of this run that were compared
    row_share: float
    baseline_rows: int  # all of its usable rows
    auc: Change
    auc_on_all_rows: Change | Missing  # unpaired, where each model also has rows that the other lacks
    auc_by_row: Change | Missing  # as in `Ranking`
    gauc: Change | Missing  # in the headline weighting
    ndcg: Change | Missing  # at `groups.top.k`
    ks: Change
    ece: Change | Missing
    calibration_ratio: Change | Missing
    rela_impr: float | Missing
    split: GainSplit | Missing
    head_gauc: Change | Missing
    tail_gauc: Change | Missing
    slices: tuple[SliceChange, ...]  # the largest loss first
    segments: SegmentChanges | Missing
    rows_needed: int | Missing  # for an interval of AUC's change as narrow as the change seen
    rows_to_settle: int | Missing  # to show that change or, if it is sooner done, that it is under 0.001
    headline: Literal["auc", "gauc"]  # GAUC where its change has an interval
    outcome: ComparisonOutcome  # by the headline figure
    seeds: int = 1  # with more, the intervals cover seeds as well as rows
