"""What the user should know about how a run was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    """`key` names a sentence under `[note]` in `reports/`. The values hold no id and no absolute path."""

    key: str
    values: Mapping[str, object] = field(default_factory=dict, hash=False)
    problem: bool = False  # something could not be read, or was only partly compared
