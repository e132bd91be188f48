"""Positions, bids, grades, indeterminate labels and drawn negatives."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import ndcg_score, roc_auc_score

import diagnose

ROWS = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    scores = expit(rng.normal(size=ROWS) - 1)
    return {"label": (rng.random(ROWS) < scores).astype(int), "score": scores}


def status(report, rule):
    return next(one.status for one in report.findings if one.rule == rule)


def test_auc_within_a_position_is_the_mean_of_each_ones(rows, rng):
    slot, old = rng.choice([1, 2, 10], ROWS, p=[0.5, 0.3, 0.2]), rows["score"] * rng.random(ROWS)
    table = rows | {"ad_slot": slot, "old": old, "user_id": rng.integers(300, size=ROWS)}
    positions = diagnose.check(table, baseline_score="old").facts.positions
    expected = [
        sum(
            np.mean(slot == at) * roc_auc_score(rows["label"][slot == at], scores[slot == at])
            for at in (1, 2, 10)
        )
        for scores in (rows["score"], old)
    ]
    assert [positions.within_auc.value, positions.within_change.baseline] == pytest.approx(expected)
    assert (positions.column, [one.value for one in positions.all]) == ("ad_slot", ["1", "2", "10"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("position", ["clerk", "chef"]),
        ("pos", [0, 1]),
        ("bid", list(range(1, 400))),
        ("pos_count", [1, 2, 3]),
    ],
)
def test_look_alikes_are_neither_position_nor_bid(rows, rng, name, values):
    facts = diagnose.check(rows | {name: rng.choice(values, ROWS)}).facts
    assert not facts.positions
    assert not facts.bids


def test_bids_weigh_calibration_and_order(rows, rng, tmp_path):
    bids, labels, scores = rng.lognormal(size=ROWS), rows["label"], rows["score"]
    old = scores * rng.uniform(0.5, 1, ROWS)
    diagnose.save_run(tmp_path, labels=labels, scores=scores, baseline_scores=old, bids=bids)
    facts = diagnose.check(tmp_path).facts
    aucs = [
        roc_auc_score(labels, s * bids, sample_weight=np.where(labels, bids, 1)) for s in (scores, 1, old)
    ]
    found = [facts.bids.value_auc.value, facts.bids.bid_alone_auc, facts.bids.value_auc_change.baseline]
    assert found == pytest.approx(aucs)
    assert facts.bids.value_ratio.value == pytest.approx(scores @ bids / (labels @ bids))
    assert sum(band.spend_share for band in facts.segment_calibration.bid_bands) == pytest.approx(1)


def test_a_bid_must_hold_numbers(rows):
    with pytest.raises(diagnose.InputError, match="does not hold numbers"):
        diagnose.check(rows | {"tier": ["gold"] * ROWS}, bid="tier")


def test_a_slice_may_still_be_saved_as_position(rows, rng, tmp_path):
    slices = {"position": rng.integers(1, 4, ROWS)}
    diagnose.save_run(tmp_path, labels=rows["label"], scores=rows["score"], slices=slices)
    facts = diagnose.check(tmp_path, slice="position").facts
    assert len(facts.slices.all) == len(facts.positions.all) == 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, "not_applicable"), ({"threshold": 0.3}, "warn"), ({"bid": "price"}, "warn")],
)
def test_a_cut_off_or_a_bid_cannot_rest_on_a_pairwise_loss(rows, rng, options, expected):
    report = diagnose.check(rows | {"price": rng.lognormal(size=ROWS)}, set={"loss": "bpr"}, **options)
    assert status(report, "launch.calibration") == expected


@pytest.mark.parametrize("k", [1, 4, 50])
def test_graded_ndcg_and_its_change_are_scikit_learns_with_ties(rng, k):
    grades = rng.choice(5, (200, 8), p=[0.7, 0.1, 0.1, 0.05, 0.05])
    new, old = (np.round(grades + noise * rng.normal(size=grades.shape)) for noise in (1, 2))
    table = {"qid": np.repeat(np.arange(200), 8), "relevance": grades.ravel(), "score": new.ravel()}
    facts = diagnose.check(table | {"old": old.ravel()}, baseline_score="old", positive=">=2", k=k).facts
    held = grades.any(axis=1)
    expected = [ndcg_score(grades[held], scores[held], k=k) for scores in (new, old)]
    assert [facts.groups.top.ndcg.value, facts.comparison.ndcg.baseline] == pytest.approx(expected)
    assert facts.ranking.auc.value == pytest.approx(roc_auc_score(grades.ravel() >= 2, new.ravel()))


@pytest.mark.parametrize(
    ("values", "positive", "negative"),
    [([0, 1, 2], "1", "0"), (["good", "bad", "grey"], "bad", "good"), ([0, 90, 30], ">=60", "<=5")],
)
def test_indeterminate_labels_are_left_out_and_counted(rows, rng, values, positive, negative):
    grey = rng.random(ROWS) < 0.1
    table = rows | {"label": np.array(values)[np.where(grey, 2, rows["label"])]}
    report = diagnose.check(table, positive=positive, negative=negative)
    assert (report.facts.indeterminate_rows, report.verdict) == (grey.sum(), "pass")
    expected = roc_auc_score(rows["label"][~grey], rows["score"][~grey])
    assert report.facts.ranking.auc.value == pytest.approx(expected)


def test_a_class_may_be_named_like_a_cut(rows):
    report = diagnose.check(rows | {"label": np.where(rows["label"], ">30", "NO")}, positive=">30")
    assert report.facts.data.positives == rows["label"].sum()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"negative": "0"}, "needs --positive"), ({"positive": "1", "negative": "1"}, "both")],
)
def test_classes_that_make_no_sense_are_refused(rows, options, words):
    with pytest.raises(diagnose.InputError, match=words):
        diagnose.check(rows, **options)


@pytest.mark.parametrize(("catalogue", "drawn"), [(500, 19), (20, 0)])
def test_one_positive_among_a_fixed_number_is_marked_unless_they_are_all_items(rng, catalogue, drawn):
    labels = np.tile(np.arange(20) == 0, 100)
    items = np.concatenate([rng.permutation(catalogue)[:20] for _ in range(100)])
    table = {"user_id": np.repeat(np.arange(100), 20), "item_id": items, "label": labels}
    facts = diagnose.check(table | {"score": labels + rng.normal(size=2000)}).facts
    assert facts.groups.top.drawn_negatives == drawn
