"""One network with a click head and a conversion head, which trade off through the layer that they share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diagnose import metrics, save_run
from diagnose.demo.experiment import Experiment
from diagnose.demo.feed import ALL_FEATURES, ITEM, MATCH, Audience, Feed, Impressions
from diagnose.demo.network import Adam
from diagnose.stats.arrays import Bools, Reals
from diagnose.stats.losses import cross_entropy, cross_entropy_slope, sigmoid

TASKS = ("click", "conversion")
_EPOCHS, _BATCH_ROWS, _LEARNING_RATE = 10, 256, 0.002


@dataclass(frozen=True)
class Week:
    shown: Impressions
    features: Reals
    labels: Bools  # one column a task

    @classmethod
    def of(cls, feed: Feed, number: int, rows: int) -> "Week":
        """People buy partly for other reasons than they click for, and only after a click."""
        shown = feed.week(number, rows)
        features = feed.features(shown.users, shown.items)
        appeal = features[:, ITEM[:5]].sum(axis=1) * 0.55 - 1
        converts = shown.clicks & (feed.rng.random(rows) < sigmoid(appeal))
        return cls(shown, features, np.stack([shown.clicks, converts], axis=1))


@dataclass(frozen=True)
class TwoHeads:
    validation: Week
    scores: Reals  # pCTR and pCVR
    curves: Mapping[str, list[float]]

    def save(self, folder: Path) -> None:
        week = self.validation
        save_run(
            folder,
            labels=dict(zip(TASKS, week.labels.T, strict=True)),
            scores=dict(zip(TASKS, self.scores.T, strict=True)),
            given={"conversion": "click"},
            groups=week.shown.users,
            row_ids=np.arange(len(self.scores)),
            curves=self.curves,
            config={"loss": "bce"},
        )


def _train(
    training: Week, validation: Week, columns: tuple[int, ...], width: int, conversion_weight: float
) -> TwoHeads:
    rng, inputs = np.random.default_rng(0), len(columns)
    parameters = rng.normal(0, 0.1, (inputs + 2) * width + 2)
    shared, heads, biases = np.split(parameters, [inputs * width, (inputs + 2) * width])
    shared, heads = shared.reshape(inputs, width), heads.reshape(width, 2)
    counted = np.stack([np.ones(len(training.labels), bool), training.shown.clicks], axis=1)
    rates = training.labels.sum(axis=0) / counted.sum(axis=0)
    biases[:] = np.log(rates / (1 - rates))
    features, weights, optimiser = (
        training.features[:, columns],
        counted * [1, conversion_weight],
        Adam(parameters),
    )
    curves: dict[str, list[float]] = {
        f"{curve}_{task}": [] for curve in ("train_loss", "val_auc") for task in TASKS
    }
    for epoch in range(_EPOCHS):
        for rows in np.array_split(rng.permutation(len(features)), len(features) // _BATCH_ROWS):
            hidden = features[rows] @ shared
            slopes = (
                cross_entropy_slope(hidden @ heads + biases, training.labels[rows])
                * weights[rows]
                / len(rows)
            )
            gradients = (features[rows].T @ (slopes @ heads.T), hidden.T @ slopes, slopes.sum(axis=0))
            optimiser.step(
                np.concatenate([g.ravel() for g in gradients]), _LEARNING_RATE * (1 - epoch / _EPOCHS)
            )
        losses = cross_entropy(features @ shared @ heads + biases, training.labels)
        scores = sigmoid(validation.features[:, columns] @ shared @ heads + biases)
        for at, (task, judged) in enumerate(
            zip(TASKS, (np.ones(len(scores), bool), validation.shown.clicks), strict=True)
        ):
            curves[f"train_loss_{task}"].append(float(losses[counted[:, at], at].mean()))
            curves[f"val_auc_{task}"].append(metrics.auc(validation.labels[judged, at], scores[judged, at]))
    return TwoHeads(validation, scores, curves)


def trade_off(fixed: bool) -> Experiment:
    """The candidate adds features for clicks. Its fault is a shared layer too narrow for both tasks."""
    feed = Feed(Audience(click_rate=0.2), seed=1)
    training, validation = Week.of(feed, 0, 60_000), Week.of(feed, 1, 100_000)
    old_columns = tuple(column for column in ALL_FEATURES if column not in MATCH[5:])
    return Experiment(
        _train(training, validation, ALL_FEATURES, 4 if fixed else 1, 1 if fixed else 0.1),
        baseline=_train(training, validation, old_columns, 4, 1),
    )
