"""A trained model with its evaluation, ready to be saved as a run folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from diagnose import save_run
from diagnose.datatypes.options import Language
from diagnose.demo.feed import Impressions
from diagnose.demo.trainer import Model
from diagnose.stats.arrays import Reals

_DEVICES = np.array(["android", "ios", "web"])


@dataclass(frozen=True)
class Evaluation:
    model: Model
    shown: Impressions
    scores: Reals
    curves: Mapping[str, list[float]] | None
    sampled: Impressions | None = None
    served_scores: Reals | None = None
    config: Mapping[str, str] = field(default_factory=dict)  # beside the recipe's

    @classmethod
    def of(cls, model: Model, shown: Impressions) -> "Evaluation":
        return cls(model, shown, model.predict(shown), model.curves)

    def save(self, folder: Path) -> None:
        shown, sampled, row_ids = self.shown, self.sampled, np.arange(len(self.shown))
        save_run(
            folder,
            labels=shown.clicks,
            scores=self.scores,
            groups=shown.users,
            items=shown.items,
            row_ids=row_ids,
            timestamps=shown.times,
            slices={"device": _DEVICES[shown.users % len(_DEVICES)]},
            curves=self.curves,
            config={**self.model.recipe.config(), **self.config},
            training=_columns(self.model.training) | {"timestamp": self.model.training.times},
            sampled=_columns(sampled) | {"score": self.model.predict(sampled)} if sampled else None,
            served=None if self.served_scores is None else {"row_id": row_ids, "score": self.served_scores},
        )


def _columns(shown: Impressions) -> dict[str, Any]:
    return {"user_id": shown.users, "item_id": shown.items, "label": shown.clicks}


class Saveable(Protocol):
    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Experiment:
    run: Saveable
    baseline: Saveable | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    outcome: Mapping[Language, str] = field(default_factory=dict)  # what was measured, for the story
