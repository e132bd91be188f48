"""Facts about the scores over all rows: order, ties, noise, pair losses and calibration."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing

ScoreKind = Literal["probability", "logit", "raw"]


@dataclass(frozen=True)
class ScoreBin:
    """One of up to 40 equal-width bins over the bulk of the scores. The end bins take the tails too."""

    low: float
    high: float
    share: float  # of all rows
    positive_share: float  # of the positives
    negative_share: float  # of the negatives


@dataclass(frozen=True)
class Scores:
    kind: ScoreKind
    lower_is_positive: bool
    distinct: int
    lowest: float  # finite
    highest: float
    precision: Literal["float16", "bfloat16", "full"]
    histogram: tuple[ScoreBin, ...]


@dataclass(frozen=True)
class RocPoint:
    fpr: float
    tpr: float
    tied: bool  # the stretch that ends here is one score shared by both classes


@dataclass(frozen=True)
class LiftBand:
    """A tenth of the rows, most positive first. Equal scores share a band."""

    low: float
    high: float
    share: float
    rate: float  # of positives in the band
    lift: float
    captured: float  # share of all positives in this band and the ones before


@dataclass(frozen=True)
class Ranking:
    auc: Estimate
    auc_by_row: Estimate | Missing  # stands in where the groups are too few to give `auc` an interval
    clustered: bool  # intervals are clustered by group
    ks: float
    gini: float
    average_precision: float
    roc: tuple[RocPoint, ...]  # at most about 250 points, from (0, 0) to (1, 1)
    lift: tuple[LiftBand, ...]
    error_bound: float  # on AUC, from a shared score grid; 0 where the order is exact


@dataclass(frozen=True)
class Ties:
    share: float  # of positive-negative pairs
    share_at_highest: float
    share_at_lowest: float
    share_at_ends: float
    auc_if_lost: float
    auc_if_won: float
    auc_cost: float | Missing  # an estimate of the AUC that unrounded scores would add


@dataclass(frozen=True)
class Noise:
    half_width: float | Missing  # of AUC's interval
    smallest_gain: float | Missing  # that two independent sets of this size would show clearly
    target_half_width: float
    positives_needed: int | Missing  # to reach the target, at today's class ratio
    rows_needed: int | Missing


@dataclass(frozen=True)
class TemperatureRow:
    temperature: float
    loss: float
    gradient: float  # mean size, for a unit of score
    active_share: float  # pairs that give over 1% of the largest possible gradient
    configured: bool


@dataclass(frozen=True)
class DifficultyBand:
    """AUC against a band of the negatives, by their score percentile: 0.9 to 1 is the hardest tenth."""

    low: float
    high: float
    auc: float


@dataclass(frozen=True)
class Pairs:
    """Losses over all positive-negative pairs of the validation scores."""

    temperature: float  # from the config, else 1
    margin: float  # from the config, else 1
    median_gap: float  # absolute
    gap_over_temperature: float
    zero_one_loss: float
    logistic_loss: float
    hinge_loss: float
    hinge_active_share: float  # pairs inside the margin
    temperatures: tuple[TemperatureRow, ...]
    difficulty: tuple[DifficultyBand, ...]


@dataclass(frozen=True)
class ReliabilityBin:
    share: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    ece: Estimate  # 10 equal-width bins
    equal_mass_ece: float
    noise_ece: float  # the equal-mass ECE that noise alone gives a calibrated model, on average
    noise_ece_high: float  # and its 97.5th percentile
    predicted_rate: float
    observed_rate: float
    rarer_rate: float  # of the rarer class
    ratio: Estimate  # predicted over observed
    log_loss: float
    brier: float
    reliability: tuple[ReliabilityBin, ...]  # equal-mass bins
    recalibrated_ece: float | Missing  # equal-width, cross-fitted


@dataclass(frozen=True)
class Correction:
    """The scores after q = p / (p + (1 - p) / w), for the sampling that the config states."""

    keep_rate: float  # w
    basis: Literal["negative_keep_rate", "negatives_per_positive", "positive_weight"]
    ece: float
    equal_mass_ece: float
    predicted_rate: float
    ratio: float
    miss_removed: float  # share of the miss in the predicted rate; negative if it grows
    reliability: tuple[ReliabilityBin, ...]
