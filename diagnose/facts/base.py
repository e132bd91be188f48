"""What many facts share: why one can be undefined, and how rows are placed."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal


class Reason(StrEnum):
    # An input is missing.
    NO_LABELS = auto()
    NO_GROUPS = auto()
    NO_ITEMS = auto()
    NO_ROW_IDS = auto()
    NO_TIMES = auto()
    NO_SLICES = auto()
    NO_FEATURES = auto()
    NO_TRAIN_LOSS = auto()
    NO_VAL_LOSS = auto()
    NO_VAL_AUC = auto()
    NO_LOGGED_AUC = auto()  # neither a validation AUC curve nor `reported_auc`
    NO_LOSS_NAME = auto()
    NO_SAMPLER = auto()
    NO_HARD_FRACTION = auto()
    NO_NEGATIVE_SOURCE = auto()
    NO_SAMPLING_RATE = auto()  # no keep rate, negatives per positive or class weight
    NO_SAMPLED_ROWS = auto()
    NO_FULL_ROWS = auto()  # the saved scores are themselves the sampled evaluation
    NO_CONFIG_FACT = auto()  # any other fact of the config
    NO_TRAINING_ROWS = auto()
    NO_TRAINING_LABELS = auto()
    NO_TRAINING_FEATURES = auto()
    NO_TRAINING_TIMES = auto()  # either table lacks a timestamp
    NO_TRAINING_IDS = auto()  # the tables share no group or item column
    NO_SHARED_FEATURES = auto()  # the tables share neither a timestamp nor features
    NO_SERVED_SCORES = auto()
    NO_SERVED_FEATURES = auto()
    NO_SERVED_MATCH = auto()  # served rows could not be matched by id
    NO_BASELINE = auto()
    NO_BASELINE_LABELS = auto()
    NO_BASELINE_GROUPS = auto()
    NO_THRESHOLD = auto()
    NO_SAMPLES = auto()  # only one sample has scores
    # The question does not arise.
    FEATURES_OFF = auto()
    RAW_SCORES = auto()
    PAIRWISE_LOSS = auto()
    NO_HEAD = auto()  # no group or item is larger than the 90th percentile
    ONE_PERIOD = auto()
    UNPAIRED = auto()
    NO_POSITIONS = auto()
    NO_BIDS = auto()
    HAS_INTERVAL = auto()  # so no stand-in for it is needed
    NO_FILE_ORDER = auto()
    SHOWN_NEGATIVES = auto()
    # The data cannot tell.
    NO_MIXED_GROUPS = auto()  # no group holds both classes
    SHORT_CURVE = auto()
    TOO_FEW_ROWS = auto()


NOT_APPLICABLE = {
    Reason.FEATURES_OFF,
    Reason.RAW_SCORES,
    Reason.PAIRWISE_LOSS,
    Reason.NO_HEAD,
    Reason.ONE_PERIOD,
    Reason.UNPAIRED,
    Reason.NO_POSITIONS,
    Reason.NO_BIDS,
    Reason.HAS_INTERVAL,
    Reason.NO_FILE_ORDER,
    Reason.SHOWN_NEGATIVES,
}
INCONCLUSIVE = {Reason.NO_MIXED_GROUPS, Reason.SHORT_CURVE, Reason.TOO_FEW_ROWS}


@dataclass(frozen=True)
class Condition:
    """Places a finding: the rows where a column has a value, or lies from `low` to `high`."""

    column: str
    value: str | None = None
    low: float | str | None = None  # a time is ISO text
    high: float | str | None = None


@dataclass(frozen=True)
class Missing:
    """Stands in for an undefined fact."""

    reason: Reason

    @property
    def status(self) -> Literal["skipped", "not_applicable", "inconclusive"]:
        """The status of a rule that needs the fact."""
        if self.reason in NOT_APPLICABLE:
            return "not_applicable"
        return "inconclusive" if self.reason in INCONCLUSIVE else "skipped"

    def __bool__(self) -> Literal[False]:
        return False
