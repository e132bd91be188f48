"""Slips in the pipeline are named with the right figures, and healthy look-alikes are not."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from pytest import approx
from scipy.special import expit, logit, softmax
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.facts.base import Condition
from diagnose.judge import judge, load_policy
from diagnose.judge.result import Result
from diagnose.render.exhibits import exhibits
from diagnose.render.page import to_html
from diagnose.wording.catalogue import wording
from tests.measure.runs import DAY, START, columns, facts_of, log, only, take

ROWS = 4000
RULES = {
    "data.wrong-activation",
    "data.misaligned-rows",
    "data.group-overlap",
    "data.synthetic-rows",
    "data.duplicate-rows",
    "training.collapsed",
    "sampling.false-negatives",
}


@pytest.fixture
def own():
    return only(columns(ROWS), "label", "score")


@pytest.fixture
def random():
    return np.random.default_rng(1)


def raised(facts):
    findings = judge(facts, load_policy(None)).findings
    return {f.rule: f for f in findings if f.rule in RULES and f.status in ("warn", "fail")}


def cause(facts, rule):
    """The rule must lead, explain any miss in calibration, and have a chart in both languages."""
    for lang in ("zh", "en"):
        outcome = judge(facts, load_policy(None), lang=lang)
        finding = raised(facts)[rule]
        exhibit = exhibits(facts, wording(lang))[finding.evidence]
        assert any(exhibit.proofs.get(finding.proof, exhibit.lead))
        assert rule in to_html(Result("run", facts, outcome, lang=lang))
    assert outcome.primary_cause == rule
    assert not [f for f in outcome.findings if f.status in ("warn", "fail") and "Recalibrate" in f.fix]
    return finding


def auc(own, rows=slice(None)):
    return roc_auc_score(own["label"][rows], own["score"][rows])


@pytest.mark.parametrize(("by", "squash"), [("sigmoid", expit), ("softmax", lambda p: expit(2 * p - 1))])
@pytest.mark.parametrize("negated", [False, True])
def test_a_second_activation_is_undone(own, by, squash, negated):
    saved = 1 - own["score"] if negated else own["score"]
    facts = facts_of(own | {"score": squash(saved)}, lower_is_positive=negated)
    cause(facts, "data.wrong-activation")
    (squashed,) = facts.activation.squashed
    assert (squashed.by, squashed.undone_mean) == (by, approx(saved.mean()))
    assert squashed.undone_ece < 0.03 < squashed.saved_ece


def test_a_second_sigmoid_shows_without_labels(own):
    facts = facts_of({"score": expit(own["score"])}, baseline={"score": own["score"]})
    cause(facts, "data.wrong-activation")


@pytest.mark.parametrize(("centre", "rate"), [(0.6, 0.6), (0.66, 0.66), (0.5, 0.1)])
def test_weak_or_class_weighted_scores_in_that_range_are_sound(random, centre, rate):
    signal = random.normal(scale=0.07, size=ROWS)
    labels = random.random(ROWS) < expit(logit(rate) + signal)
    assert not raised(facts_of({"label": labels, "score": expit(logit(centre) + signal)}))


def by_batch(scores, size):
    return np.concatenate([softmax(part) for part in np.split(logit(scores), range(size, ROWS, size))])


@pytest.mark.parametrize("size", [4, 64, 300, ROWS])
def test_a_softmax_down_the_batch_is_found_and_priced(own, size):
    wrong = own | {"score": by_batch(own["score"], size).round(7)}
    finding = cause(facts := facts_of(wrong), "data.wrong-activation")
    assert facts.activation.down_the_batch[0].size == size
    assert finding.cost == approx(auc(own) - auc(wrong), abs=0.012)


def test_the_config_shows_that_softmax_in_a_file_that_was_sorted_since(own):
    wrong = own | {"score": by_batch(own["score"], 32)}
    cause(
        facts_of(take(wrong, wrong["score"].argsort()), config={"eval_batch_size": 32}),
        "data.wrong-activation",
    )


def test_a_softmax_over_each_query_is_sound(own):
    scores = by_batch(own["score"], 8)
    assert not raised(facts_of(own | {"score": scores, "user": np.arange(ROWS) // 8}))
    assert not raised(facts_of({"score": scores, "label": np.arange(ROWS) % 8 == 0}))


def test_a_softmax_over_one_unit(own):
    cause(facts_of(own | {"score": np.ones(ROWS)}), "data.wrong-activation")


def shrunk(own, factor, centre=None):
    logits = logit(own["score"])
    return own | {"score": expit(logit(centre or own["label"].mean()) + factor * (logits - logits.mean()))}


def test_a_collapse_names_the_likely_reason(own):
    assert "penalty" in cause(facts_of(shrunk(own, 1e-4)), "training.collapsed").next_step
    trees = facts_of(shrunk(own, 0), config={"values": {"params.min_data_in_leaf": 1e6}})
    assert "split" in cause(trees, "training.collapsed").next_step
    cause(facts_of(shrunk(own, 1e-4, 0.5), config={"balanced_classes": True}), "training.collapsed")


def test_a_penalised_model_or_one_whose_log_shows_learning_did_not_collapse(own):
    assert not raised(facts_of(shrunk(own, 0.15)))
    assert not raised(facts_of(shrunk(own, 1e-4), logs=[log(val_loss=[0.6, 0.5, 0.45])]))


def strong(rows=8000):
    return only(columns(rows, shift=0), "label", "score")


def test_a_shifted_tail_is_placed_and_its_shift_named():
    own = strong()
    sound = auc(own)
    own["score"][5000:] = np.roll(own["score"][5000:], -1)
    finding = cause(facts := facts_of(own), "data.misaligned-rows")
    (stretch,) = facts.misalignment.stretches
    assert (stretch.first, stretch.last, stretch.shift) == (approx(5001, abs=60), 8000, 1)
    assert facts.misalignment.auc_without.value == approx(auc(own, slice(stretch.first - 1)))
    assert finding.cost == approx(sound - auc(own), abs=0.015)


def test_shuffled_parts_are_named(tmp_path, random):
    own = strong()
    (tmp_path / "val").mkdir()
    for part in range(5):
        rows = take(own, slice(part * 1600, (part + 1) * 1600))
        if part in (1, 3):
            random.shuffle(rows["score"])
        pyarrow.parquet.write_table(pa.table(rows), tmp_path / f"val/part-{part}.parquet")
    stretches = diagnose.check(tmp_path).facts.misalignment.stretches
    assert {(s.part, s.first, s.last) for s in stretches} == {(2, 1601, 3200), (4, 4801, 6400)}


@pytest.mark.parametrize("column", ["score", "label", "user", "time"])
def test_a_sorted_file_is_aligned(column):
    own = columns(8000)
    assert not raised(facts_of(take(only(own, "label", "score"), own[column].argsort(kind="stable"))))


@pytest.mark.parametrize("column", ["time", "age"])
def test_a_period_or_a_feature_explains_a_stretch(random, column):
    own, is_late = strong(), np.arange(8000) >= 6000
    random.shuffle(own["score"][6000:])
    assert "data.misaligned-rows" in raised(facts_of(own))
    assert not raised(facts_of(own | {column: START + is_late * DAY if column == "time" else is_late * 1.0}))


@pytest.mark.parametrize("labelled", [True, False])
def test_customers_on_both_sides_of_the_split(own, random, labelled):
    user = np.repeat(np.arange(ROWS // 2), 2)
    rows = take(own, user) | {"user": user}
    trained = user % 4 > 0
    rows["score"] = expit(logit(rows["score"]) + trained * (2 * rows["label"] - 1))
    training = take(only(rows, "user", *["label"] * labelled), trained)
    finding = cause(facts_of(rows, training=training), "data.group-overlap")
    assert (finding.columns, finding.cost) == (("user",), approx(auc(rows, ~trained) - auc(rows)))
    # Their labels in an earlier period are no leak.
    earlier = {"user": user, "label": random.permutation(own["label"])[user]}
    assert not raised(facts_of(rows, training=earlier))


def test_returning_users_who_see_items_again_are_sound():
    own, training = (only(columns(seed=seed), "label", "score", "user", "item", "time") for seed in (0, 1))
    assert not raised(facts_of(own | {"time": own["time"].astype("datetime64[D]")}, training=training))


@pytest.mark.parametrize("searched", [1000, 100_000])
def test_repeated_events_are_measured_on_first_copies(monkeypatch, searched):
    monkeypatch.setattr("diagnose.measure.repeats.SEARCHED_ROWS", searched)
    own = only(columns(), "label", "score", "user", "item", "time")
    rows = take(own, np.r_[:ROWS, :1000])
    rows["score"][ROWS:] = 0.05 + 0.9 * rows["label"][ROWS:]
    facts = facts_of(rows)
    assert (facts.repeats.rows, facts.repeats.auc_of_first.value) == (1000, approx(auc(own)))
    assert raised(facts)["data.duplicate-rows"].cost == approx(auc(own) - auc(rows))
    # Two items of one creator in one request are two events.
    assert not raised(facts_of(rows | only(take(own, np.r_[:ROWS, 1000:2000]), "label", "score")))


@pytest.mark.parametrize("scale", [1, 0.37])
def test_interpolated_positives(own, random, scale):
    made = (own["label"] == 1) & (random.random(ROWS) < 0.5)
    ages = random.integers(20, 60, ROWS)
    facts = facts_of(own | {"age": scale * np.where(made, random.uniform(20, 59, ROWS), ages)})
    assert cause(facts, "data.synthetic-rows").columns == ("age",)
    assert facts.synthetic[0].share == approx(0.5, abs=0.05)
    assert facts.synthetic[0].auc_without.value == approx(auc(own, ~made), abs=0.005)


def test_a_filled_blank_or_an_amount_in_cents_is_not_synthetic(own, random):
    odd, whole = (own["label"] == 1) & (random.random(ROWS) < 0.5), random.integers(1, 40, ROWS) * 500.0
    for values in (1234.5678, random.uniform(500, 9000, ROWS).round(2)):
        assert not raised(facts_of(own | {"age": np.where(odd, values, whole)}))


def test_drawn_negatives_that_are_positives_here_or_in_training(random):
    user, label = np.repeat(np.arange(200), 20), np.arange(ROWS) % 20 == 0
    item = random.integers(80, size=ROWS)
    taste = random.normal(size=(200, 80))
    taste[user[label], item[label]] += 1
    rows = {"user": user, "item": item, "label": label, "score": taste[user, item]}
    training = {"user": np.arange(200), "item": taste.argmax(axis=1)}
    here = ~label & (item == item[label][user])
    false = here | (~label & (item == training["item"][user]))
    found = (facts := facts_of(rows, training=training)).false_negatives
    cause(facts, "sampling.false-negatives")
    assert (found.rows, found.here) == (false.sum(), here.sum())
    assert found.auc_without.value == approx(auc(rows, ~false))
    # In a log of what was shown, each showing has a score of its own.
    assert not raised(facts_of(rows | {"score": random.normal(size=ROWS)}, training=training))


def test_missing_scores_are_traced_to_a_blank_column(own, random):
    unscored = random.random(ROWS) < 0.03
    own["score"][unscored] = np.nan

    def finding(blank):
        facts = facts_of(own | {"age": np.where(blank, None, random.integers(20, 60, ROWS))})
        return next(f for f in judge(facts, load_policy(None)).findings if f.rule == "data.unusable-rows")

    assert finding(unscored).where == (Condition("age", ""),)
    assert "age" in finding(unscored).next_step
    assert finding(unscored | (random.random(ROWS) < 0.3)).columns == ()


def test_a_few_customers_that_luck_turned_backwards_are_aligned():
    random, user = np.random.default_rng(223), np.repeat(np.arange(1000), 4)
    logits = random.normal(size=1000) * random.choice([0.4, 0.8, 1.5, 2.5]) + random.choice([-2, -1, 0])
    labels = random.random(1000) < expit(logits)
    scores = expit(logits[user] + random.normal(size=ROWS) * 0.3)
    assert not raised(facts_of({"label": labels[user], "score": scores}))


def test_positives_that_were_copied_before_the_split(own, random):
    own["age"] = random.integers(20, 60, ROWS)
    positives = np.flatnonzero(own["label"])[:300]
    rows = take(own, random.permutation(np.r_[np.flatnonzero(own["label"] == 0), np.repeat(positives, 4)]))
    assert "oversample" in cause(facts := facts_of(rows), "data.duplicate-rows").next_step
    assert facts.data.class_copies[0].share == 0.75
    # Coarse rows repeat in both classes.
    assert not raised(facts_of(own | {"score": own["score"].round(2)}))
