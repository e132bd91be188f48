"""Copies of training rows are a leak; rows that equal them by chance are not."""

import numpy as np
import pytest

from tests.measure.runs import facts_of, take


def excess(validation, training):
    overlap = facts_of(validation, training=training).data.overlap
    return overlap.share - overlap.chance_share


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def draw(random, cells, logits):
    truth = logits[cells]
    labels = (random.random(len(cells)) < 1 / (1 + np.exp(-truth))).astype(int)
    return {"label": labels, "score": truth + random.normal(size=len(cells)), "age": cells * 1.0}


@pytest.mark.parametrize("cells", [3_000, 30_000, 300_000])
@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (-4.5, 1), (-2, 4)])
@pytest.mark.parametrize("skew", [1, 4])
def test_coarse_features_are_no_leak(cells, mean, spread, skew):
    random = np.random.default_rng(cells)
    logits = random.normal(mean, spread, cells)
    validation, training = (
        draw(random, (random.random(n) ** skew * cells).astype(int), logits) for n in (3_000, 15_000)
    )
    assert excess(validation, training) < 0.01


@pytest.mark.parametrize("days", [1, 5])
def test_pairs_that_are_shown_again_on_a_later_day_are_no_leak(days):
    random = np.random.default_rng(days)
    logits = random.normal(-3, 2, 40_000)
    *earlier, last = (draw(random, random.permutation(40_000)[:4_000], logits) for _ in range(days + 1))
    assert excess(last, joined(*earlier)) < 0.01


@pytest.mark.parametrize("cells", [10**5, 10**6, 10**7])
def test_oversampling_before_the_split_is_a_leak(cells):
    random = np.random.default_rng(0)
    rows = draw(random, random.integers(0, cells, 10_000), np.resize(random.normal(-2.5, 1, 9973), cells))
    rows = joined(rows, take(rows, random.choice(np.flatnonzero(rows["label"]), 6_000)))
    held_out = random.random(16_000) < 0.2
    assert excess(take(rows, held_out), take(rows, ~held_out)) > 0.2


def test_a_leak_shows_above_some_chance_twins():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 1, 10**6)
    validation, training = (draw(random, random.integers(0, 10**6, n), logits) for n in (4_000, 15_000))
    assert 0.03 < excess(validation, joined(training, take(validation, slice(200)))) < 0.06
