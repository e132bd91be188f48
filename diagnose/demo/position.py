"""A click model that is given the position in which each row was shown."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diagnose import save_run
from diagnose.demo.experiment import Experiment
from diagnose.demo.feed import ALL_FEATURES, MATCH, Audience, Feed, Indices
from diagnose.demo.network import Adam, Network
from diagnose.stats.arrays import Bools, Reals
from diagnose.stats.losses import cross_entropy_slope, sigmoid

_POSITIONS, _POSITION_COLUMN, _TYPICAL_POSITION = 6, len(ALL_FEATURES), 3
_EPOCHS, _BATCH_ROWS, _LEARNING_RATE = 10, 256, 0.001


@dataclass(frozen=True)
class Week:
    users: Indices
    features: Reals
    positions: Indices
    clicks: Bools

    @classmethod
    def of(cls, feed: Feed, number: int, rows: int) -> "Week":
        """The lower a row is shown, the less likely it is to be seen at all."""
        shown, positions = feed.week(number, rows), feed.rng.integers(1, _POSITIONS + 1, size=rows)
        seen = feed.rng.random(rows) < positions**-0.7
        return cls(shown.users, feed.features(shown.users, shown.items), positions, shown.clicks & seen)

    def inputs(self, positions: Indices | int) -> Reals:
        return np.column_stack([self.features, np.broadcast_to(2 * np.log(positions) - 2, len(self.users))])


@dataclass(frozen=True)
class Scored:
    week: Week
    scores: Reals

    def save(self, folder: Path) -> None:
        week = self.week
        save_run(
            folder,
            labels=week.clicks,
            scores=self.scores,
            groups=week.users,
            positions=week.positions,
            row_ids=np.arange(len(self.scores)),
            config={"loss": "bce"},
        )


def _train(week: Week, columns: tuple[int, ...]) -> Network:
    rng, inputs = np.random.default_rng(0), week.inputs(week.positions)
    network = Network(columns, 16, False, rng)
    network.start_at(np.log(week.clicks.sum() / (~week.clicks).sum()))
    optimiser = Adam(network.parameters)
    for epoch in range(_EPOCHS):
        for rows in np.array_split(rng.permutation(len(inputs)), len(inputs) // _BATCH_ROWS):
            slopes = cross_entropy_slope(network.scores(inputs[rows]), week.clicks[rows]) / len(rows)
            optimiser.step(network.gradient(inputs[rows], slopes), _LEARNING_RATE * (1 - epoch / _EPOCHS))
    return network


def logged_position(fixed: bool) -> Experiment:
    feed = Feed(Audience(click_rate=0.2), seed=1)
    training, validation = Week.of(feed, 0, 60_000), Week.of(feed, 1, 80_000)
    old_columns = tuple(column for column in ALL_FEATURES if column not in MATCH[5:])
    old, new = (
        _train(training, columns)
        for columns in (old_columns, (*(ALL_FEATURES if fixed else old_columns), _POSITION_COLUMN))
    )
    inputs = validation.inputs(_TYPICAL_POSITION if fixed else validation.positions)
    run, baseline = (Scored(validation, sigmoid(network.scores(inputs))) for network in (new, old))
    return Experiment(run, baseline)
