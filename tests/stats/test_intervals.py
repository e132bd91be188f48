import numpy as np
import pytest
from pytest import approx
from scipy.stats import t

from diagnose import metrics
from diagnose.stats.uncertainty import t_quantile
from diagnose.support import threads
from tests.stats.samples import Sample, draw, pair_table


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_ROWS", 4096)


def wins(sample):
    return (1 + np.sign(pair_table(sample)[0])) / 2


def delong_se(won):
    return np.sqrt(sum(np.var(own, ddof=1) / len(own) for own in (won.mean(axis=1), won.mean(axis=0))))


@pytest.mark.parametrize("kind", ["float32", "banded"])
def test_without_groups_the_error_is_delongs(kind):
    new = draw(kind)
    old = Sample(new.labels, draw(kind, seed=3).scores + new.scores, new.groups, None)
    assert metrics.auc_interval(new.labels, new.scores).se == approx(delong_se(wins(new)))
    assert metrics.auc_change(new.labels, new.scores, old.scores).se == approx(
        delong_se(wins(new) - wins(old))
    )


def test_with_groups_the_error_is_the_corrected_sum_by_group(sample):
    won, weights = wins(sample), pair_table(sample)[1]
    centred = (won - (won * weights).sum()) * weights
    variance = 0
    for group in np.unique(sample.groups):
        ours, others = sample.groups[sample.labels == 1] == group, sample.groups[sample.labels == 0] == group
        left = (1 - weights[ours].sum()) * (1 - weights[:, others].sum())
        variance += ((centred[ours].sum() + centred[:, others].sum()) / left) ** 2
    estimate = metrics.auc_interval(sample.labels, sample.scores, sample.groups, weights=sample.weights)
    assert estimate.se == approx(np.sqrt(variance))
    assert estimate.low < estimate.value < estimate.high


def test_the_gauc_error_is_the_jackknifes():
    sample = draw(rows=1500, groups=80)
    given = sample.labels, sample.scores, sample.groups
    left_out = [metrics.gauc(*(own[sample.groups != g] for own in given)) for g in metrics.group_aucs(*given)]
    assert metrics.gauc_interval(*given).se == approx(
        np.linalg.norm(np.array(left_out) - metrics.gauc(*given))
    )


@pytest.mark.parametrize("name", ["auc", "gauc", "ndcg", "ks"])
def test_paired_errors_agree_with_a_bootstrap_by_group(name):
    sample, random = draw(rows=6000, groups=400), np.random.default_rng(1)
    noise = random.normal(size=6000) + random.normal(size=400)[sample.groups // 1_000_003]
    baseline = sample.scores + 0.15 * noise
    members = [np.flatnonzero(sample.groups == group) for group in np.unique(sample.groups)]
    changes = []
    for _ in range(200):
        drawn = [members[i] for i in random.integers(len(members), size=len(members))]
        rows, groups = np.concatenate(drawn), np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
        extra = [groups] if name in ("gauc", "ndcg") else []
        new, old = (
            getattr(metrics, name)(sample.labels[rows], s[rows], *extra) for s in (sample.scores, baseline)
        )
        changes.append(new - old)
    change = getattr(metrics, f"{name}_change")(sample.labels, sample.scores, baseline, sample.groups)
    assert change.se == approx(np.std(changes), rel=0.25 if name == "ks" else 0.15)


def test_the_bootstrap_option_agrees_and_ignores_row_order_and_ids():
    sample = draw(rows=4000, groups=300)
    analytic = metrics.auc_interval(sample.labels, sample.scores, sample.groups)
    drawn = metrics.auc_interval(sample.labels, sample.scores, sample.groups, method="bootstrap")
    assert drawn.se == approx(analytic.se, rel=0.15)
    again = metrics.auc_interval(
        sample.labels[::-1], sample.scores[::-1], -sample.groups[::-1], method="bootstrap"
    )
    assert again.se == approx(drawn.se)


@pytest.mark.parametrize(
    ("labels", "groups"),
    [
        ([0, 1] * 6, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]),
        ([1, 1] + [0] * 10, [0, *range(11)]),
        ([1] + [0] * 11, None),
    ],
    ids=["three groups", "one group holds a class", "one positive"],
)
def test_too_little_data_keeps_the_value_and_drops_the_interval(labels, groups):
    estimate = metrics.auc_interval(labels, range(12), groups)
    assert estimate == metrics.Estimate(metrics.auc(labels, range(12)))


def test_a_perfect_order_on_few_rows_is_not_certain():
    estimate = metrics.auc_interval([0] * 5 + [1] * 5, range(10))
    assert (estimate.value, estimate.high) == (1, 1)
    assert estimate.low < 0.6


@pytest.mark.parametrize("degrees", [3, 3.7, 5, 10, 49.5, 300, 1000, 1001, 1e6])
@pytest.mark.parametrize("tests", [1, 10, 150, 100_000])
def test_t_quantiles_equal_scipys_at_bonferroni_levels(degrees, tests):
    level = 1 - 0.025 / tests
    assert t_quantile(level, degrees) == approx(t.ppf(level, degrees), rel=1e-5)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_error_of_a_ks_change_matches_its_spread_between_like_models(direction):
    random, changes = np.random.default_rng(0), []
    for _ in range(200):
        scores = random.normal(size=3000)
        labels = random.random(3000) < 1 / (1 + np.exp(2 - 1.2 * direction * scores))
        changes.append(metrics.ks_change(labels, scores, scores + 0.15 * random.normal(size=3000)))
    assert np.mean([own.se for own in changes]) == approx(np.std([own.value for own in changes]), rel=0.2)
