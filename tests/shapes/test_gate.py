"""No worse model gets through the gate, however the two were saved."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import diagnose
from tests.load.runs import write
from tests.shapes.runs import raised, scored

GOOD, WORSE = scored(), scored(noise=1.5)
LOSS = roc_auc_score(WORSE.label, WORSE.score) - roc_auc_score(GOOD.label, GOOD.score)


def points(rows):
    return rows.assign(score=600 - 40 * logit(rows.score))


def change(report):
    return report.facts.comparison.auc.change.value


def test_a_baseline_in_the_same_table_keeps_its_own_direction_and_cut_off():
    table = WORSE.assign(old=points(GOOD).score)
    report = diagnose.check(
        table, baseline_score="old", baseline_direction="lower", threshold=0.3, baseline_threshold=640
    )
    assert change(report) == approx(LOSS)
    decision = report.facts.decision
    assert (decision.pass_rate, decision.change.baseline_pass_rate) == approx(
        ((table.score < 0.3).mean(), (table.old >= 640).mean())
    )


def test_the_runs_direction_does_not_flip_a_baselines_probabilities():
    assert change(diagnose.check(points(WORSE), GOOD, lower_is_positive=True)) == approx(LOSS)
    assert change(diagnose.check(points(WORSE), points(GOOD), lower_is_positive=True)) == approx(LOSS)


@pytest.mark.parametrize(
    ("run", "baseline", "said"),
    [
        (WORSE, points(GOOD), "--baseline-direction lower"),
        (WORSE, GOOD.assign(score=(GOOD.score > 0.5).astype(int)), "predicted class"),
        (WORSE, GOOD.assign(score=np.roll(GOOD.score, 1)), "at chance"),
        (GOOD, GOOD.astype({"score": "float32"}), "one model"),
        (GOOD.assign(score_v2=WORSE.score), GOOD, "'score_v2'"),
        (
            WORSE.rename(columns={"label": "aa"}).assign(bb=WORSE.row_id % 2),
            GOOD.drop(columns="label"),
            "--label",
        ),
    ],
    ids=range(6),
)
def test_a_comparison_that_proves_nothing_stops(run, baseline, said):
    with pytest.raises(diagnose.InputError, match=said):
        diagnose.check(run, baseline)


def test_the_baseline_is_read_on_the_runs_sample(tmp_path):
    other = scored(seed=9, noise=3)
    write(
        tmp_path, {"run/test.csv": WORSE, "old/val.csv": other, "old/test.csv": GOOD, "older/val.csv": other}
    )
    assert change(diagnose.check(tmp_path / "run", tmp_path / "old")) == approx(LOSS)
    with pytest.raises(diagnose.InputError, match="share no rows"):
        diagnose.check(tmp_path / "run", tmp_path / "older")
    assert diagnose.check(tmp_path / "run", tmp_path / "older/val.csv").facts.comparison.pairing == "unpaired"


def test_half_of_the_positives_cannot_go_missing_under_one_percent_of_rows():
    rare = scored(20_000, shift=-5.5)
    unscored = rare.assign(score=rare.score.mask((rare.label == 1) & (rare.row_id % 2 == 0)))
    report = diagnose.check(unscored)
    assert report.facts.data.nan_scores.share < 0.01 and raised(report)["data.unusable-rows"] == "fail"


@pytest.mark.parametrize(
    ("rows", "sentinel"), [(points(GOOD), -999), (points(GOOD), 0), (GOOD, -1), (GOOD, 9999)]
)
def test_a_sentinel_is_no_score(rows, sentinel):
    report = diagnose.check(rows.assign(score=rows.score.mask(rows.row_id < 90, sentinel)))
    assert report.facts.data.nan_scores.rows == 90
    assert report.facts.ranking.auc.value == approx(roc_auc_score(rows.label[90:], rows.score[90:]))


@pytest.mark.parametrize(
    "scores", [np.sign(GOOD.score - 0.3), (2 * GOOD.score - 1).round(1), (GOOD.score * 999).round()]
)
def test_a_real_extreme_is_no_sentinel(scores):
    assert diagnose.check(GOOD.assign(score=scores)).facts.data.nan_scores.rows == 0


def test_lost_rows_are_counted_and_a_random_sample_is_not():
    better, old = scored(20_000), scored(20_000, noise=0.5)
    kept = (better.label == 0) | (better.score > 0.1)
    report = diagnose.check(better[kept], old)
    lost = report.facts.lost_rows
    assert (lost.rows.rows, lost.recall) == approx(
        ((~kept).sum(), better.label[kept].sum() / better.label.sum())
    )
    assert report.primary_cause == "launch.lost-rows"
    for seed in range(5):
        assert "launch.lost-rows" not in raised(
            diagnose.check(better.sample(frac=0.5, random_state=seed), old)
        )


@pytest.mark.parametrize("switch", ['[columns]\ngroup = "none"', '[facts]\nscore_kind = "raw"'])
def test_a_run_folder_cannot_open_the_gate(tmp_path, switch):
    random = np.random.default_rng(0)
    users = np.arange(6000) // 20
    between, within = 2 * random.normal(size=300)[users], random.normal(size=6000)
    rows = pd.DataFrame({"user_id": users, "label": random.logistic(size=6000) < between + within})
    run, old = (rows.assign(score=1 / (1 + np.exp(-logits))) for logits in (between + 2 - within / 9, within))
    policy = (
        'require = ["launch.cal*"]\n[rules."launch.calibration"]\nseverity = "fail"'
        if "raw" in switch
        else ""
    )
    write(tmp_path, {"run/val.csv": run, "run/diagnose.toml": switch, "gate.toml": policy})
    baseline = None if "raw" in switch else old.assign(score=old.score * 99)
    flags = {"set": {"score_kind": "raw"}} if "raw" in switch else {"group": "none"}
    run = (
        run.drop(columns="user_id").to_csv(tmp_path / "run/val.csv", index=False) if "raw" in switch else run
    )
    report = diagnose.check(tmp_path / "run", baseline, policy=tmp_path / "gate.toml")
    assert not report.gate_passes and "would open the gate" in " ".join(report.to_text().split())
    assert diagnose.check(tmp_path / "run", baseline, policy=tmp_path / "gate.toml", **flags).gate_passes


def mishandled(random, run, baseline):
    """Save two models in some of the ways that have let the worse one through."""
    options = {}
    ways = random.choice(11, random.integers(1, 4), replace=False).tolist()
    for way in ways:
        if way == 0 and baseline.score.between(0, 1).all():
            baseline = points(baseline)
        elif way == 1 and run.score.between(0, 1).all():
            run, options["lower_is_positive"] = points(run), True
        elif way == 2:
            baseline = baseline.assign(pred=(baseline.score > baseline.score.median()).astype(int))
        elif way == 3:
            run = run.assign(score=run.score.mask((run.label == 1) & (run.score.rank(pct=True) < 0.5)))
        elif way == 4:
            run = run[(run.label == 0) | (run.score.rank(pct=True).sub(0.5).mul(-1 if options else 1) > 0)]
        elif way == 5:
            run = run.assign(row_id=run.row_id + 10**7 * (run.row_id >= random.choice([40, 400, 1500])))
        elif way == 6:
            baseline = baseline.sample(frac=1, random_state=0)
        elif way == 7 and 4 not in ways:  # nothing could show that rows with no labels were positives
            baseline = baseline.drop(columns="label", errors="ignore")
        elif way == 8:
            run = run.assign(is_mobile=run.row_id % 2, is_new=run.row_id % 3 == 0)
        elif way == 9:
            run = run.assign(old_score=GOOD.score)
        else:
            baseline = baseline.assign(old_pred=scored(noise=6).score)
    return run, baseline, options


@pytest.mark.parametrize("seed", range(80))
def test_a_clearly_worse_model_never_passes(seed):
    run, baseline, options = mishandled(np.random.default_rng(seed), WORSE, GOOD)
    try:
        assert not diagnose.check(run, baseline, **options).gate_passes
    except diagnose.InputError as stop:
        assert "--" in str(stop)
