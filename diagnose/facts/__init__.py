"""Everything measured about a run: what `measure` hands to `judge` and `render`.

Rule conditions are expressions over the fields of `Facts`. Facts hold plain Python values, none of
them NaN or infinite, and no user or item id. Shares run from 0 to 1. Scores and thresholds are on
the scale that the user saved. A fact that is undefined is a `Missing`, which says why.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from diagnose.datatypes.log import ConfigValue
from diagnose.facts.auction import Bids, Positions
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Comparison
from diagnose.facts.defects import (
    Activation,
    Crowding,
    FalseNegatives,
    GroupOverlap,
    Misalignment,
    Repeats,
    Synthetic,
)
from diagnose.facts.features import Features
from diagnose.facts.groups import Grouping, ItemHead
from diagnose.facts.labels import Maturity, Selection
from diagnose.facts.launch import Cutoffs, Decision, LostRows, Serving, Shift, Timeline
from diagnose.facts.review import Review
from diagnose.facts.rows import ClassRatio, ColdStart, Data
from diagnose.facts.samples import Samples
from diagnose.facts.scores import Calibration, Correction, Noise, Pairs, Ranking, Scores, Ties
from diagnose.facts.segments import SegmentRatios, Slicing
from diagnose.facts.training import ConfigFacts, LoggedAuc, LoggedMetric, Sampling, Training


@dataclass(frozen=True)
class Facts:
    data: Data
    scores: Scores
    activation: Activation | Missing
    crowding: Crowding | Missing
    misalignment: Misalignment | Missing
    repeats: Repeats | Missing
    group_overlaps: tuple[GroupOverlap, ...] | Missing  # the most fixed first
    synthetic: tuple[Synthetic, ...] | Missing
    false_negatives: FalseNegatives | Missing
    features: Features | Missing
    ranking: Ranking | Missing
    ties: Ties | Missing
    noise: Noise | Missing
    pairs: Pairs | Missing
    calibration: Calibration | Missing
    correction: Correction | Missing
    groups: Grouping | Missing  # by the first group column
    other_groups: tuple[Grouping, ...]
    item_heads: tuple[ItemHead, ...] | Missing  # the weakest tail first
    config: ConfigFacts
    training: Training
    sampling: Sampling
    logged_auc: LoggedAuc | Missing
    class_ratio: ClassRatio | Missing
    cold_starts: tuple[ColdStart, ...] | Missing  # the clearest loss first
    samples: Samples | Missing
    serving: Serving | Missing
    comparison: Comparison | Missing
    lost_rows: LostRows | Missing
    shift: Shift | Missing
    decision: Decision | Missing
    slices: Slicing | Missing
    segment_calibration: SegmentRatios | Missing
    positions: Positions | Missing
    bids: Bids | Missing
    indeterminate_rows: int  # whose label is neither `--positive` nor `--negative`
    timeline: Timeline | Missing
    cutoffs: Cutoffs | Missing
    maturity: Maturity | Missing
    selection: Selection | Missing
    review: Review
    # For a team's own rules; no output lists them.
    config_values: Mapping[str, ConfigValue]
    logged: Mapping[str, LoggedMetric]
