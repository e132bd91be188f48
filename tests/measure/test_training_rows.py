import numpy as np
from pytest import approx

from diagnose import metrics
from diagnose.facts.base import Missing, Reason
from tests.measure.runs import DAY, columns, facts_of, only, take

OWN = columns()
EARLIER = columns(seed=1) | {"time": OWN["time"] - 7 * DAY}


def joined(first, second):
    return {name: np.append(first[name], second[name]) for name in first}


def test_restarting_ids_and_repeat_visits_are_no_overlap():
    data = facts_of(OWN, training=OWN | {"time": EARLIER["time"]}).data
    assert (data.overlap.rows, data.before_training_end.rows) == (0, 0)


def test_leaked_rows_are_found_whatever_their_ids():
    leaked = take(OWN | {"id": OWN["id"] + 9999}, slice(200))
    data, clean = facts_of(OWN, training=joined(EARLIER, leaked)).data, take(OWN, slice(200, None))
    assert (data.overlap.rows, data.overlap.chance_share) == (200, 0)
    assert data.overlap.auc_without == approx(metrics.auc(clean["label"], clean["score"]))
    assert data.before_training_end.rows == (OWN["time"] < leaked["time"].max()).sum()


def test_features_match_across_types_and_blanks():
    age = np.random.default_rng(0).random(4000)
    own = only(OWN, "label", "score") | {"age": age, "city": np.array([None, "7"] * 2000)}
    training = take(own | {"age": age.astype(np.float32), "city": np.array([None, 7] * 2000)}, slice(100))
    assert facts_of(own, training=training).data.overlap.rows == 100


def test_coarse_features_overlap_by_chance():
    own, training = (only(one, "label", "score") | {"city": one["id"] % 9} for one in (OWN, EARLIER))
    overlap = facts_of(own, training=training).data.overlap
    assert overlap.share == overlap.chance_share == 1


def test_overlap_needs_a_time_or_features():
    bare = only(OWN, "label", "score", "user", "item", "id")
    assert facts_of(bare, training=bare).data.overlap == Missing(Reason.NO_SHARED_FEATURES)


def test_duplicates_repeat_id_label_and_score():
    rescored = take(OWN | {"score": OWN["score"] / 2}, slice(50, 90))
    assert facts_of(joined(joined(OWN, take(OWN, slice(30))), rescored)).data.duplicates.rows == 30


def test_cold_start_compares_unseen_with_seen_groups():
    new_user = OWN["user"] < 40
    own = OWN | {"score": np.where(new_user, OWN["score"][::-1], OWN["score"])}
    cold, unseen = facts_of(own, training=take(OWN, ~new_user)).cold_starts[0], take(own, new_user)
    assert (cold.column, cold.share) == ("user", approx(new_user.mean()))
    assert cold.unseen_auc.value == approx(metrics.auc(unseen["label"], unseen["score"]))
    assert cold.gap.high < 0


def test_class_ratio_is_the_larger_odds_over_the_smaller():
    training = take(OWN, (OWN["label"] == 1) | (OWN["id"] % 4 == 0))
    assert facts_of(OWN, training=training).class_ratio.odds_ratio.value == approx(4, rel=0.05)


def test_repeated_validation_rows_do_not_hide_a_leak():
    own = only(OWN, "label", "score") | {"age": OWN["score"] * 90}
    training = joined(
        own, take(only(EARLIER, "label", "score") | {"age": EARLIER["score"]}, np.arange(80_000) % 4000)
    )
    overlap = facts_of(joined(own, take(own, slice(200))), training=training).data.overlap
    assert overlap.share == 1 and overlap.chance_share < 0.01


def test_class_ratio_allows_for_weights():
    kept = take(OWN, (OWN["label"] == 1) | (OWN["id"] % 4 == 0))
    ratio = facts_of(kept | {"weight": np.where(kept["label"], 1, 4)}, training=OWN).class_ratio
    assert ratio.odds_ratio.value == approx(1, abs=0.05)
