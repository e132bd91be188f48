"""Facts about the rows themselves, and how they relate to the training rows."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing


@dataclass(frozen=True)
class RowCount:
    rows: int
    share: float


@dataclass(frozen=True)
class Overlap:
    """Validation rows that equal a training row in every shared column."""

    rows: int
    share: float
    chance_share: float  # expected with no leak, from how often validation rows equal each other
    columns: int  # how many were compared
    auc_without: float | Missing


@dataclass(frozen=True)
class ClassCopies:
    """Rows of one class that repeat another's features and score, where the other class's rows do not."""

    of_positives: bool
    share: float  # of that class
    other_share: float
    columns: int  # how many were compared


@dataclass(frozen=True)
class Data:
    given: str  # only rows where this label is positive are counted; empty if all are
    rows_read: int
    rows: int  # used: scored, labelled and of positive weight; with no labels at all, the scored rows
    positives: int
    negatives: int
    positive_rate: float | Missing  # weighted
    weighted: bool
    unlabelled: int
    zero_weight: int
    blank_group: int
    nan_scores: RowCount  # with sentinels such as -999
    nan_positives: RowCount  # as a share of their class
    nan_negatives: RowCount
    first_nan_row: int  # the first data row is 1; 0 if there is none, or the engine keeps no order
    duplicates: RowCount | Missing  # repeats of an earlier row's id, label and score
    overlap: Overlap | Missing
    before_training_end: RowCount | Missing  # rows that predate the last training row
    serves_other_tasks: bool = False  # a fused score that orders some task, and so owes this one no order
    nan_where: tuple[Condition, ...] = ()  # what marks the rows with no score, if one column does
    time_column: str = ""
    class_copies: tuple[ClassCopies, ...] = ()


@dataclass(frozen=True)
class ClassRatio:
    training_rate: float
    validation_rate: float
    odds_ratio: Estimate  # the larger odds over the smaller, so the value is at least 1
    sampling_stated: bool  # the config states a sampling of negatives


@dataclass(frozen=True)
class ColdStart:
    """Rows whose group or item is absent from the training rows, against the others."""

    column: str
    kind: Literal["group", "item"]
    share: float
    unseen_auc: Estimate | Missing
    seen_auc: Estimate | Missing
    gap: Estimate | Missing  # unseen minus seen
