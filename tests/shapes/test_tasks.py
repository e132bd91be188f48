import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.datatypes.options import Options
from diagnose.load import write_settings
from tests.load.runs import write
from tests.shapes.runs import auc_of, funnel, raised, scored

ROWS = funnel()
CLICKED = ROWS[ROWS.click == 1]
AUCS = {
    "click": roc_auc_score(ROWS.click, ROWS.pctr),
    "conversion": roc_auc_score(CLICKED.conversion, CLICKED.pcvr),
    "like": roc_auc_score(ROWS.like, ROWS.like_pred),
}


def aucs(report):
    return {name: auc_of(task) for name, task in report.tasks.items()}


def test_each_label_is_judged_by_its_own_score_and_a_pcvr_on_clicks():
    report = diagnose.check(ROWS)
    assert aucs(report) == approx(AUCS) and list(report.tasks) == list(AUCS)
    assert [task.facts.data.given for task in report.tasks.values()] == ["", "click", ""]
    assert report.verdict == "pass"


@pytest.mark.parametrize(
    "names",
    [
        "is_click p_click is_follow p_follow",
        "clicked pred_click liked plike",
        "label_a score_a label_b score_b",
        "long_view long_view_score view view_score",
        "order_label order_prob pay_label pay_prob",
        "是否点击 点击概率 是否点赞 点赞概率",
        "y y_pred is_fraud fraud_prob",
    ],
)
def test_the_names_that_people_give_two_heads(names):
    table = ROWS[["click", "pctr", "like", "like_pred"]].set_axis(names.split(), axis=1)
    assert list(aucs(diagnose.check(table)).values()) == approx([AUCS["click"], AUCS["like"]])


def test_a_pctcvr_is_judged_on_all_rows():
    joint = ROWS.assign(pctcvr=ROWS.pctr * ROWS.pcvr)
    expected = roc_auc_score(joint.conversion, joint.pctcvr)
    assert aucs(diagnose.check(joint))["conversion (pctcvr)"] == approx(expected)
    misnamed = joint.drop(columns="pcvr").rename(columns={"pctcvr": "pcvr"})
    assert auc_of(diagnose.check(misnamed, label="conversion")) == approx(expected)


def test_given_can_be_stated_or_turned_off():
    assert diagnose.check(ROWS, label="conversion", given="none").facts.data.rows == len(ROWS)
    assert diagnose.check(ROWS, label="like", given="click").facts.data.rows == len(CLICKED)


def test_a_label_or_a_score_alone_picks_one_task():
    assert (
        aucs(diagnose.check(ROWS, label="like"))
        == aucs(diagnose.check(ROWS, score="like_pred"))
        == approx({"like": AUCS["like"]})
    )


def test_a_fused_score_is_judged_for_order_against_every_label():
    fused = ROWS.pctr * (1 + ROWS.like_pred) / 2
    tasks = diagnose.check(ROWS.assign(final_score=fused)).tasks
    assert list(tasks)[3:] == [f"{name} (final_score)" for name in AUCS]
    assert auc_of(tasks["like (final_score)"]) == approx(roc_auc_score(ROWS.like, fused))
    assert not tasks["like (final_score)"].facts.calibration


@pytest.mark.parametrize("names", [["click", "like"], ["like", "click", "conversion"]])
def test_arrays_with_a_column_for_each_task(tmp_path, names):
    scores = [{"click": "pctr", "conversion": "pcvr", "like": "like_pred"}[name] for name in names]
    write(tmp_path, {"y_val.npy": ROWS[names].to_numpy(), "val_pred.npy": ROWS[scores].to_numpy()})
    assert list(aucs(diagnose.check(tmp_path)).values()) == approx([AUCS[name] for name in names])


def test_one_hot_labels_are_one_task(tmp_path):
    write(
        tmp_path,
        {"y_val.npy": np.c_[1 - ROWS.click, ROWS.click], "val_pred.npy": np.c_[1 - ROWS.pctr, ROWS.pctr]},
    )
    assert list(aucs(diagnose.check(tmp_path)).values()) == approx([AUCS["click"]])


def test_each_task_has_its_own_curves_and_claims(tmp_path):
    curves = {
        "epoch": [1, 2],
        "loss": [1.2, 1.0],
        "val_auc": [0.6, 0.9],
        "val_ctr_auc": [0.7, 0.8],
        "val_auc_like": [0.6, 0.7],
    }
    write(
        tmp_path,
        {"val.parquet": ROWS, "curves.csv": curves, "metrics.json": {"val_auc": 0.9, "val_auc_like": 0.71}},
    )
    facts = {name: task.facts for name, task in diagnose.check(tmp_path).tasks.items()}
    assert [one.training.val_auc.name if one.training.val_auc else None for one in facts.values()] == [
        "val_ctr_auc",
        None,
        "val_auc_like",
    ]
    assert [one.config.reported_auc or None for one in facts.values()] == [None, None, 0.71]
    assert {one.training.train_loss.name for one in facts.values()} == {"loss"}


def test_one_gate_covers_all_tasks_in_every_output():
    report = diagnose.check(
        funnel(conversion_noise=1.5), funnel(click_noise=1.5).assign(like_pred=ROWS.like_pred**1.01)
    )
    assert (report.verdict, report.primary_cause, report.gate_passes) == ("fail", "launch.regression", False)
    result = report.to_dict()
    assert (result["gate"]["passes"], result["metrics"]) == (False, result["tasks"][0]["metrics"])
    assert [task["comparison"]["outcome"] for task in result["tasks"]] == ["better", "worse", "same"]
    for text in (report.to_text(), report.to_markdown(), report.to_html()):
        assert "conversion: The model is worse" in text and "Passes the CI gate" not in text
    ids = re.findall(r' id="([^"]+)"', report.to_html())
    assert len(ids) == len(set(ids)) and set(re.findall(r'href="#([^"]+)"', report.to_html())) <= set(ids)


def test_a_task_that_the_baseline_lacks_is_said_to_be_uncompared():
    report = diagnose.check(ROWS, funnel(click_noise=1, conversion_noise=1).drop(columns="like_pred"))
    assert [bool(task.facts.comparison) for task in report.tasks.values()] == [True, True, False]
    assert "no score for like" in report.to_text()


def test_a_head_that_did_not_change_does_not_stop_the_others():
    report = diagnose.check(ROWS, funnel(click_noise=1))
    assert [task.facts.comparison.outcome for task in report.tasks.values()] == ["better", "same", "same"]


def test_each_task_may_have_a_baseline_in_the_same_table():
    table = ROWS.assign(old_pctr=funnel(click_noise=1).pctr, old_like=scored(len(ROWS), 3, 1).score)
    tasks = diagnose.check(table, baseline_score=["old_pctr", "old_like"]).tasks
    assert tasks["like"].facts.comparison.auc.baseline == approx(roc_auc_score(table.like, table.old_like))
    assert [bool(task.facts.comparison) for task in tasks.values()] == [True, False, True]


def test_tasks_can_be_stated_saved_and_written_down(tmp_path):
    table = pd.DataFrame({"a": ROWS.click, "b": ROWS.conversion, "h0": ROWS.pctr, "h1": ROWS.pcvr})
    expected = approx({name: AUCS[name] for name in ("click", "conversion")})
    tasks = {
        "click": {"label": "a", "score": "h0"},
        "conversion": {"label": "b", "score": "h1", "given": "a"},
    }
    assert aucs(diagnose.check(table, tasks=tasks)) == expected
    labels, scores = {"click": table.a, "conversion": table.b}, {"click": table.h0, "conversion": table.h1}
    saved = diagnose.save_run(tmp_path, labels=labels, scores=scores, given={"conversion": "click"})
    assert aucs(diagnose.check(saved)) == expected
    assert '[tasks."conversion"]' in write_settings(saved, Options()).read_text(encoding="utf-8")
    assert aucs(diagnose.check(saved)) == expected


def test_the_plain_pair_is_the_first_task_and_an_input_score_is_none():
    rows = ROWS.rename(columns={"like": "label", "like_pred": "score"})
    assert aucs(diagnose.check(rows)) == approx(
        {"label": AUCS["like"]} | {t: AUCS[t] for t in ("click", "conversion")}
    )
    assert next(iter(diagnose.check(rows).tasks)) == "label"
    inputs = rows[["label", "score"]].assign(is_premium=ROWS.click, premium_score=ROWS.pctr)
    assert list(aucs(diagnose.check(inputs)).values()) == approx([AUCS["like"]])


def test_a_head_that_predicts_too_much_is_not_conditional_if_it_was_validated_on_all_rows(tmp_path):
    random = np.random.default_rng(3)
    taste = random.normal(size=8000)
    rating, like_pred = taste + random.normal(size=8000), 1 / (1 + np.exp(-taste))
    rows = pd.DataFrame({"like": rating > 0, "favorite": rating > 1.6, "like_pred": like_pred})
    rows["favorite_pred"] = 0.42 * like_pred
    assert diagnose.check(rows).tasks["favorite"].facts.data.given == "like"
    auc = roc_auc_score(rows["favorite"], rows["favorite_pred"])
    rows.to_csv(tmp_path / "val.csv", index=False)
    (tmp_path / "history.csv").write_text(f"epoch,val_favorite_auc\n1,0.6\n2,{auc:.4f}\n")
    assert aucs(diagnose.check(tmp_path))["favorite"] == approx(auc)


@pytest.mark.parametrize(
    "names",
    [
        {"like": "is_like", "like_pred": "pltr"},
        {"conversion": "deal"},
        {"click": "ctr_label", "conversion": "cvr_label"},
        {"click": "label", "conversion": "cvr_label"},
    ],
)
def test_no_head_is_lost_for_its_name(names):
    assert sorted(aucs(diagnose.check(ROWS.rename(columns=names))).values()) == approx(sorted(AUCS.values()))


def test_tasks_that_are_stacked_in_rows_are_never_pooled(tmp_path):
    def stacked(noise):
        parts = {"click": scored(seed=1), "like": scored(seed=2, noise=noise, shift=-2)}
        return pd.concat(rows.assign(task=task, row_id=np.arange(3000)) for task, rows in parts.items())

    new, old = stacked(noise=2), stacked(noise=0)
    new.to_csv(tmp_path / "val.csv", index=False)
    expected = {task: roc_auc_score(rows.label, rows.score) for task, rows in new.groupby("task")}
    (tmp_path / "history.csv").write_text(f"epoch,val_auc_click\n1,0.6\n2,{expected['click']}\n")
    write_settings(tmp_path, Options())
    report = diagnose.check(tmp_path, baseline=old)
    assert aucs(report) == approx(expected)
    assert [task.gate_passes for task in report.tasks.values()] == [True, False]
    assert "scope.logged-auc" not in raised(report.tasks["like"])
    assert not diagnose.check(new.assign(old=old.score.to_numpy()), baseline_score="old").gate_passes
    assert auc_of(diagnose.check(new, slice="task", id="none")) == approx(roc_auc_score(new.label, new.score))
