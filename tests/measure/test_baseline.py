import numpy as np
import pytest
from pytest import approx
from scipy.special import logit

from diagnose import InputError, metrics
from diagnose.facts.base import Missing, Reason
from tests.measure.runs import columns, facts_of, measured, only, take

NEW = columns() | {"country": np.arange(4000) % 3}
OLD = NEW | {"score": NEW["score"] * np.random.default_rng(1).uniform(0.6, 1, 4000)}
SHUFFLE = np.random.default_rng(2).permutation(4000)
PAIRED = metrics.auc_change(NEW["label"], NEW["score"], OLD["score"], NEW["user"])
BARE = ("label", "score", "user")


@pytest.mark.parametrize(
    ("names", "rows", "pairing"),
    [
        ((*BARE, "id"), SHUFFLE, "id"),
        (BARE, slice(None), "order"),
        ((*BARE, "item", "time"), SHUFFLE, "id"),
    ],
)
def test_rows_are_paired(names, rows, pairing):
    comparison = facts_of(only(NEW, *names), take(only(OLD, *names), rows)).comparison
    assert (comparison.pairing, comparison.rows) == (pairing, 4000)
    assert (comparison.auc.change.value, comparison.auc.change.se) == approx((PAIRED.value, PAIRED.se))


def test_ids_pair_across_text_and_numbers():
    assert facts_of(NEW, take(OLD | {"id": OLD["id"].astype(str)}, SHUFFLE)).comparison.rows == 4000


def test_an_id_shared_by_the_rows_of_a_request_pairs_with_their_context():
    requests = {"id": NEW["id"] // 4}
    comparison = facts_of(NEW | requests, take(OLD | requests, SHUFFLE)).comparison
    assert comparison.auc.change.se == approx(PAIRED.se)


def test_rows_that_cannot_be_paired_are_compared_as_two_samples():
    comparison = facts_of(only(NEW, *BARE), take(only(OLD, *BARE), SHUFFLE)).comparison
    assert comparison.pairing == "unpaired"
    assert comparison.auc.change.value == approx(PAIRED.value)
    assert comparison.auc.change.se > 2 * PAIRED.se
    assert comparison.gauc and not comparison.split


def test_a_partial_match_compares_the_shared_rows():
    comparison, shared = facts_of(NEW, take(OLD, SHUFFLE[:3000])).comparison, take(NEW, SHUFFLE[:3000])
    assert (comparison.rows, comparison.row_share) == (3000, 0.75)
    assert comparison.auc.current == approx(metrics.auc(shared["label"], shared["score"]))


def test_paired_rows_that_disagree_on_labels_stop_the_run():
    with pytest.raises(InputError, match="7 of 4,000 rows with the same id have different labels"):
        facts_of(NEW, OLD | {"label": OLD["label"] ^ (OLD["id"] < 7)})


def test_the_change_splits_exactly_and_by_slice():
    comparison = facts_of(NEW, OLD).comparison
    (share, new, _), (_, old, _) = (metrics.pair_split(*only(own, *BARE).values()) for own in (NEW, OLD))
    assert comparison.split.within == approx(share * (new - old))
    assert comparison.split.within + comparison.split.between == approx(PAIRED.value)
    gauc = metrics.gauc_change(NEW["label"], NEW["score"], OLD["score"], NEW["user"])
    assert vars(comparison.gauc.change) == approx(vars(gauc))
    for one in comparison.slices:
        new, old = (take(own, NEW["country"] == int(one.value)) for own in (NEW, OLD))
        expected = metrics.auc_change(new["label"], new["score"], old["score"], new["user"])
        assert (one.auc.change.value, one.auc.change.se) == approx((expected.value, expected.se))
    assert len(comparison.slices) == 3


def test_a_rescaled_model_differs_in_no_figure_of_order():
    comparison = facts_of(NEW, NEW | {"score": NEW["score"] / 2}).comparison
    changes = [getattr(comparison, name).change for name in ("auc", "gauc", "ndcg", "ks")]
    assert (set(changes), comparison.outcome) == ({metrics.Estimate(0, 0, 0, 0)}, "same")


@pytest.mark.parametrize("points", [False, True])
def test_decisions_at_a_threshold(points):
    new, old = ({**own, "score": 700 - 200 * own["score"]} if points else own for own in (NEW, OLD))
    decision = facts_of(new, old, threshold=640 if points else 0.3, lower_is_positive=points).decision
    now, before = NEW["score"] < 0.3, OLD["score"] < 0.3
    assert (decision.pass_rate, decision.bad_rate) == approx((now.mean(), NEW["label"][now].mean()))
    change, out = decision.change, before & ~now
    assert (change.swapped_out.rows, change.swapped_in.rows) == (out.sum(), 0)
    assert change.swapped_out.bad_rate == approx(NEW["label"][out].mean())
    again = facts_of(new, threshold=change.matching_threshold, lower_is_positive=points).decision
    assert again.pass_rate == approx(before.mean())


def test_served_scores_are_matched_by_id():
    served = NEW | {"score": np.where(NEW["score"] > 0.6, 0.1, NEW["score"])}
    serving = facts_of(NEW, served=take(only(served, "id", "score"), SHUFFLE)).serving
    assert serving.differing_share == approx((NEW["score"] > 0.6).mean())
    assert serving.auc.current == approx(metrics.auc(NEW["label"], served["score"]))
    assert serving.worst_band == serving.bands[-1]


def test_renumbered_or_restarting_ids_pair_nothing():
    renumbered = take(only(OLD, "score", "user"), SHUFFLE) | {"id": OLD["id"]}
    with pytest.raises(InputError, match="nothing pairs them"):
        facts_of(only(NEW, *BARE, "id"), renumbered)
    restarting = only(NEW, "label", "score") | {"id": NEW["id"] % 1000}
    served = take(only(NEW, "id", "score"), slice(1000))
    assert facts_of(restarting, served=served).serving == Missing(Reason.NO_SERVED_MATCH)


def test_a_handful_of_shared_rows_gives_way_to_the_whole_sets():
    result = measured(NEW, OLD | {"id": np.where(OLD["id"] < 12, OLD["id"], -OLD["id"])})
    assert result.facts.comparison.pairing == "unpaired"
    assert result.notes[0].key == "unpaired"


def test_weights_on_one_table_are_shared_by_pairing_or_refused():
    weighted = NEW | {"weight": np.where(NEW["label"], 1, 10)}
    facts = facts_of(
        weighted, NEW | {"score": logit(NEW["score"])}, threshold=0.3, set={"score_kind": "logit"}
    )
    assert (facts.shift.psi, facts.decision.change.pass_rate_change.value) == (0, 0)
    with pytest.raises(InputError, match="only one has row weights"):
        facts_of(only(weighted, *BARE, "weight"), take(only(NEW, *BARE), SHUFFLE))


@pytest.mark.parametrize("lower_is_positive", [False, True])
@pytest.mark.parametrize(("mass", "moved"), [(10, 1), (900, -1)])
def test_psi_sees_a_mass_leave_either_end(lower_is_positive, mass, moved):
    old, unlabelled = np.where(NEW["score"] < 0.6, mass, 900 * NEW["score"]), only(NEW, "id")
    facts = facts_of(
        unlabelled | {"score": old + moved}, unlabelled | {"score": old}, lower_is_positive=lower_is_positive
    )
    assert facts.shift.psi == approx(metrics.psi(old + moved, old))
    assert facts.shift.psi > 5


def test_one_model_saved_as_logits_and_as_probabilities_has_not_changed():
    scores = NEW["score"].round(1).clip(0, 0.9) + 0.05
    logits = NEW | {"score": np.log(scores / (1 - scores))}
    rows = {"baseline": NEW | {"score": scores}, "served": {"id": NEW["id"], "score": scores}}
    facts = facts_of(logits, **rows, config={"score_kind": "logit"}, threshold=0.1)
    assert (facts.shift.psi, facts.serving.differing_share, facts.decision.change.swapped_in.rows) == (
        0,
        0,
        0,
    )
    assert facts.comparison.ece.change == metrics.Estimate(0, 0, 0, 0)


def test_rows_stand_in_where_the_groups_are_too_few():
    cohorts = {"user": NEW["id"] % 3}
    facts = facts_of(NEW | cohorts, OLD | cohorts)
    assert facts.ranking.auc.se is facts.comparison.auc.change.se is None
    assert facts.ranking.auc_by_row == metrics.auc_interval(NEW["label"], NEW["score"])
    assert facts.comparison.auc_by_row.change == metrics.auc_change(NEW["label"], NEW["score"], OLD["score"])
