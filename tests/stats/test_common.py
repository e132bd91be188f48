"""What must hold for every metric."""

from dataclasses import astuple, is_dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from diagnose import InputError, metrics
from diagnose.support import threads
from tests.stats.samples import draw

BY_ORDER = ["auc", "auc_interval", "auc_lost_to_ties", "average_precision", "gini", "ks", "tied_pairs"]
BY_GROUP = [
    "auc_interval",
    "gauc",
    "gauc_interval",
    "mrr",
    "ndcg",
    "pair_split",
    "precision_at_k",
    "recall_at_k",
]
BY_VALUE = ["brier", "ece", "ece_interval", "log_loss", "pairwise_loss", "predicted_over_observed"]
RANKED = [(name, False) for name in BY_ORDER] + [(name, True) for name in BY_GROUP]
EVERY = RANKED + [(name, False) for name in BY_VALUE]


def figure(name, grouped, sample, convert=np.asarray):
    given = [sample.labels, sample.scores, *([sample.groups] if grouped else [])]
    result = getattr(metrics, name)(*map(convert, given))
    return astuple(result) if is_dataclass(result) else result


@pytest.mark.parametrize(("name", "grouped"), EVERY)
@pytest.mark.parametrize("kind", ["float32", "banded"])
def test_row_order_container_and_threads_do_not_matter(name, grouped, kind, monkeypatch):
    sample = draw(kind)
    expected = figure(name, grouped, sample)
    assert figure(name, grouped, sample.take(np.random.default_rng(0).permutation(300))) == approx(expected)
    assert figure(name, grouped, sample, lambda own: pd.Series(own, index=range(300, 0, -1))) == expected
    assert figure(name, grouped, sample, np.ndarray.tolist) == approx(expected)
    for workers in (1, 4):
        monkeypatch.setattr(threads, "WORKERS", workers)
        assert figure(name, grouped, sample) == expected


@pytest.mark.parametrize(("name", "grouped"), RANKED)
@pytest.mark.parametrize("kind", ["float64", "banded"])
def test_a_rising_transform_does_not_matter(name, grouped, kind):
    sample = draw(kind)
    expected = figure(name, grouped, sample)
    sample.scores = np.exp(9 * sample.scores) - 50
    assert figure(name, grouped, sample) == approx(expected)


@pytest.mark.parametrize(("name", "grouped"), EVERY)
def test_inputs_are_never_changed(name, grouped):
    sample = draw("float32")
    for array in (sample.labels, sample.scores, sample.groups):
        array.flags.writeable = False
    assert figure(name, grouped, sample) == figure(name, grouped, draw("float32"))


@pytest.mark.parametrize("name", ["auc", "ks", "average_precision", "ece", "log_loss", "pairwise_loss"])
def test_whole_weights_equal_repeated_rows(name):
    sample, metric = draw("banded"), getattr(metrics, name)
    counts = np.random.default_rng(0).integers(3, size=300)
    repeated = metric(sample.labels.repeat(counts), sample.scores.repeat(counts))
    assert metric(sample.labels, sample.scores, weights=counts) == approx(repeated)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.auc([1, 1], [1, 2]), "one class"),
        (lambda: metrics.auc([0, 1], [1, 2], weights=[0, 1]), "one class"),
        (lambda: metrics.auc([0, 1], [1, np.nan]), "NaN at position 1"),
        (lambda: metrics.auc([0, 1], [1, None]), "NaN at position 1"),
        (lambda: metrics.auc([0, 1, 0], [1, 2]), "labels has 3, scores has 2"),
        (lambda: metrics.auc([1, 2], [1, 2]), "labels must be"),
        (lambda: metrics.auc([-1, 0, 1], [1, 2, 3]), "labels must be"),
        (lambda: metrics.auc([], []), "empty"),
        (lambda: metrics.auc([0, 1], ["a", "b"]), "must be numbers"),
        (lambda: metrics.auc([0, 1], [[1, 2], [3, 4]]), "shape"),
        (lambda: metrics.auc([0, 1], [1, 2], weights=[1, -1]), "not negative"),
        (lambda: metrics.gauc([0, 1], [1, 2], ["a", "b"]), "both classes"),
        (lambda: metrics.gauc([0, 1], [1, 2], [None, None]), "both classes"),
        (lambda: metrics.gauc([0, 1], [1, 2], ["a", "a"], "views"), "impressions, clicks, uniform"),
        (lambda: metrics.auc_change([0, 1], [1, 2], [1]), "baseline_scores has 1"),
        (lambda: metrics.ece([0, 1], [-1, 2]), "sigmoid"),
        (lambda: metrics.ndcg([0, 1], [1, 2], [1, 1], k=0), "k is 0"),
        (lambda: metrics.pairwise_loss([0, 1], [1, np.inf]), "finite"),
        (lambda: metrics.rela_impr(0.6, 0.5), "over 0.5"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_every_metric_has_a_runnable_example():
    assert [name for name in metrics.__all__[1:] if ">>>" not in getattr(metrics, name).__doc__] == []
