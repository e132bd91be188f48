"""Facts for the launch review: score shift, decisions, serving and time."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing
from diagnose.facts.comparison import Change
from diagnose.facts.rows import RowCount

Unit = Literal["hour", "day", "week", "month", "year"]


@dataclass(frozen=True)
class ShiftBin:
    """A decile of the baseline's scores. The end bins are open; their outer bounds are the extremes seen."""

    low: float
    high: float
    baseline_share: float
    share: float
    psi: float


@dataclass(frozen=True)
class PeriodShift:
    """One period's scores against the baseline's: in that period if the rows are paired, else all of them."""

    start: str
    share: float  # of the rows
    psi: float
    noise_psi: float  # as for the whole, with allowance for the number of periods
    columns: tuple[str, ...]  # that turned blank in it
    where: tuple[Condition, ...]


@dataclass(frozen=True)
class Shift:
    psi: float
    noise_psi: float  # the 95th percentile of PSI between two samples of these sizes from one population
    both_probabilities: bool
    has_threshold: bool
    bins: tuple[ShiftBin, ...]
    both_points: bool = False  # as on a scorecard
    unlabelled: bool = False
    columns: tuple[str, ...] = ()  # the score's
    periods: tuple[PeriodShift, ...] = ()  # in order
    odd: tuple[
        PeriodShift, ...
    ] = ()  # clearly further from the baseline than the quieter periods, worst first
    usual_psi: float = 0.0  # the lower quartile over the periods


@dataclass(frozen=True)
class Swap:
    rows: int
    share: float
    bad_rate: float | Missing
    labelled: int  # the rows behind the bad rate


@dataclass(frozen=True)
class DecisionChange:
    baseline_threshold: float  # its own if it states one, else the run's on its scale
    baseline_pass_rate: float
    baseline_bad_rate: float | Missing
    pass_rate_change: Estimate
    matching_threshold: float  # keeps the baseline's pass rate
    swapped_in: Swap | Missing  # pass now, and did not before
    swapped_out: Swap | Missing
    baseline_labelled: int


@dataclass(frozen=True)
class PeriodRate:
    """One period's pass rate, beside the baseline's: in that period if the rows are paired, else over all."""

    start: str
    pass_rate: float
    baseline_pass_rate: float | Missing
    gap: Estimate | Missing  # its change less the usual period's, with allowance for the number of periods
    columns: tuple[str, ...]  # that turned blank in it
    where: tuple[Condition, ...]


@dataclass(frozen=True)
class Decision:
    """A row passes if its score is under the threshold, or at or over it where lower is positive."""

    threshold: float
    pass_rate: float
    bad_rate: float | Missing  # positives among the rows that pass
    rejected_bad_rate: float | Missing
    change: DecisionChange | Missing
    labelled: int  # of the rows that pass
    rejected_labelled: int
    columns: tuple[str, ...] = ()  # the score's
    periods: tuple[PeriodRate, ...] = ()  # in order
    odd: tuple[PeriodRate, ...] = ()  # those whose gap excludes 0, the furthest from the baseline first


@dataclass(frozen=True)
class Approval:
    threshold: float
    pass_rate: float
    bad_rate: float | Missing
    labelled: int


@dataclass(frozen=True)
class CutoffLevel:
    """Both models at one approval rate, as nearly as tied scores allow."""

    current: Approval
    baseline: Approval | Missing
    swapped_in: Swap | Missing
    swapped_out: Swap | Missing


@dataclass(frozen=True)
class Cutoffs:
    levels: tuple[CutoffLevel, ...]  # by rising approval rate
    in_use: CutoffLevel | Missing  # at the run's threshold, else at the rate of the baseline's own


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
    columns: tuple[str, ...] = ()  # that turned blank in it
    where: tuple[Condition, ...] = ()
    cost: float = 0.0  # to pooled AUC, of its gap


@dataclass(frozen=True)
class Blanks:
    column: str
    shares: tuple[float, ...]  # by period
    baseline_share: float | Missing


@dataclass(frozen=True)
class Timeline:
    unit: Unit
    periods: tuple[Period, ...]  # in order; at most 750
    compared: tuple[Period, ...]  # those that are not late and whose gap has an interval, weakest first
    late: tuple[Period, ...]  # the same, of the late ones
    late_periods: int
    blanks: tuple[Blanks, ...] = ()  # the three columns whose blanks rise most
    earlier_periods: int = 0  # that the limit left out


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
