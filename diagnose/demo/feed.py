"""A simulated feed: users are shown items, and click on some."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Reals
from diagnose.stats.losses import sigmoid

Indices = NDArray[np.int64]

# The columns of the feature matrix: who the user is, what the item is, and how well the two match.
USER = tuple(range(6))
ITEM = tuple(range(6, 12))
MATCH = tuple(range(12, 20))
ALL_FEATURES = USER + ITEM + MATCH

_ITEMS = 1000
_FIRST_DAY = np.datetime64("2025-03-03", "s")
_WEEK = np.timedelta64(7, "D")


@dataclass(frozen=True)
class Audience:
    """How clicks come about. Each effect is a standard deviation on the logit scale."""

    users: int = 3000
    click_rate: float = 0.12
    user_effect: float = 0.6
    item_effect: float = 0.8
    match_effect: float = 0.8
    activity_skew: float = 0.8  # the spread of log activity
    heavy_taste_angle: float = 0.0  # in degrees, between what the busiest tenth and the rest like in an item
    shelf: int = _ITEMS  # a user is only ever shown this many items, the best matches


@dataclass(frozen=True)
class Impressions:
    users: Indices
    items: Indices
    clicks: NDArray[np.bool_]
    times: NDArray[np.datetime64]

    def __len__(self) -> int:
        return len(self.clicks)

    def take(self, rows: NDArray[Any]) -> "Impressions":
        return Impressions(self.users[rows], self.items[rows], self.clicks[rows], self.times[rows])


class Feed:
    def __init__(self, audience: Audience, seed: int) -> None:
        self.audience = audience
        self.rng = np.random.default_rng(seed)
        self._traits = self.rng.normal(size=(audience.users, len(USER)))
        self._qualities = self.rng.normal(size=(_ITEMS, len(ITEM)))
        self._tastes = self._directions(audience.users)
        self._themes = self._directions(_ITEMS)
        activity = self.rng.lognormal(sigma=audience.activity_skew, size=audience.users)
        self._activity = activity / activity.sum()
        self._is_heavy = activity > np.quantile(activity, 0.9)
        matches = self._tastes @ self._themes.T
        # Sorted, because the order that a partition leaves depends on the processor.
        self._shelves = np.sort(np.argpartition(-matches, audience.shelf - 1)[:, : audience.shelf])
        self._intercept = self._fit_intercept()

    def features(self, users: Indices, items: Indices) -> Reals:
        return np.hstack(
            [self._traits[users], self._qualities[items], self._tastes[users] * self._themes[items]]
        )

    def week(self, number: int, rows: int) -> Impressions:
        """Fresh impressions, in time order."""
        users, items = self._show(rows)
        clicks = self.rng.random(rows) < sigmoid(self._intercept + self._appeal(users, items))
        seconds = np.sort(self.rng.integers(_WEEK // np.timedelta64(1, "s"), size=rows))
        return Impressions(users, items, clicks, _FIRST_DAY + number * _WEEK + seconds)

    def random_items(self, count: int) -> Indices:
        """Draw items from the whole catalogue, shown or not."""
        return self.rng.integers(_ITEMS, size=count)

    def _directions(self, count: int) -> Reals:
        """Vectors of one length, so that no user or item matches everything better than another."""
        vectors = self.rng.normal(size=(count, len(MATCH)))
        return np.asarray(vectors / np.sqrt(np.mean(vectors**2, axis=1, keepdims=True)))

    def _show(self, rows: int) -> tuple[Indices, Indices]:
        users = self.rng.choice(self.audience.users, size=rows, p=self._activity)
        return users, self._shelves[users, self.rng.integers(self.audience.shelf, size=rows)]

    def _appeal(self, users: Indices, items: Indices) -> Reals:
        features = self.features(users, items)

        def total(columns: tuple[int, ...]) -> Reals:
            return np.asarray(features[:, columns].sum(axis=1) / np.sqrt(len(columns)))

        angle = np.radians(self.audience.heavy_taste_angle) * self._is_heavy[users]
        quality = np.cos(angle) * total(ITEM[:3]) + np.sin(angle) * total(ITEM[3:])
        return np.asarray(
            self.audience.user_effect * total(USER)
            + self.audience.item_effect * quality
            + self.audience.match_effect * total(MATCH)
        )

    def _fit_intercept(self) -> float:
        appeal = self._appeal(*self._show(20_000))
        intercept = -float(appeal.mean())
        for _ in range(20):
            intercept += float(np.log(self.audience.click_rate / sigmoid(intercept + appeal).mean()))
        return intercept
