"""Facts about which rows have their labels: those old enough, and those that a model let through."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing


@dataclass(frozen=True)
class Maturity:
    """The latest periods, if their labels are still arriving. With none, every row is mature."""

    since: str  # the start of the first such period, or empty
    late_share: float  # of the labelled rows
    late_rate: float  # the positive rate in those periods, unweighted
    expected_rate: float  # what the mature periods and the scores lead one to expect there
    deviations: float  # between the two, in standard errors
    rate_bias: float  # how far that moves the positive rate of all rows, as a share of it
    is_step: bool  # the rate fell long ago and has held since, so the world changed and the labels are in
    set_aside: bool  # calibration and class ratio use the mature periods alone
    mature_rows: int
    mature_rate: float
    mature_auc: Estimate | Missing
    auc_change: float  # mature less all
    columns: tuple[str, ...]
    where: tuple[Condition, ...]


@dataclass(frozen=True)
class LabelledBand:
    low: float
    high: float
    rows: int
    labelled: int


@dataclass(frozen=True)
class Selection:
    """How having a label follows a score, at the end of that score where labels are scarcest."""

    by: Literal["baseline", "current"]
    side: Literal["high", "low"]  # as the score was saved
    cutoff: float
    rows: int  # beyond the cut-off
    labelled: int
    other_rows: int
    other_labelled: int
    ratio: Estimate  # of the labelled shares: beyond the cut-off over the rest
    bands: tuple[LabelledBand, ...]  # by rising saved score; empty where nearly every row has a label
    columns: tuple[str, ...]
    where: tuple[Condition, ...]
