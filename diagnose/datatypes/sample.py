"""The training, validation, test and out-of-time rows of a run."""

from dataclasses import dataclass
from typing import Literal

SampleKind = Literal["training", "validation", "test", "out_of_time", "other"]
HELD_OUT: tuple[SampleKind, ...] = ("validation", "out_of_time", "test")  # the first that a run has leads


@dataclass(frozen=True)
class Sample:
    """Rows that are never pooled with another sample's."""

    name: str  # the user's word for it, such as `oot`
    kind: SampleKind
    table: str  # its key in `Run.tables`
