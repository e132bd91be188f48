"""The gate opens only if the two models were compared on the same thing."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import diagnose
from tests.load.runs import write
from tests.shapes.runs import auc_of, funnel, raised, scored

GOOD, WORSE = scored(), scored(noise=1.5)
PLAIN = ["label", "score"]
ROWS, OLD = funnel(4000), funnel(4000, click_noise=1, conversion_noise=1)


def text(report):
    return " ".join(report.to_text().split())


def named(rows, label, score):
    return rows[PLAIN].set_axis([label, score], axis=1)


def loss(new, old):
    return roc_auc_score(new.label, new.score) - roc_auc_score(old.label, old.score)


@pytest.mark.parametrize(
    ("run", "baseline", "said"),
    [
        (named(GOOD, "like", "like_pred"), named(scored(seed=1), "click", "pctr"), "another outcome"),
        (ROWS, scored(seed=5)[PLAIN], "any of the tasks"),
        (GOOD, scored(seed=1, shift=-2.5), "different outcomes"),
        (WORSE.drop(columns="label"), GOOD, "only the baseline has labels"),
        (WORSE.drop(columns="label")[:2000], GOOD, "only the baseline has labels"),
        (WORSE[["score"]], GOOD[PLAIN], "only the baseline has labels"),
        (WORSE[PLAIN], GOOD[["score"]], "nothing pairs them"),
        (scored(noise=0.5), GOOD[:100], "only 100 rows"),
        (ROWS.drop(columns="pcvr"), OLD, "the run has no score"),
    ],
    ids=range(9),
)
def test_a_comparison_of_two_things_stops(run, baseline, said):
    with pytest.raises(diagnose.InputError, match=said):
        diagnose.check(run, baseline)


def test_the_remedies_work_and_drift_is_no_other_outcome():
    assert diagnose.check(GOOD, scored(seed=1, shift=-1.4)).facts.comparison
    assert diagnose.check(
        named(GOOD, "click", "pctr"), named(scored(seed=1, shift=-2), "clicked", "pctr")
    ).facts.comparison
    assert diagnose.check(ROWS, scored(seed=5)[PLAIN], label="like").facts.comparison
    assert diagnose.check(ROWS.drop(columns="pcvr"), OLD, label="click").facts.comparison
    assert diagnose.check(WORSE.drop(columns="label"), GOOD, label="none").facts.shift


def test_other_rows_are_still_compared_by_their_distribution():
    later = scored(2500, seed=1).assign(row_id=range(2500))
    for run in (later.drop(columns="label"), scored(seed=1)[["score"]]):
        assert diagnose.check(run, GOOD).facts.shift.psi < 0.02
    assert diagnose.check(GOOD, later[["score"]]).facts.shift.psi < 0.02


def test_the_columns_of_arrays_are_matched_by_their_labels(tmp_path):
    old = OLD.assign(like_pred=scored(4000, 3, 1).score)
    arrays = {"run/y_val": ROWS[["click", "like"]], "run/val_pred": ROWS[["pctr", "like_pred"]]}
    arrays |= {"old/y_val": old[["like", "click"]], "old/val_pred": old[["like_pred", "pctr"]]}
    write(tmp_path, {f"{name}.npy": rows.to_numpy() for name, rows in arrays.items()})
    tasks = diagnose.check(tmp_path / "run", tmp_path / "old").tasks.values()
    expected = [roc_auc_score(old.click, old.pctr), roc_auc_score(old.like, old.like_pred)]
    assert [task.facts.comparison.auc.baseline for task in tasks] == approx(expected)


@pytest.mark.parametrize(("fill", "columns"), [(0, PLAIN), (0, ["score"]), (0.5, PLAIN)])
def test_a_baselines_fill_is_no_score(fill, columns):
    kept = GOOD.row_id % 5 > 1
    report = diagnose.check(WORSE, GOOD.assign(score=GOOD.score.where(kept, fill))[["row_id", *columns]])
    assert report.facts.comparison.auc.change.value == approx(loss(WORSE[kept], GOOD[kept]))


@pytest.mark.parametrize("scores", [GOOD.score.where(GOOD.score > 0.2, 0), GOOD.score.round(1)])
def test_a_real_zero_is_a_score(scores):
    assert diagnose.check(WORSE, GOOD.assign(score=scores)).facts.comparison.row_share == 1


@pytest.mark.parametrize("saved", ["column", "stacked", "files"])
@pytest.mark.parametrize("noise", [0.05, 1.5])
def test_a_loss_on_any_held_out_sample_closes_the_gate(tmp_path, saved, noise):
    new = {"valid": scored(noise=0.05), "oot": scored(seed=1, noise=noise)}
    old = {"valid": GOOD, "oot": scored(seed=1)}
    run, baseline = (pd.concat(rows.assign(sample=name) for name, rows in one.items()) for one in (new, old))
    if saved == "files":
        write(
            tmp_path, {f"{at}/{name}.csv": one[name] for at, one in (("a", new), ("b", old)) for name in one}
        )
        report = diagnose.check(tmp_path / "a", tmp_path / "b")
    elif saved == "stacked":
        report = diagnose.check(run, baseline)
    else:
        report = diagnose.check(run.assign(old=baseline.score.to_numpy()), baseline_score="old")
    changes = {one.sample: one.change.value for one in report.facts.samples.changes}
    assert changes == approx({name: loss(new[name], old[name]) for name in new})
    assert ("launch.regression" in raised(report)) == (noise > 1) and "AUC change" in report.to_markdown()


def test_the_sample_that_both_have_leads(tmp_path):
    write(tmp_path, {"run/oot.csv": scored(seed=1), "run/test.csv": WORSE, "old/test.csv": GOOD})
    for baseline in ("old", "old/test.csv"):
        report = diagnose.check(tmp_path / "run", tmp_path / baseline)
        assert report.facts.comparison.auc.change.value == approx(loss(WORSE, GOOD))


def test_what_was_not_compared_is_said():
    assert "score for conversion and this run has none" in text(
        diagnose.check(ROWS.drop(columns=["pcvr", "conversion"]), OLD)
    )
    assert "--baseline-score champion_prob" in text(diagnose.check(WORSE.assign(champion_prob=GOOD.score)))
    table = ROWS.assign(old_pctr=OLD.pctr)
    assert "no score for conversion" in text(diagnose.check(table, baseline_score="old_pctr"))
    with pytest.raises(diagnose.InputError, match="--baseline-score old_pcvr"):
        diagnose.check(table.assign(old_pcvr=OLD.pcvr), baseline_score="old_pctr")


def fused(penalty):
    rows = ROWS[["row_id", "click", "pctr", "like", "like_pred"]].rename(
        columns={"like": "skip", "like_pred": "skip_pred"}
    )
    return rows.assign(final_score=rows.pctr - penalty * rows.skip_pred)


def test_a_fused_score_owes_no_single_task_an_order():
    assert diagnose.check(fused(1)).gate_passes and diagnose.check(fused(0.001)).gate_passes
    for broken in (-ROWS.pctr - ROWS.like_pred, np.roll(ROWS.pctr, 1)):
        assert not diagnose.check(fused(1).assign(final_score=broken)).gate_passes


def test_a_fused_score_is_compared_in_the_direction_that_the_baseline_meant():
    for penalty, outcome in ((0, "worse"), (2, "better")):
        tasks = diagnose.check(fused(penalty), fused(1).rename(columns={"final_score": "fused_score"})).tasks
        assert tasks["skip (final_score)"].facts.comparison.outcome == outcome
    tasks = diagnose.check(fused(1), fused(1).drop(columns="final_score").assign(pctr=OLD.pctr)).tasks
    assert not tasks["click (final_score)"].facts.comparison


@pytest.mark.parametrize("tie", [-0.3, 0, 0.4])
def test_a_low_pcvr_is_told_from_a_pctcvr_by_the_click_model(tie):
    pcvr = expit(logit(ROWS.pcvr) + tie * (logit(ROWS.pctr) + 1))
    rows = ROWS.assign(conversion=ROWS.click * (np.random.default_rng(9).random(len(ROWS)) < pcvr))
    for scores, given in ((pcvr * ROWS.click.mean(), "click"), (pcvr * ROWS.pctr, "")):
        assert diagnose.check(rows.assign(pcvr=scores), label="conversion").facts.data.given == given


def test_with_no_click_model_a_low_pcvr_stops():
    rows = ROWS[["click", "conversion"]]
    assert diagnose.check(rows.assign(pcvr=ROWS.pcvr * ROWS.pctr)).facts.data.given == ""
    with pytest.raises(diagnose.InputError, match="--given click or --given none"):
        diagnose.check(rows.assign(pcvr=ROWS.pcvr * 0.3))


@pytest.mark.parametrize("stated", [{}, {"label": "conversion", "given": "click"}])
def test_a_label_may_be_minus_one_where_there_was_no_click(stated):
    rows, clicked = ROWS.assign(conversion=ROWS.conversion.where(ROWS.click == 1, -1)), ROWS[ROWS.click == 1]
    report = diagnose.check(rows, **stated).tasks["conversion"]
    assert auc_of(report) == approx(roc_auc_score(clicked.conversion, clicked.pcvr))
    with pytest.raises(diagnose.InputError, match="two values"):
        diagnose.check(rows.assign(conversion=rows.conversion.mask(rows.row_id % 9 == 0, -1)), **stated)
