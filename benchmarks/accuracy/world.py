"""A simulated validation set and a calibrated model of it, as a draft that faults then spoil."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from benchmarks.accuracy.curves import Curves

Array = NDArray[Any]
Columns = dict[str, Array]

DAY = np.timedelta64(86_400, "s")
START = np.datetime64("2025-03-10", "s")
_NORMAL_GRID = ndtri((np.arange(400) + 0.5) / 400)


@dataclass(frozen=True)
class World:
    rows: int
    rate: float  # of positives
    auc: float
    rows_per_user: float = 20
    activity_skew: float = 0.8  # the spread of log activity
    between_share: float = 0.2  # of the signal's variance, the part that is constant within a user
    hidden_effect: float = 0.3  # each user's own leaning, on the logit scale, which no model sees
    days: int = 7
    regions: int = 5

    @property
    def users(self) -> int:
        return max(round(self.rows / self.rows_per_user), 1)

    @property
    def is_small(self) -> bool:
        """Small enough that a `noise.*` finding is no false alarm."""
        return self.rows * min(self.rate, 1 - self.rate) < 2000 or self.users < 500


def random_world(rng: np.random.Generator, rows: int) -> World:
    """From 30,000 rows up, it holds at least 3,000 positives."""
    return World(
        rows=rows,
        rate=log_uniform(rng, np.clip(3000 / rows, 0.02, 0.1), 0.4),
        auc=rng.uniform(0.72, 0.86),
        rows_per_user=log_uniform(rng, 8, 30),
        activity_skew=rng.uniform(0.3, 1.1),
        between_share=rng.uniform(0, 0.35),
        hidden_effect=rng.uniform(0, 0.4),
        days=int(rng.integers(3, 8)),
        regions=int(rng.integers(3, 7)),
    )


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def intercept_for(signal: Array, rate: float) -> float:
    """The shift at which the mean probability is `rate`."""
    shift = float(logit(rate))
    for _ in range(30):
        probabilities = expit(signal + shift)
        shift -= np.clip((probabilities.mean() - rate) / np.mean(probabilities * (1 - probabilities)), -2, 2)
    return shift


@cache
def spread_for(auc: float, rate: float) -> float:
    """The standard deviation of normal logits that gives this AUC."""
    spreads = np.geomspace(0.01, 60, 40)
    aucs = []
    for spread in spreads:
        p = expit(spread * _NORMAL_GRID + intercept_for(spread * _NORMAL_GRID, rate))
        aucs.append(p @ (np.cumsum(1 - p) - (1 - p) / 2) / p.sum() / (1 - p).sum())
    return float(np.interp(auc, [0.5, *aucs], [0, *spreads]))


@dataclass
class Draft:
    """A run before it is written. `between + within` is the signal: the part of the logit a model can see."""

    world: World
    rng: np.random.Generator
    columns: Columns = field(init=False)  # of the validation table
    between: Array = field(init=False)
    within: Array = field(init=False)
    hidden: Array = field(init=False)
    intercept: float = field(init=False)
    shown: set[str] = field(default_factory=lambda: {"label", "score"})  # the columns that are saved
    tables: dict[str, Columns] = field(default_factory=dict)  # train, sampled, online
    baseline: Array | None = None  # its scores on the same rows
    baseline_rows: Columns | None = None  # where it has rows that the run lacks
    curves: Curves | None = None
    config: dict[str, str | float] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        world, rng = self.world, self.rng
        activity = rng.lognormal(sigma=world.activity_skew, size=world.users)
        sizes = rng.multinomial(world.rows, activity / activity.sum())
        users = rng.permutation(np.repeat(np.arange(world.users), sizes))
        self.columns = {
            "row_id": np.arange(world.rows),
            "user_id": users,
            "item_id": (max(world.rows // 40, 20) * rng.random(world.rows) ** 3).astype(np.int64),
            "timestamp": START + rng.integers(world.days * 86_400, size=world.rows),
            "region": rng.integers(world.regions, size=world.rows),
        }
        spread = spread_for(world.auc, world.rate)
        self.between = rng.normal(scale=spread * np.sqrt(world.between_share), size=world.users)[users]
        self.within = rng.normal(scale=spread * np.sqrt(1 - world.between_share), size=world.rows)
        self.hidden = rng.normal(scale=world.hidden_effect, size=world.users)[users]
        self.intercept = intercept_for(np.hypot(spread, world.hidden_effect) * _NORMAL_GRID, world.rate)
        self.draw_labels()

    @property
    def labels(self) -> Array:
        return self.columns["label"]

    @property
    def scores(self) -> Array:
        return self.columns["score"]

    @scores.setter
    def scores(self, scores: Array) -> None:
        self.columns["score"] = scores

    @property
    def logits(self) -> Array:
        return np.asarray(logit(self.scores))

    def draw_labels(self) -> None:
        """Also resets the scores to the true probabilities, given the signal."""
        signal = self.between + self.within
        chances = expit(self.intercept + signal + self.hidden)
        self.columns["label"] = (self.rng.random(len(signal)) < chances).astype(np.int8)
        self.scores = self.probabilities(signal, self.world.hidden_effect**2)

    def weaker_model(self, between_known: float, within_known: float) -> Array:
        """Calibrated probabilities from a model that sees only these shares of each part's variance."""
        world = self.world
        variance = spread_for(world.auc, world.rate) ** 2
        signal, unseen = np.zeros(world.rows), world.hidden_effect**2
        user_noise = self.rng.normal(size=world.users)[self.columns["user_id"]]
        for part, share, known, noise in (
            (self.between, world.between_share, between_known, user_noise),
            (self.within, 1 - world.between_share, within_known, self.rng.normal(size=world.rows)),
        ):
            signal += known * part + np.sqrt(known * (1 - known) * share * variance) * noise
            unseen += (1 - known) * share * variance
        return self.probabilities(signal, unseen)

    def share_known(self, auc_loss: float, share: float = 1) -> float:
        """Of the signal's variance, or of that share of it, what is left when AUC is so much lower."""
        world = self.world
        full = spread_for(world.auc, world.rate) ** 2
        lost = full - spread_for(world.auc - auc_loss, world.rate) ** 2
        return max(1 - lost / (share * full), 0)

    def weaken(self, rows: Array, auc_loss: float) -> None:
        """Make these rows less predictable. The model stays calibrated."""
        scale = np.where(rows, np.sqrt(self.share_known(auc_loss)), 1)
        self.between, self.within = self.between * scale, self.within * scale
        self.draw_labels()

    def random_rows(self, share: float) -> Array:
        return self.rng.choice(len(self.labels), size=round(share * len(self.labels)), replace=False)

    def rows_of(self, rows: Array) -> Columns:
        return {name: column[rows] for name, column in self.columns.items()}

    def is_head(self, column: str) -> Array:
        sizes = np.bincount(self.columns[column])
        return np.asarray(sizes[self.columns[column]] > np.quantile(sizes[sizes > 0], 0.9))

    def probabilities(self, signal: Array, unseen_variance: float) -> Array:
        nodes, weights = np.polynomial.hermite_e.hermegauss(5)
        logits = self.intercept + signal[:, None] + np.sqrt(unseen_variance) * nodes
        return np.asarray(np.clip(expit(logits) @ (weights / weights.sum()), 1e-15, 1 - 1e-15))
