"""Where each part of a run came from."""

from dataclasses import dataclass
from typing import Literal

Artifact = Literal["validation", "sample", "sampled", "training", "served", "curves", "config", "settings"]


@dataclass(frozen=True)
class Source:
    """Where an artifact came from."""

    artifact: Artifact
    path: str  # inside the run folder, never absolute
    format: str  # such as "CSV" or "TensorBoard"
    roles: tuple[tuple[str, str], ...] = ()  # (role or fact, the column, series or key chosen for it)
