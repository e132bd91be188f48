"""Facts by group and by item."""

from dataclasses import dataclass

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing


@dataclass(frozen=True)
class ActivityBand:
    """About a tenth of the groups, least active first. Groups of one size share a band."""

    smallest: int  # rows in a group
    largest: int
    groups: int
    row_share: float
    gauc: Estimate | Missing


@dataclass(frozen=True)
class PairSplit:
    """AUC = within_share * within_auc + (1 - within_share) * between_auc."""

    within_share: float
    within_auc: float | Missing
    between_auc: float | Missing


@dataclass(frozen=True)
class GroupHead:
    """Groups above the 90th percentile of size, against the rest."""

    larger_than: int  # rows
    group_share: float
    row_share: float
    pair_share: float  # of within-group pairs
    head_gauc: Estimate
    tail_gauc: Estimate
    gap: Estimate  # tail minus head


@dataclass(frozen=True)
class TopK:
    """Means over the groups that hold a positive."""

    k: int
    ndcg: Estimate
    precision: float
    recall: float
    mrr: float
    graded: bool = False  # NDCG takes each grade as its gain, over the groups that hold any
    drawn_negatives: int = 0  # above 0, each group is one positive and this many, which inflates the figures


@dataclass(frozen=True)
class Grouping:
    column: str
    count: int
    mixed: int  # groups that hold both classes
    weighting: str  # of `gauc`: impressions, clicks, uniform or a column's name
    gauc: Estimate | Missing
    impressions: Estimate | Missing
    clicks: Estimate | Missing
    uniform: Estimate | Missing
    one_class_row_share: float
    one_class_fit: float | Missing  # 1 - RMSE
    mean_score_auc: float | Missing  # with each row scored by its group's mean
    split: PairSplit
    activity: tuple[ActivityBand, ...]
    auc_spread: tuple[float, ...]  # share of mixed groups nearest to AUC 0, 0.1, ..., 1
    head: GroupHead | Missing
    top: TopK | Missing


@dataclass(frozen=True)
class ItemHead:
    """Items or creators above the 90th percentile of size, against the rest."""

    column: str
    larger_than: int
    item_share: float
    row_share: float
    pair_share: float  # of all pairs, those with a head row on either side
    head_auc: Estimate
    tail_auc: Estimate
    gap: Estimate  # tail minus head
