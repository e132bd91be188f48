"""The training loop."""

from dataclasses import dataclass

import numpy as np

from diagnose import metrics
from diagnose.demo.batches import Batches
from diagnose.demo.feed import Feed, Impressions
from diagnose.demo.network import Adam, Network
from diagnose.demo.objective import loss_and_gradient
from diagnose.demo.recipe import Recipe
from diagnose.stats.arrays import Reals
from diagnose.stats.losses import sigmoid

_VALIDATION_LOSS_ROWS = 20_000


@dataclass(frozen=True)
class Model:
    feed: Feed
    recipe: Recipe
    network: Network
    training: Impressions  # after any down-sampling
    curves: dict[str, list[float]]

    def predict(self, shown: Impressions) -> Reals:
        """Probabilities where the loss has a cross-entropy term, else raw scores."""
        scores = self.network.scores(self.feed.features(shown.users, shown.items))
        if self.recipe.corrects_keep_rate:
            # q = p / (p + (1 - p) / w), on the logit scale.
            scores = scores + np.log(self.recipe.negative_keep_rate)
        return sigmoid(scores) if self.recipe.uses_rows else scores


def train(feed: Feed, training: Impressions, validation: Impressions, recipe: Recipe) -> Model:
    """Recipes with the same features and width start from the same weights."""
    rng = np.random.default_rng(0)
    network = Network(recipe.features, recipe.width, recipe.bounded, rng)
    training = training.take(training.clicks | (rng.random(len(training)) < recipe.negative_keep_rate))
    if not recipe.bounded:
        network.start_at(np.log(training.clicks.sum() / (~training.clicks).sum()))
    optimiser = Adam(network.parameters)
    batches, held_out = Batches(feed, training, recipe), Batches(feed, validation, recipe)
    curves: dict[str, list[float]] = {"epoch": [], "train_loss": [], "val_loss": [], "val_auc": []}
    checkpoints = []
    for epoch in range(recipe.epochs):
        losses = []
        for rows in np.array_split(rng.permutation(len(training)), len(training) // recipe.batch_size):
            loss, gradient = loss_and_gradient(network, recipe, *batches.batch(rows, network, rng))
            optimiser.step(gradient, recipe.learning_rate * (1 - epoch / recipe.epochs))
            losses.append(loss)
        curves["epoch"].append(epoch + 1)
        curves["train_loss"].append(float(np.mean(losses)))
        curves["val_loss"].append(_validation_loss(network, recipe, held_out))
        curves["val_auc"].append(metrics.auc(validation.clicks, network.scores(held_out.features)))
        checkpoints.append(network.parameters.copy())
    if recipe.keeps_best_epoch:
        network.parameters[:] = checkpoints[int(np.argmax(curves["val_auc"]))]
    return Model(feed, recipe, network, training, curves)


def _validation_loss(network: Network, recipe: Recipe, held_out: Batches) -> float:
    """Measure the loss on the same rows and random draws in every epoch."""
    rows = np.arange(min(len(held_out.features), _VALIDATION_LOSS_ROWS))
    return loss_and_gradient(network, recipe, *held_out.batch(rows, network, np.random.default_rng(0)))[0]
