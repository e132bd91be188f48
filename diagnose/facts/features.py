"""Facts about the other columns: what each tells alone, what the score makes of it, and what broke."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing

FaultKind = Literal["blank", "constant", "clipped", "rescaled", "respelt", "reversed", "recoded"]
# These touch every value, so no single row shows them.
OF_EVERY_VALUE: tuple[FaultKind, ...] = ("rescaled", "reversed", "recoded")
Reference = Literal["training", "baseline", "periods", "segments"]


@dataclass(frozen=True)
class Feature:
    name: str
    auc: Estimate | Missing  # of the column alone, on held-out rows
    weight: float  # the share of the score's variance that follows the column
    blank_share: float
    reference_blank_share: float | Missing  # in the training rows, else the baseline's
    shift: float | Missing  # PSI against those rows
    blank_shares: tuple[float, ...]  # in each of `Features.periods`
    shifts: tuple[float, ...]  # against those rows, else against the usual period


@dataclass(frozen=True)
class BinFigures:
    """One bin of a column, with the two figures that a finding compares."""

    rows: Condition | Missing  # missing for rare values, which are never shown
    expected: float
    found: float


@dataclass(frozen=True)
class FeatureFault:
    column: str
    kind: FaultKind
    reference: Reference  # what shows how the column should look
    share: float  # of the rows in its place
    usual_share: float  # that look so in the reference
    row_share: float  # of all rows
    value: str  # that it is stuck or clipped at, if that may be shown
    factor: float | Missing  # by which it was rescaled
    segment_column: str  # empty unless it is broken in a segment alone
    segment_values: tuple[str, ...]
    start: str  # empty unless it is broken in a period alone
    end: str  # empty also if it still is
    where: tuple[Condition, ...]
    harm: float  # the AUC lost; with neither labels nor probabilities, that of a typical model
    local_harm: float  # the same within its place
    cost: float | Missing  # `harm`, where it rests on this run's labels or probabilities
    bins: tuple[BinFigures, ...]  # shares of rows, in the reference and in its place
    shares: tuple[float, ...]  # of the segment's rows that look so, in each of `Features.periods`


@dataclass(frozen=True)
class Leak:
    """The column that tells most about the label alone, among those that the score follows."""

    columns: tuple[str, ...]  # with a second that is about as strong
    auc: Estimate
    by_blank: bool  # its being blank tells nearly as much
    certain_share: float  # of the positives, those in bins that hold next to no negative
    next_column: str
    next_auc: float | Missing
    next_certain_share: float  # the highest of any other column
    auc_without: float | Missing  # worked out only for a column that stands out


@dataclass(frozen=True)
class TrainOnly:
    column: str
    training_auc: float
    validation_auc: float
    gap: Estimate
    kept_share: float  # of its lead over chance
    shift: float
    weight: float
    cost: float  # the held-out AUC that the score gains when the columns are weighed again
    bins: tuple[BinFigures, ...]  # positive rates, in training and in validation


@dataclass(frozen=True)
class Unused:
    """The column that adds most to the score on held-out rows."""

    columns: tuple[str, ...]  # with any others that add nearly as much
    gain: Estimate  # in AUC; the interval allows for the search
    weight: float
    joint_gain: Estimate  # from all columns together
    bins: tuple[BinFigures, ...]  # positive rates, as the score predicts them and as observed


@dataclass(frozen=True)
class ServedFeature:
    """A column that differs in serving on the rows whose score does."""

    name: str
    differing_share: float  # of the matched rows
    skewed_share: float  # of the rows with another score, those where it differs
    blank_share: float  # of the rows where it differs, those where it was served blank


@dataclass(frozen=True)
class Features:
    examined: int
    rows: int  # that they were examined on
    all_rows: int
    reference: Literal["training", "baseline", ""]
    explained_share: float  # of the score's variance, by all columns
    periods: tuple[str, ...]  # the start of each; they hold about as many rows each
    columns: tuple[Feature, ...]  # those that matter most
    faults: tuple[FeatureFault, ...] | Missing  # the most harmful first
    leak: Leak | Missing
    train_only: tuple[TrainOnly, ...] | Missing  # the widest gap first, of columns that the score follows
    unused: Unused | Missing
    served: tuple[ServedFeature, ...] | Missing  # the likeliest cause of a skew first
