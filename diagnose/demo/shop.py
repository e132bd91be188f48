"""A purchase model on named columns, for the demos of faults in a feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose import save_run
from diagnose.demo.experiment import Experiment
from diagnose.demo.network import Adam, Network
from diagnose.stats.arrays import Bools, Reals
from diagnose.stats.losses import cross_entropy_slope, sigmoid

INPUTS = ("price", "discount", "stars", "delivery_days", "past_orders")
_MAY, _DAYS = np.datetime64("2025-05-01"), 31
_ROWS, _EPOCHS, _BATCH_ROWS, _LEARNING_RATE = 40_000, 8, 256, 0.01


@dataclass(frozen=True)
class Month:
    columns: Mapping[str, NDArray[Any]]
    days: NDArray[np.datetime64]
    bought: Bools

    @classmethod
    def of(cls, number: int) -> "Month":
        rng = np.random.default_rng(number)
        columns = {
            "price": rng.lognormal(3, 0.7, _ROWS).round(2),
            "discount": rng.choice([0, 0, 0.1, 0.2, 0.3], _ROWS),
            "stars": rng.uniform(2.5, 5, _ROWS).round(1),
            "delivery_days": rng.integers(1, 8, _ROWS),
            "past_orders": rng.poisson(3, _ROWS),
            "platform": rng.choice(["android", "ios", "web"], _ROWS, p=[0.5, 0.35, 0.15]),
        }
        appeal = 3 * columns["discount"] + 0.7 * columns["stars"] + 0.25 * columns["past_orders"]
        appeal -= 1.4 * np.log(columns["price"]) + 0.15 * columns["delivery_days"] + 1
        days = _MAY + (number - 1) * _DAYS + rng.integers(_DAYS, size=_ROWS)
        return cls(columns, days, rng.random(_ROWS) < sigmoid(appeal))

    def having(self, **columns: NDArray[Any]) -> "Month":
        return replace(self, columns={**self.columns, **columns})

    def matrix(self, inputs: Sequence[str]) -> Reals:
        return np.asarray(np.log1p(np.column_stack([self.columns[name] for name in inputs])))


@dataclass(frozen=True)
class Trained:
    training: Month
    validation: Month
    scores: Reals

    def save(self, folder: Path) -> None:
        training, validation = self.training, self.validation
        save_run(
            folder,
            labels=validation.bought,
            scores=self.scores,
            timestamps=validation.days,
            features=validation.columns,
            training={"label": training.bought, "timestamp": training.days, **training.columns},
            config={"loss": "bce"},
        )


def _train(training: Month, validation: Month, inputs: Sequence[str]) -> Experiment:
    """Inputs are standardised, and a blank is given the training mean."""
    rng, seen = np.random.default_rng(0), training.matrix(inputs)
    features, unseen = (
        np.nan_to_num((rows - seen.mean(axis=0)) / seen.std(axis=0))
        for rows in (seen, validation.matrix(inputs))
    )
    network = Network(tuple(range(len(inputs))), 8, False, rng)
    optimiser = Adam(network.parameters)
    for epoch in range(_EPOCHS):
        for rows in np.array_split(rng.permutation(_ROWS), _ROWS // _BATCH_ROWS):
            slopes = cross_entropy_slope(network.scores(features[rows]), training.bought[rows]) / len(rows)
            optimiser.step(network.gradient(features[rows], slopes), _LEARNING_RATE * (1 - epoch / _EPOCHS))
    return Experiment(Trained(training, validation, sigmoid(network.scores(unseen))))


def leak(fixed: bool) -> Experiment:
    """Buyers open the parcel's tracking page after they buy. The fix counts only earlier visits."""
    rng = np.random.default_rng(2)
    training, validation = (
        month.having(tracking_views=rng.poisson(0.1 + 2.5 * month.bought * (not fixed)))
        for month in (Month.of(0), Month.of(1))
    )
    return _train(training, validation, (*INPUTS, "tracking_views"))


def broken_feed(fixed: bool) -> Experiment:
    month = Month.of(1)
    lost = (month.columns["platform"] == "android") & (month.days >= _MAY + 11) & (not fixed)
    return _train(Month.of(0), month.having(price=np.where(lost, np.nan, month.columns["price"])), INPUTS)


def unused_column(fixed: bool) -> Experiment:
    return _train(Month.of(0), Month.of(1), [name for name in INPUTS if fixed or name != "stars"])
