"""Facts about parts of the rows."""

from dataclasses import dataclass

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing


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


@dataclass(frozen=True)
class Slicing:
    all: tuple[Slice, ...]  # by column, then largest first; at most 50 values a column
    compared: tuple[Slice, ...]  # those whose gap has an interval, weakest first
    values_left_out: int
