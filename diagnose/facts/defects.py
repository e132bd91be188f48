"""Facts about slips in the pipeline that leave a mark on the saved rows."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Condition, Missing


@dataclass(frozen=True)
class UndoneBand:
    """A tenth of the rows by score, with its mean prediction as saved and without the extra activation."""

    saved: float
    undone: float
    observed: float


@dataclass(frozen=True)
class Squashing:
    """The scores fit the range of a probability that went through one more activation."""

    by: Literal["sigmoid", "softmax"]  # a softmax over the two classes' probabilities
    low: float  # the ends of that range
    high: float
    saved_mean: float
    undone_mean: float
    saved_ece: float | Missing  # over `bands`
    undone_ece: float | Missing
    bands: tuple[UndoneBand, ...]  # empty with no labels


@dataclass(frozen=True)
class BatchSoftmax:
    """Each batch of scores sums to 1, and the batches are not the lists of a ranking task."""

    size: int
    is_usual_size: bool  # the config states it, or it is the whole file or a size that lists rarely have
    sums: tuple[float, ...]  # of the first batches; empty where the rows are out of order
    auc_gain: float | Missing  # AUC within the batches, which the softmax leaves alone, minus pooled AUC


@dataclass(frozen=True)
class Activation:
    """Each list holds one entry if the scores show that mistake, and none if not."""

    one_unit: bool  # every score is 1
    squashed: tuple[Squashing, ...]
    down_the_batch: tuple[BatchSoftmax, ...]


@dataclass(frozen=True)
class Crowding:
    """How close the probabilities lie to one value, and whether that is the base rate."""

    centre: float
    low: float  # the 1st percentile
    high: float  # the 99th
    spread: float  # of the logits, as a normal distribution's standard deviation
    at_base_rate: bool  # of the validation or the training rows, or the one that the logged loss implies
    entropy: float  # the log loss of always predicting `centre`, where that is the rate
    loss_settled: bool  # a logged loss ends at that entropy
    loss_lower: bool  # the logged validation loss ends clearly under it, so the model did learn
    trees: bool  # the config has a tree model's settings


@dataclass(frozen=True)
class Stretch:
    """Consecutive rows that rank far worse than their own scores would elsewhere in the file."""

    first: int  # the first data row is 1
    last: int
    part: int  # the number of the part file that it fills, from 1; else 0
    auc: Estimate
    shift: int  # each score belongs to the label this many rows further down; 0 if no shift fits


@dataclass(frozen=True)
class FileBand:
    first: int
    last: int
    auc: float


@dataclass(frozen=True)
class Misalignment:
    """Stretches at chance that no period, slice or feature sets apart. With none, the rest is undefined."""

    stretches: tuple[Stretch, ...]  # the longest first
    share: float  # of the rows
    where: tuple[Condition, ...]
    auc_without: Estimate | Missing
    profile: tuple[FileBand, ...]  # AUC along the file


@dataclass(frozen=True)
class GroupOverlap:
    """Validation rows whose group was trained on, in a run whose labels may be fixed within a group."""

    column: str
    share: float
    # How much likelier a positive's group is to be positive in training than a negative's: 1 if it is fixed.
    fixedness: float
    rows_a_group: float  # on average, in the table where that is more
    trained_auc: Estimate | Missing
    fresh_auc: Estimate | Missing
    gap: Estimate | Missing  # fresh minus trained


@dataclass(frozen=True)
class Repeats:
    """Rows that repeat an earlier row's group, item and exact time."""

    columns: tuple[str, ...]
    rows: int
    share: float
    auc_of_first: Estimate | Missing  # with only the first copy of each


@dataclass(frozen=True)
class FalseNegatives:
    """Drawn negatives that are the same group's positives, in the same table or in training."""

    columns: tuple[str, ...]  # the group and the item
    rows: int
    share: float  # of the negatives
    here: int  # those whose positive is in the same table
    repeated: int  # rows that repeat another's group, item and label
    auc_with: Estimate | Missing
    auc_without: Estimate | Missing


@dataclass(frozen=True)
class InterpolatedColumn:
    name: str
    share: float  # of the resampled class, the rows whose value lies between two real ones


@dataclass(frozen=True)
class Synthetic:
    """Rows of one class with values between those that the other class shows to be whole or discrete."""

    of_positives: bool
    columns: tuple[InterpolatedColumn, ...]  # the most affected first
    share: float  # of that class, in any of the columns
    auc_without: Estimate | Missing
    rate_without: float  # of positives
