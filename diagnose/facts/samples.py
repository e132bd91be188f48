"""Facts about the training, validation, test and out-of-time rows, side by side."""

from dataclasses import dataclass

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.sample import SampleKind
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Change


@dataclass(frozen=True)
class SampleFigures:
    name: str
    kind: SampleKind
    leads: bool  # every other figure of the run is about these rows
    rows: int
    positives: int
    positive_rate: float | Missing
    auc: Estimate | Missing
    ks: float | Missing
    psi: float | Missing  # of the scores, against the reference sample's


@dataclass(frozen=True)
class SampleGap:
    higher: SampleFigures
    lower: SampleFigures
    gap: Estimate  # in AUC; the interval allows for the number of pairs of samples


@dataclass(frozen=True)
class SampleChange(Change):
    sample: str
    leads: bool
    metric: str  # AUC or GAUC


@dataclass(frozen=True)
class Samples:
    all: tuple[SampleFigures, ...]  # training first and out-of-time last
    reference: str  # for PSI: the training sample if it has scores, else the first that does
    held_out_gaps: tuple[SampleGap, ...]  # the surest first
    training_gaps: tuple[SampleGap, ...]  # training against the best held-out sample, if it is higher
    changes: tuple[SampleChange, ...] = ()  # on each held-out sample that both have, the surest loss first
