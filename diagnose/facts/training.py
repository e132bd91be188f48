"""Facts from the curves and the config."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing

Axis = Literal["epoch", "step"]
Mistake = Literal[
    "thresholds",
    "batch-mean",
    "hard-labels",
    "per-group",
    "flipped",
    "ties-ignored",
    "unweighted",
    "all-pairs",
    "max-probability",
]


@dataclass(frozen=True)
class ConfigFacts:
    """See `diagnose.datatypes.log.Config` for the values."""

    loss: str | Missing
    temperature: float | Missing
    margin: float | Missing
    negative_sampler: str | Missing
    hard_fraction: float | Missing  # 1 for the hard sampler, 0 for those that mine nothing
    negative_keep_rate: float | Missing
    negatives_per_positive: float | Missing
    negative_source: str | Missing
    positive_weight: float | Missing
    eval_negative_sampler: str | Missing
    batch_size: int | Missing
    reported_auc: float | Missing


@dataclass(frozen=True)
class Curve:
    """The finite points of a logged series. Long ones are thinned, keeping both ends and the extremes."""

    name: str
    axis: Axis
    steps: tuple[float, ...]
    values: tuple[float, ...]
    points: int  # before thinning
    start: float  # smoothed, as is the end
    end: float
    noise: float  # the standard deviation of a point about the curve's course; 0 with few points


@dataclass(frozen=True)
class Divergence:
    non_finite: bool  # a logged loss is NaN or infinite
    growth: float  # smoothed training loss, end over start; 1 if it was not logged
    axis: Axis
    step: float  # of the first such loss, else of the lowest training loss
    by_weight: bool = False  # it rose only as a class weight, which the logged loss ignores, moved the scores


@dataclass(frozen=True)
class Progress:
    """Smoothed training loss, over five or more points. A fall within the curve's noise counts as none."""

    fall: float  # as a share of the start
    distance_from_ln2: float  # of the end
    second_half_fall: float  # as a share of the loss at half-way


@dataclass(frozen=True)
class BestStep:
    """The step with the best validation AUC, else the best validation loss, and what came after."""

    axis: Axis
    step: float
    last_step: float
    auc: float | Missing
    auc_drop: float | Missing  # smoothed validation AUC: its best minus its end
    early_drop: float  # from a peak at the first epoch's end to the last point; 0 within the curve's jitter
    auc_given_away: float | Missing  # the best logged AUC minus that of the saved scores
    val_loss_rise: float | Missing  # smoothed, as a share of its lowest
    loss_step: float | Missing  # of the lowest validation loss, if that is on the same axis
    train_loss_fall: float | Missing  # since validation turned, as a share of the loss then
    saved_is_best: bool  # the saved scores are those of the best AUC's or the best loss's step
    stopped_early: bool  # and that is clearly not the last step


@dataclass(frozen=True)
class Training:
    train_loss: Curve | Missing
    val_loss: Curve | Missing
    val_auc: Curve | Missing
    divergence: Divergence | Missing
    progress: Progress | Missing
    best: BestStep | Missing
    second_half_auc_gain: float | Missing  # smoothed


@dataclass(frozen=True)
class LoggedMetric:
    first: float
    last: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Replay:
    mistake: Mistake
    auc: float
    matches: bool


@dataclass(frozen=True)
class LoggedLoss:
    """The logged validation loss against the saved scores' log loss. It may neither match nor differ."""

    logged: float  # the last, the lowest or that of the best AUC, whichever is nearest
    saved: float
    matches: bool
    differs: bool  # clearly, and nothing in the set-up accounts for it


@dataclass(frozen=True)
class LoggedAuc:
    """The AUC that the run claims, against the one recomputed from its scores."""

    value: float  # the claim that a replay explains, else the one that disagrees, else the nearest
    source: Literal["curve", "reported_auc"]
    curve_distance: float  # to the nearer of the last and the best logged AUC; 0 with no curve
    nearest_point_distance: float  # to any logged point; 0 with no curve
    reported_distance: float  # beyond its rounding; 0 if there is no `reported_auc`
    explained_by: Mistake | Literal[""]  # empty if no replay matches
    replays: tuple[Replay, ...]  # empty where the figures agree
    loss: LoggedLoss | Missing


@dataclass(frozen=True)
class SampledGap:
    source: Literal["rows", "log"]
    sampled_auc: Estimate
    gap: Estimate  # sampled minus full
    rows: int | Missing
    click_gauc_gap: Estimate | Missing  # the same gap in click-weighted GAUC
    sampled_ndcg: float | Missing


@dataclass(frozen=True)
class SimulatedGap:
    """What a sampler would give on these scores. It is a replay, not a measurement."""

    sampler: str
    configured: bool
    auc: float
    gap: float


@dataclass(frozen=True)
class Sampling:
    measured: SampledGap | Missing
    simulated: tuple[SimulatedGap, ...]  # empty unless the config names a sampler
