"""What a trainer logged: its curves and its config."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from diagnose.datatypes.note import Note
from diagnose.datatypes.source import Source

if TYPE_CHECKING:  # listing the rules or the demos must not wait for NumPy
    import numpy as np
    from numpy.typing import NDArray

ConfigValue: TypeAlias = str | float | bool


@dataclass(frozen=True)
class Series:
    """A logged quantity in step order. A NaN here was logged as NaN; blank cells are left out."""

    name: str  # as logged
    axis: Literal["epoch", "step"]
    steps: NDArray[np.float64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Config:
    """The facts of the training set-up that rules use. None means not stated."""

    # bce, focal, mse, bpr, pairwise_logistic, hinge, softmax, lambdarank, bce+pairwise or other
    loss: str | None = None
    temperature: float | None = None
    margin: float | None = None
    negative_sampler: str | None = None  # uniform, popularity, in_batch, hard, mixed or none
    hard_fraction: float | None = None
    negative_keep_rate: float | None = None
    negatives_per_positive: float | None = None
    negative_source: str | None = None  # exposed or unexposed
    positive_weight: float | None = None
    # Positives weigh as much in all as negatives, or the square root of that. It multiplies the weight above.
    balanced_classes: bool | Literal["sqrt"] | None = None
    eval_negative_sampler: str | None = None  # as negative_sampler
    batch_size: int | None = None
    eval_batch_size: int | None = None
    reported_auc: float | None = None
    score_kind: str | None = None  # probability, logit or raw
    # Every scalar by dotted key, for a team's own rules. It may hold secrets, so no output shows it.
    values: Mapping[str, ConfigValue] = field(default_factory=dict, repr=False)

    def class_weight(self, rate: float) -> float | None:
        """Give a positive's weight against a negative's, where this share of the rows is positive."""
        if not self.balanced_classes:
            return self.positive_weight
        power = 0.5 if self.balanced_classes == "sqrt" else 1
        return float(((1 - rate) / rate) ** power * (self.positive_weight or 1))


@dataclass(frozen=True)
class Log:
    """One training run's curves and the config that goes with them."""

    name: str = ""  # the file or folder of the curves
    train_loss: Series | None = None
    val_loss: Series | None = None
    val_auc: Series | None = None  # ROC AUC, from 0 to 1
    logged: Mapping[str, Series] = field(default_factory=dict)  # every series, by its logged name
    config: Config = field(default_factory=Config)  # with the folder's files and the user's facts merged in
    sources: tuple[Source, ...] = ()
    notes: tuple[Note, ...] = ()  # for the user, if this log is the one used
    cross_validated: bool = False  # the validation curves are of folds, and so not of the saved rows
    unproved: bool = False  # `val_auc` may be of other rows or another metric, unless the scores give it
