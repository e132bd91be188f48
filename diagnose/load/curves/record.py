"""What every reader of logs returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from diagnose.datatypes.log import Series
from diagnose.load.curves.pick import Curves, loss_rank, pick, side_of
from diagnose.load.folder import File
from diagnose.load.names import words

Axis = Literal["epoch", "step"]
_FAR_FROM_ZERO = 0.01


@dataclass(frozen=True)
class Record:
    """Everything that one tool logged about one training run."""

    name: str  # the file or folder
    format: str
    folder: str  # config files near it belong to it
    files: tuple[File, ...]
    series: Mapping[str, Series]
    started: float | None = None  # epoch seconds, where the log says
    params: tuple[str, Mapping[str, str]] | None = None  # a tracker's parameters, and where they are
    left_out: int = 0  # printed figures whose step, rows or task is not certain

    @cached_property
    def curves(self) -> Curves:
        return pick(self.series)


def make_series(name: str, axis: Axis, steps: ArrayLike, values: ArrayLike) -> Series:
    """A series from points in the order logged. A restart replaces what was logged from its step on."""
    steps, values = np.asarray(steps, np.float64), np.asarray(values, np.float64)
    repeats = np.diff(steps) == 0
    if len(repeats) and repeats.all():  # logged with no step at all
        steps = np.arange(len(steps), dtype=np.float64)
    elif axis == "epoch" and 2 * repeats.sum() >= len(steps) > 0 and not (steps % 1).any():
        # Several points an epoch: spread them so that the last falls on the epoch itself.
        ends = np.flatnonzero(np.append(~repeats, True))
        sizes = np.diff(ends, prepend=-1)
        steps = steps - (np.repeat(ends, sizes) - np.arange(len(steps))) / np.repeat(sizes, sizes)
    elif len(steps) > 2 and (np.diff(steps) < 0).all():  # an export with the newest row first
        steps, values = steps[::-1], values[::-1]
    lowest_later = np.append(np.minimum.accumulate(steps[::-1])[-2::-1], np.inf)
    kept = steps < lowest_later[: len(steps)]
    return Series(name, axis, steps[kept], values[kept])


def with_epochs(logged: dict[str, Series]) -> dict[str, Series]:
    """Trackers call every axis a step. One that counts 0, 1, 2 beside far longer ones counts epochs."""
    last = max((series.steps[-1] for series in logged.values() if len(series.steps)), default=0)

    def counts_epochs(series: Series) -> bool:
        if len(series.steps) < 2:
            return False
        is_named = "epoch" in words(series.name) and (np.diff(series.steps) == 1).all()
        return bool(is_named or series.steps[-1] * 4 < last)

    return {name: replace(s, axis="epoch") if counts_epochs(s) else s for name, s in logged.items()}


def with_hidden_nans(logged: Mapping[str, Series], is_hugging_face: bool = False) -> dict[str, Series]:
    """Hugging Face logs a NaN loss as 0. Its gradient norm, or a sudden fall to 0 for good, gives it away."""
    norm = next((series for name, series in logged.items() if name.endswith("grad_norm")), None)
    found = dict(logged)
    for name, series in logged.items() if norm or is_hugging_face else ():
        is_zero = series.values == 0
        if is_zero.any() and loss_rank(name) is not None and side_of(name) in (None, "training"):
            is_nan = is_zero & np.isin(series.steps, norm.steps[~np.isfinite(norm.values)] if norm else [])
            first = int(is_zero.argmax())
            if is_hugging_face and is_zero[first:].all() and series.values[first - 1] > _FAR_FROM_ZERO:
                is_nan = is_zero
            found[name] = replace(series, values=np.where(is_nan, np.nan, series.values))
    return found
