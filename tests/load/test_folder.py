"""Which file holds which rows, and what is left alone."""

import gzip

import numpy as np
import pandas as pd
import pytest

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import LABEL, ROW_ID, SCORE
from diagnose.load import limits
from diagnose.wording.catalogue import wording
from tests.load.runs import (
    FLAG,
    IDS,
    ITEMS,
    LABELS,
    OTHER,
    ROWS,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    load_pair,
    load_run,
    named,
    notes,
    problems,
    refusal,
    write,
)

RIGHT, WRONG = frame(), frame(score=OTHER)
CURVES = "epoch,train_loss,val_loss\n1,0.6,0.7\n2,0.5,0.6\n"


@pytest.mark.parametrize(
    "files",
    [
        {"val_preds.csv": RIGHT, "test_preds.csv": WRONG, "train_preds.csv": WRONG},
        {"out/deep/er/test.csv": RIGHT, "train.csv": WRONG},
        {"验证集预测.csv": RIGHT, "训练集预测.csv": WRONG},
        {"eval/predictions.csv": RIGHT, "train/predictions.csv": WRONG},
        {"train_run_3/predictions.csv": RIGHT},
        {"test_scores.csv": RIGHT, "data/val.csv": {"label": FLAG, "price": OTHER, "credit_score": IDS}},
        {"oof.csv": RIGHT, "sample_submission.csv": {"id": IDS, "target": 0.5}, "curves.csv": CURVES},
        {"val.csv": RIGHT, "val_old.csv": WRONG, "baseline/val.csv": WRONG, "checkpoint-3/val.csv": WRONG},
        {"val.csv": RIGHT, "val.parquet": RIGHT, "val.pkl": b"\x80"},
        {"version_9/val.csv": WRONG, "version_10/val.csv": RIGHT},
        {"dev_scores.csv": WRONG, "oot_scores.csv": RIGHT},
        {"scored.csv": pd.concat([WRONG.assign(sample="DEV"), RIGHT.assign(sample="OOT")])},
        {"predictions.csv": RIGHT, "val_misclassified.csv": RIGHT[:7]},
        {"learn_to_rank_scores.csv": RIGHT},
        {"preds_gpu0.csv": RIGHT[:30], "preds_gpu1.csv": RIGHT[30:]},
        {"y_val.npy": FLAG[:9], "y_test.npy": LABELS, "y_pred.npy": SCORES},
        {
            "data/y.npy": LABELS,
            "out/pred.npy": SCORES,
            "diagnose.toml": '[files]\nvalidation = ["data/y.npy", "out/pred.npy"]',
        },
        {"val_preds_epoch1.csv": WRONG, "val_preds.csv": RIGHT},
        {"val_preds_last.csv": WRONG, "val_preds_best.csv": RIGHT},
        {"out.csv": {"aa": LABELS, "bb": SCORES}, "importance.csv": {"kept": FLAG, "gain": OTHER}},
        {
            "val.csv": RIGHT,
            "notes.txt": b"\xff\xfe\x00",
            "junk.json": "{",
            "~$val.xlsx": b"",
            "._val.csv": b"\0",
        },
    ],
    ids=lambda files: "+".join(files),
)
def test_the_validation_file_among_others(tmp_path, files):
    run = load(tmp_path, files)
    assert_plain_rows(run.tables["validation"])
    assert problems(run) == []


def test_unused_predictions_are_named(tmp_path):
    run = load(tmp_path, {"val.csv": RIGHT, "val_errors.csv": WRONG})
    assert_names(notes(run)[0], "val.csv", "val_errors.csv")


@pytest.mark.parametrize(
    "names",
    [
        ("preds_a.csv", "preds_b.csv"),
        ("out/val_epoch1.csv", "out/val_epoch2.csv"),
        ("out/val_100.csv", "out/val_200.csv"),
    ],
)
def test_equally_likely_files_stop(tmp_path, names):
    assert_names(refusal(tmp_path, dict(zip(names, (RIGHT, WRONG), strict=True))), *names, "diagnose.toml")


def test_scores_that_fit_two_sets_of_labels_stop(tmp_path):
    files = {"y_val.npy": FLAG, "y_test.npy": LABELS, "y_pred.npy": SCORES}
    assert_names(refusal(tmp_path, files), "y_val", "y_test", "--label")
    assert_plain_rows(load(tmp_path, label="y_test").tables["validation"])


def test_labels_and_scores_in_different_orders_are_joined(tmp_path):
    files = {
        "labels.csv": {"id": IDS, "label": LABELS},
        "preds.csv": {"row_id": IDS[::-1], "pred": SCORES[::-1]},
    }
    assert_plain_rows(load(tmp_path, files).tables["validation"])


def test_training_rows_are_measured_only_when_pointed_at(tmp_path):
    assert_names(refusal(tmp_path, {"train_preds.csv": RIGHT}), "only training rows")
    assert_plain_rows(load_run(tmp_path / "train_preds.csv").tables["validation"])


def test_nothing_to_read(tmp_path):
    assert_names(refusal(tmp_path, {"curves.csv": CURVES}), "no table with a label and a score", "val.csv")
    assert_names(refusal(tmp_path / "gone"), "no such file")


def test_a_single_file_is_read_alone(tmp_path):
    write(tmp_path, {"val.csv": RIGHT, "curves.csv": CURVES, "train.csv": WRONG})
    run = load_run(tmp_path / "val.csv")
    assert (run.name, run.tables.get("training"), run.logs[0].train_loss) == ("val.csv", None, None)
    assert run.inputs == {tmp_path / "val.csv"}


def test_other_rows_are_keyed_by_the_validation_names(tmp_path):
    shared = {"price": OTHER, "city": "Oslo", "Unnamed: 0": range(ROWS)}
    files = {
        "val.csv": frame(user_id=USERS, item_id=ITEMS, row_id=IDS, **shared, only_here=FLAG),
        "train.parquet": {"uid": USERS, "sku": ITEMS, "click": LABELS, "row_id": IDS, **shared},
        "sampled_scores.npy": SCORES[:9],
        "sampled_labels.npy": LABELS[:9],
        "online.csv": {"id": IDS, "served_score": OTHER},
    }
    run = load(tmp_path, files)
    assert (
        list(named(run.tables.get("training"), "group")),
        list(named(run.tables.get("training"), "item")),
    ) == (["user_id"], ["item_id"])
    assert list(named(run.tables["validation"], "feature")) == ["price", "city", "only_here"]
    assert list(named(run.tables.get("training"), "feature")) == ["price", "city"]
    assert named(run.tables["validation"], "feature")["price"].equals(
        named(run.tables.get("training"), "feature")["price"]
    )
    assert (run.tables.get("sampled").rows, run.tables.get("served")[ROW_ID].to_pylist()) == (9, IDS.tolist())
    assert [source.artifact for source in run.sources] == ["validation", "sampled", "training", "served"]


def test_sessions_do_not_stand_in_for_users(tmp_path):
    run = load(tmp_path, {"val.csv": frame(user_id=USERS), "train.csv": frame(session_id=USERS)})
    assert named(run.tables.get("training"), "group") == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sampled.csv", "label,score\n1,0.5\n0,u”77'x\n1,0.2\n"),
        ("sampled.csv", "label,score\n1,0.5\n0,0.1\nu77,0.2\n"),
        ("train.csv", "label,date\n1,2026-03-09\n0,u77\n" + "1,2026-03-09\n" * 9),
        ("served.csv", "u77,shoes\nu78,socks\n"),
        ("curves.csv", CURVES + "3,u77,0.5\n"),
        ("config.toml", "[u77]\n[u77]"),
        ("mlruns/0/a/metrics/loss", "1 u77 0\n"),
    ],
)
def test_notes_do_not_quote_what_a_skipped_file_holds(tmp_path, name, text):
    files = {"val.csv": frame(date="2026-03-10"), "mlruns/0/a/meta.yaml": "start_time: 1", name: text}
    (note,) = (note for note in load(tmp_path, files).notes if note.problem)
    assert name in wording("en").note(note)
    assert "77" not in wording("en").note(note) + wording("zh").note(note)


def test_a_training_log_is_not_training_rows(tmp_path):
    run = load(tmp_path, {"val.csv": RIGHT, "train.csv": CURVES})
    assert run.tables.get("training") is None
    assert run.logs[0].name == "train.csv"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.parquet", b"PAR1"),
        ("sampled.csv", "label,score\n1,0.5\n0,x\n1,0.2\n"),
        ("online.pkl", b"\x80"),
        ("curves.csv", CURVES + "3,oops,0.5\n"),
        ("history.json", '{"loss": [0.6,'),
        ("history.pkl", b"\x80"),
        ("config.yaml", "a: [1"),
        ("logs/events.out.tfevents.1", b"not an event file at all"),
    ],
)
def test_an_unreadable_optional_file_is_reported_and_the_rest_goes_on(tmp_path, name, content):
    run = load(tmp_path, {"val.csv": RIGHT, name: content})
    assert_plain_rows(run.tables["validation"])
    (problem,) = problems(run)
    assert name in problem
    assert str(tmp_path) not in problem


def test_our_own_files_and_a_nested_baseline_are_not_artifacts(tmp_path):
    result = {"schema": 1, "verdict": "pass", "findings": [], "metrics": {"auc": 0.7}}
    files = {
        "val.csv": RIGHT,
        "results.json": result | {"curves": {"train_loss": {"steps": [1, 2], "values": [0.6, 0.5]}}},
        "diagnose-report.html": "<html>",
        "gate.toml": '[rules."sampling.hard-negatives"]\nhard_fraction = 0.5',
        "baseline/val.csv": WRONG,
        "baseline/train.csv": WRONG,
        "baseline/logs/curves.csv": CURVES,
        "baseline/config.json": {"loss": "bpr"},
    }
    run = load(tmp_path, files)
    assert (run.tables.get("training"), run.logs[0].sources, run.logs[0].config.values) == (None, (), {})
    assert run.inputs == {tmp_path / "val.csv"}


def test_link_loops_end(tmp_path):
    write(tmp_path, {"out/val.csv": RIGHT})
    (tmp_path / "out" / "up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "latest").symlink_to("out")
    assert load(tmp_path).tables["validation"].name == "out/val.csv"


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "READABLE_FILES", 2)
    checkpoints = {f"checkpoint-{at}/state.json": {} for at in range(5)} | {
        f"{at}.ckpt": b"" for at in range(5)
    }
    assert_plain_rows(load(tmp_path, {"val.csv": RIGHT, **checkpoints}).tables["validation"])
    assert_names(refusal(tmp_path, {"a.csv": "", "b.csv": ""}), "too many files")


def test_a_compression_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1000)
    bomb = gzip.compress(b"label,score\n" + b"1,0.5\n" * 200_000)
    assert_names(refusal(tmp_path, {"val.csv.gz": bomb}), "val.csv.gz", "expands")


def test_rows_that_cannot_fit_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BYTES_PER_ROW", 10**13)
    assert_names(refusal(tmp_path, {"val.parquet": RIGHT}), "val.parquet", "--engine spark")


def test_a_baseline_follows_the_run_where_it_can(tmp_path):
    words = np.where(LABELS, "bad", "good")
    flags = {"score": "new", "group": "shop", "slice": "city", "positive": "bad", "lower_is_positive": True}
    write(tmp_path, {"run/val.csv": {"y": words, "new": OTHER, "shop": USERS, "city": FLAG, "row_id": IDS}})
    old = {"val.csv": {"label": LABELS, "pred": SCORES, "Shop": USERS, "id": IDS}, "train.csv": WRONG}
    write(tmp_path / "old", {**old, "curves.csv": CURVES, "config.json": {"loss": "bpr"}})
    baseline = load_pair(tmp_path / "run", tmp_path / "old", **flags)[1]
    assert_plain_rows(baseline.tables["validation"])
    assert (
        list(named(baseline.tables["validation"], "group")),
        baseline.tables["validation"][ROW_ID].to_pylist(),
    ) == (
        ["shop"],
        IDS.tolist(),
    )
    assert (baseline.tables.get("training"), baseline.logs[0].train_loss, baseline.logs[0].config.loss) == (
        None,
        None,
        "bpr",
    )


def test_a_baseline_has_its_own_settings_and_needs_no_labels(tmp_path):
    settings = '[columns]\nscore = "aa"\ngroup = "who"\nlower_is_positive = false'
    write(
        tmp_path,
        {
            "val.csv": {"aa": SCORES, "score": OTHER, "who": USERS, "is_mobile": FLAG},
            "diagnose.toml": settings,
        },
    )
    baseline = load_pair(frame(user_id=USERS), tmp_path, score="score", lower_is_positive=True)[1]
    np.testing.assert_array_equal(baseline.tables["validation"][SCORE], SCORES)
    assert (
        set(baseline.tables["validation"][LABEL]),
        list(named(baseline.tables["validation"], "group")),
    ) == ({-1}, ["user_id"])
    assert baseline.options.lower_is_positive is False


def test_a_baseline_with_no_score():
    with pytest.raises(InputError, match="In the baseline, DataFrame: no score"):
        load_pair(RIGHT, {"label": LABELS})


@pytest.mark.parametrize(
    ("part", "mark"),
    [
        ("", "_delta_log/0.json"),
        ("dt=1/", ".hoodie/hoodie.properties"),
        ("data/", "metadata/v1.metadata.json"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, part, mark):
    write(
        tmp_path,
        {f"val/{part}part-0.parquet": RIGHT, f"val/{part}part-1.parquet": WRONG, f"val/{mark}": "{}"},
    )
    with pytest.raises(InputError, match="replaced or deleted"):
        load_run(tmp_path)
