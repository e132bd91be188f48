"""How each demo trains and evaluates. A scenario takes `fixed`: whether the report's advice is followed."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from diagnose.demo import shop
from diagnose.demo.comparison import compare_losses
from diagnose.demo.experiment import Evaluation, Experiment
from diagnose.demo.feed import ITEM, MATCH, USER, Audience, Feed, Impressions
from diagnose.demo.position import logged_position
from diagnose.demo.recipe import Recipe
from diagnose.demo.trainer import train
from diagnose.demo.two_tasks import trade_off

_AUDIENCE = Audience()
_CLICK_MODEL = Recipe()
_RANKER = Recipe(loss="pairwise_logistic")
_OLD_MODEL = Recipe(features=USER[:1] + ITEM + MATCH[:6])


def _evaluate(
    recipe: Recipe, audience: Audience = _AUDIENCE, training_rows: int = 60_000, validation_rows: int = 60_000
) -> Evaluation:
    """Train on one week of the feed and score the next. The same sizes give the same rows."""
    feed = Feed(audience, seed=1)
    training, validation = feed.week(0, training_rows), feed.week(1, validation_rows)
    return Evaluation.of(train(feed, training, validation, recipe), validation)


def _uniform_sample(run: Evaluation) -> Impressions:
    return run.shown.take(run.shown.clicks | (run.model.feed.rng.random(len(run.shown)) < 0.2))


def _objective(fixed: bool) -> Experiment:
    recipe = Recipe(features=USER + ITEM + MATCH[:6])
    if fixed:
        recipe = Recipe(features=USER[:1] + ITEM + MATCH, loss="bce+pairwise", pairs_within_user=True)
    return Experiment(_evaluate(recipe), baseline=_evaluate(_OLD_MODEL))


def _sampling(fixed: bool) -> Experiment:
    run = _evaluate(_CLICK_MODEL, Audience(shelf=200, match_effect=1.2))
    sampled = _uniform_sample(run)
    if not fixed:
        items = np.where(sampled.clicks, sampled.items, run.model.feed.random_items(len(sampled)))
        sampled = replace(sampled, items=items)
    return Experiment(replace(run, sampled=sampled))


def _ties(fixed: bool) -> Experiment:
    run = _evaluate(_CLICK_MODEL)
    if fixed:
        return Experiment(run)
    bands = np.searchsorted(np.quantile(run.scores, [0.2, 0.4, 0.6, 0.8]), run.scores)
    band_means = np.bincount(bands, run.scores) / np.bincount(bands)
    # The job that bands the scores knows nothing of the training log.
    return Experiment(replace(run, scores=band_means[bands], curves=None))


def _scope(fixed: bool) -> Experiment:
    return Experiment(_evaluate(_CLICK_MODEL if fixed else Recipe(features=USER), Audience(user_effect=1.2)))


def _noise(fixed: bool) -> Experiment:
    return Experiment(_evaluate(_CLICK_MODEL, training_rows=50_000, validation_rows=80_000 if fixed else 300))


def _head(fixed: bool) -> Experiment:
    audience = Audience(activity_skew=1.8, heavy_taste_angle=90, item_effect=1.2, match_effect=0.5)
    return Experiment(_evaluate(Recipe(activity_power=-0.5 if fixed else 0), audience))


def _overfit(fixed: bool) -> Experiment:
    recipe = Recipe(width=64, epochs=60, batch_size=64, learning_rate=0.005, keeps_best_epoch=fixed)
    return Experiment(_evaluate(recipe, training_rows=6000, validation_rows=30_000))


def _hinge(fixed: bool) -> Experiment:
    recipe = replace(_RANKER, sampler="mixed") if fixed else Recipe(loss="hinge", sampler="in_batch")
    audience = Audience(shelf=12, match_effect=4, user_effect=0.2)
    return Experiment(_evaluate(replace(recipe, learning_rate=0.0005), audience))


def _temperature(fixed: bool) -> Experiment:
    return Experiment(_evaluate(replace(_RANKER, bounded=True, temperature=1 if fixed else 10)))


def _hard_negatives(fixed: bool) -> Experiment:
    return Experiment(_evaluate(replace(_RANKER, sampler="mixed" if fixed else "hard")))


def _down_sampling(fixed: bool) -> Experiment:
    recipe = Recipe(negative_keep_rate=0.1, corrects_keep_rate=fixed)
    return Experiment(_evaluate(recipe, Audience(click_rate=0.02), 400_000, 150_000))


def _healthy(_: bool) -> Experiment:
    run = _evaluate(_CLICK_MODEL)
    run = replace(
        run,
        sampled=_uniform_sample(run),
        served_scores=run.scores.astype(np.float32),
        config={"eval_negative_sampler": "uniform"},
    )
    return Experiment(run, _evaluate(Recipe(features=USER + ITEM + MATCH[:6])), {"slice": ("device",)})


SCENARIOS: Mapping[str, Callable[[bool], Experiment]] = {
    "objective": _objective,
    "sampling": _sampling,
    "ties": _ties,
    "scope": _scope,
    "noise": _noise,
    "head": _head,
    "overfit": _overfit,
    "hinge": _hinge,
    "temperature": _temperature,
    "hard-negatives": _hard_negatives,
    "down-sampling": _down_sampling,
    "position": logged_position,
    "leak": shop.leak,
    "broken-feed": shop.broken_feed,
    "unused-column": shop.unused_column,
    "two-tasks": trade_off,
    "healthy": _healthy,
    "losses": lambda _: compare_losses(),
}
