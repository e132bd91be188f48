"""Cross-entropy against the pairwise logistic loss, with all else equal."""

from dataclasses import replace
from typing import get_args

from diagnose import metrics
from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.options import Language
from diagnose.demo.experiment import Evaluation, Experiment
from diagnose.demo.feed import Audience, Feed
from diagnose.demo.recipe import Recipe
from diagnose.demo.trainer import train
from diagnose.stats.losses import sigmoid
from diagnose.wording.catalogue import wording


def compare_losses() -> Experiment:
    feed = Feed(Audience(click_rate=0.05), seed=1)
    training, shown = feed.week(0, 10_000), feed.week(1, 50_000)
    recipe = Recipe(epochs=30, learning_rate=0.001)
    pointwise, pairwise = (
        Evaluation.of(train(feed, training, shown, variant), shown)
        for variant in (recipe, replace(recipe, loss="pairwise_logistic"))
    )
    figures = [
        metric(shown.clicks, probabilities, shown.users)
        for probabilities in (pointwise.scores, sigmoid(pairwise.scores))
        for metric in (metrics.auc_interval, metrics.ece_interval)
    ]
    figures.append(metrics.auc_change(shown.clicks, pairwise.scores, pointwise.scores, shown.users))
    names = ("auc", "ece", "pairwise_auc", "pairwise_ece", "change")
    texts = dict(zip(names, map(_with_interval, figures), strict=True))
    outcome = {lang: wording(lang)("demo_outcome.losses", **texts) for lang in get_args(Language)}
    return Experiment(pointwise, baseline=pairwise, outcome=outcome)


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.4f} [{estimate.low:.4f}, {estimate.high:.4f}]"
