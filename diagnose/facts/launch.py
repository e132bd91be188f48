"""Facts for the launch review: score shift, decisions, serving and time."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Change
from diagnose.facts.rows import RowCount


@dataclass(frozen=True)
class ShiftBin:
    """A decile of the baseline's scores. The end bins are open; their outer bounds are the extremes seen."""

    low: float
    high: float
    baseline_share: float
    share: float
    psi: float


@dataclass(frozen=True)
class Shift:
    psi: float
    noise_psi: float  # the 95th percentile of PSI between two samples of these sizes from one population
    both_probabilities: bool
    has_threshold: bool
    bins: tuple[ShiftBin, ...]


@dataclass(frozen=True)
class Swap:
    rows: int
    share: float
    bad_rate: float | Missing


@dataclass(frozen=True)
class DecisionChange:
    baseline_threshold: float  # its own if it states one, else the run's on its scale
    baseline_pass_rate: float
    baseline_bad_rate: float | Missing
    pass_rate_change: Estimate
    matching_threshold: float  # keeps the baseline's pass rate
    swapped_in: Swap | Missing  # pass now, and did not before
    swapped_out: Swap | Missing


@dataclass(frozen=True)
class Decision:
    """A row passes if its score is under the threshold, or at or over it where lower is positive."""

    threshold: float
    pass_rate: float
    bad_rate: float | Missing  # positives among the rows that pass
    rejected_bad_rate: float | Missing
    change: DecisionChange | Missing


@dataclass(frozen=True)
class ServingBand:
    """A tenth of the rows by offline score."""

    low: float
    high: float
    differing_share: float
    mean_difference: float  # served minus offline


@dataclass(frozen=True)
class Serving:
    rows: int  # matched by id
    tolerance: float  # 1% of the offline scores' standard deviation
    differing_share: float  # rows further apart than that
    auc: Change | Missing  # `baseline` is offline, `current` is served
    bands: tuple[ServingBand, ...]
    worst_band: ServingBand


@dataclass(frozen=True)
class Period:
    start: str  # ISO date, with the hour where the unit is an hour; on the file's own clock
    rows: int  # scored, labelled or not
    unlabelled_share: float
    positive_rate: float | Missing
    late: bool  # its labels are still arriving, so it raises nothing and is no part of any rest
    auc: Estimate | Missing
    gauc: Estimate | Missing
    gap: Estimate | Missing  # as for a slice
    score_p10: float
    score_median: float
    score_p90: float


@dataclass(frozen=True)
class Timeline:
    unit: Literal["hour", "day", "week", "month", "year"]
    periods: tuple[Period, ...]  # in order; at most about 100
    compared: tuple[Period, ...]  # those that are not late and whose gap has an interval, weakest first
    late: tuple[Period, ...]  # the same, of the late ones
    late_periods: int


@dataclass(frozen=True)
class LostRows:
    """Rows that the baseline scores and this run does not."""

    rows: RowCount  # as a share of the baseline's
    positives: RowCount
    new_rows: int  # that only this run scores
    new_positives: int
    labelled: bool  # without their labels, lost rows cannot be shown to be a random sample
    # How far the lost rows are from a random or redrawn sample, in standard errors.
    deviations: float
    recall: float | Missing  # the share that this run scores, of the positives that either model does
    baseline_recall: float | Missing
