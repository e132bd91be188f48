"""Facts that set the scores against the log and the config."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score

from diagnose import metrics
from diagnose.facts.base import Missing, Reason
from tests.measure.runs import columns, facts_of, log, measured, only, take

OWN = only(columns(20_000, shift=-5.3), "label", "score", "user", "item")
LABELS, SCORES = OWN["label"], OWN["score"]
AUC = roc_auc_score(LABELS, SCORES)


def batch_mean(size):
    batches = [slice(start, start + size) for start in range(0, len(LABELS), size)]
    return np.mean([roc_auc_score(LABELS[rows], SCORES[rows]) for rows in batches if LABELS[rows].any()])


@pytest.mark.parametrize(
    ("mistake", "logged"),
    [
        ("thresholds", roc_auc_score(LABELS, np.ceil(SCORES * 199))),
        ("hard-labels", roc_auc_score(LABELS, SCORES > 0.5)),
        ("per-group", metrics.gauc(LABELS, SCORES, OWN["user"], "uniform")),
        ("flipped", 1 - AUC),
        ("batch-mean", batch_mean(64)),
        ("", AUC + 0.0312345),
    ],
)
def test_a_replay_is_named_only_if_it_gives_the_logged_figure(mistake, logged):
    facts = facts_of(OWN, logs=[log(val_auc=[0.1, round(logged, 6)])]).logged_auc
    assert (facts.explained_by, facts.value) == (mistake, round(logged, 6))


def test_ties_counted_as_losses_are_replayed():
    own = OWN | {"score": SCORES.round(2)}
    lost = metrics.auc(LABELS, own["score"]) - metrics.tied_pairs(LABELS, own["score"]) / 2
    assert facts_of(own, config={"reported_auc": round(lost, 4)}).logged_auc.explained_by == "ties-ignored"


def test_a_claim_with_two_decimals_names_no_mistake():
    assert facts_of(OWN, config={"reported_auc": round(1 - AUC, 2)}).logged_auc.explained_by == ""


def test_rounding_excuses_a_reported_auc_only_if_it_gives_the_figure():
    rounded = round(AUC, 2)
    for reported, distance in ((rounded, 0), (round(rounded + 0.01, 2), rounded + 0.01 - AUC)):
        facts = facts_of(OWN, config={"reported_auc": reported}).logged_auc
        assert facts.reported_distance == approx(distance)


def test_the_log_that_matches_the_scores_is_used_else_the_latest():
    latest, matching = log("version_1", val_auc=[0.5, 0.6]), log("version_0", val_auc=[0.5, AUC, 0.55])
    assert measured(OWN, logs=[latest, matching]).log.name == "version_0"
    chosen = measured(OWN, logs=[latest, log("version_0", val_auc=[0.7])])
    assert chosen.log.name == "version_1"
    assert chosen.notes[0].key == "latest_log"


def test_scores_are_logits_only_if_the_run_shows_it():
    own = OWN | {"score": np.log(SCORES / (1 - SCORES))}
    assert facts_of(own, config={"loss": "bce"}).calibration == Missing(Reason.RAW_SCORES)
    proven = facts_of(own, logs=[log(val_loss=[0.5, log_loss(LABELS, SCORES)])])
    assert proven.calibration.ece.value == approx(metrics.ece(LABELS, SCORES))
    assert facts_of(OWN, config={"loss": "bpr"}).calibration == Missing(Reason.PAIRWISE_LOSS)


@pytest.mark.parametrize(
    "config",
    [
        {"negative_keep_rate": 0.1},
        {"positive_weight": 10},
        {"balanced_classes": True, "positive_weight": 10 / (1 / LABELS.mean() - 1)},
        {"balanced_classes": "sqrt", "positive_weight": 10 / (1 / LABELS.mean() - 1) ** 0.5},
        {"negatives_per_positive": 0.1 / LABELS.mean() - 0.1},
    ],
)
def test_each_way_of_stating_the_sampling_gives_the_correction(config):
    facts = facts_of(OWN | {"score": SCORES / (SCORES + 0.1 * (1 - SCORES))}, config=config)
    assert (facts.correction.keep_rate, facts.correction.ece) == approx((0.1, metrics.ece(LABELS, SCORES)))
    assert facts.calibration.recalibrated_ece < 0.003 < facts.calibration.ece.low


@pytest.mark.parametrize("names", [("label", "score"), ("label", "score", "user")])
def test_the_sampled_gap_is_paired(names):
    sampled = take(only(OWN, *names), (LABELS == 1) | (np.arange(20_000) % 4 == 0))
    facts = facts_of(OWN, sampled=sampled)
    gap = facts.sampling.measured.gap
    assert gap.value == approx(roc_auc_score(sampled["label"], sampled["score"]) - AUC)
    assert gap.se < facts.ranking.auc.se / 2


def test_the_sampled_gap_comes_from_the_log_only_if_evaluation_was_sampled():
    def gap(logged, **config):
        return facts_of(OWN, logs=[log(val_auc=[logged], config=config)]).sampling.measured

    assert gap(0.6, eval_negative_sampler="hard").gap.value == approx(0.6 - AUC)
    assert gap(0.6) == Missing(Reason.NO_SAMPLED_ROWS)
    assert gap(AUC, eval_negative_sampler="hard") == Missing(Reason.NO_FULL_ROWS)


def test_replayed_samplers_equal_real_draws():
    random = np.random.default_rng(0)
    own = OWN | {"item": (SCORES * random.lognormal(size=20_000)).argsort().argsort() // 1000}
    replayed = {
        s.sampler: s.auc for s in facts_of(own, config={"negative_sampler": "hard"}).sampling.simulated
    }
    positives, negatives = take(own, LABELS == 1), take(own, LABELS == 0)
    pools = {item: negatives["score"][negatives["item"] == item] for item in set(positives["item"])}
    draws = {
        "hard": random.choice(negatives["score"], (50_000, 10)).max(axis=1),
        "in_batch": np.concatenate([random.choice(pools[item], 200) for item in positives["item"]]),
    }
    for sampler, drawn in draws.items():
        scores = np.append(positives["score"], drawn)
        assert replayed[sampler] == approx(
            metrics.auc(np.arange(len(scores)) < LABELS.sum(), scores), abs=0.003
        )


def test_ignored_weights_and_the_larger_probability_are_replayed():
    own = only(columns(3000), "label", "score")
    labels, scores = own.values()
    weighted = own | {"weight": 1 + 9.0 * ((scores > np.median(scores)) != labels)}
    for rows, mistake, logged in (
        (weighted, "unweighted", roc_auc_score(labels, scores)),
        (own, "max-probability", roc_auc_score(labels, np.maximum(scores, 1 - scores))),
    ):
        assert facts_of(rows, logs=[log(val_auc=[0.1, logged])]).logged_auc.explained_by == mistake


def test_xgboosts_auc_over_all_pairs_is_replayed():
    own = only(columns(600), "label", "score") | {"user": np.random.default_rng(0).integers(0, 120, 600)}
    own["score"] = own["score"].round(2)
    shares = []
    for user in set(own["user"]):
        rows = sorted(np.flatnonzero(own["user"] == user), key=lambda row: -int(own["label"][row]))
        if len(rows) >= 3:
            shares.append(np.mean([(np.sign(a - b) + 1) / 2 for a, b in combinations(own["score"][rows], 2)]))
    assert (
        facts_of(own, logs=[log(val_auc=[0.1, float(np.mean(shares))])]).logged_auc.explained_by
        == "all-pairs"
    )


@pytest.mark.parametrize(
    ("times", "config", "expected"),
    [
        (1, {}, (True, False)),
        (0.9, {"loss": "bce"}, (False, True)),
        (0.99, {"loss": "bce"}, (False, False)),
        (0.9, {"loss": "bce", "positive_weight": 3}, (False, False)),
    ],
)
def test_the_logged_loss_is_a_second_witness(times, config, expected):
    logged = log(config=config, val_auc=[0.5, AUC + 0.05], val_loss=[0.5, times * log_loss(LABELS, SCORES)])
    loss = facts_of(OWN, logs=[logged]).logged_auc.loss
    assert (loss.matches, loss.differs) == expected


def test_a_summary_of_the_last_point_is_no_claim_about_a_restored_checkpoint():
    logged = log(config={"reported_auc": 0.6}, val_auc=[0.5, AUC, 0.6])
    assert facts_of(OWN, logs=[logged]).logged_auc.reported_distance == 0
