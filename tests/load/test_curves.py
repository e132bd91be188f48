"""Curves from tables, JSON and printed logs."""

import json
import os

import numpy as np
import pandas as pd
import pytest

import diagnose
from tests.load.runs import LABELS, SCORES, frame, load, log_of, problems, write

TRAIN = [0.69, 0.6, 0.55, 0.52, 0.5, 0.49]
VAL = [0.68, 0.62, 0.58, 0.57, 0.565, 0.56]
AUC = [0.55, 0.65, 0.7, 0.72, 0.73, 0.735]
DECOY = [0.9, 0.91, 0.92, 0.93, 0.94, 0.95]
EPOCHS = [1, 2, 3, 4, 5, 6]
WIDE = pd.DataFrame({"epoch": EPOCHS, "train_loss": TRAIN, "val_loss": VAL, "val_auc": AUC})
ROUNDS = list(zip(EPOCHS, TRAIN, VAL, AUC, strict=True))
KERAS = {"auc": DECOY, "loss": TRAIN, "val_auc_2": AUC, "val_loss": VAL, "val_prc": DECOY}


def values(log):
    return [series and series.values.tolist() for series in (log.train_loss, log.val_loss, log.val_auc)]


def lines(template):
    return "".join(template.format(*entry) + "\n" for entry in ROUNDS)


LOGS = {
    "plain": {"curves.csv": WIDE},
    "Parquet": {"history.parquet": WIDE},
    "no axis": {"history.csv": WIDE.drop(columns="epoch").to_csv()},
    "semicolons under a title": {"c.csv": "Run 4\n" + WIDE.to_csv(sep=";", decimal=",", index=False)},
    "newest first": {"export.csv": WIDE[::-1]},
    "percent": {"c.csv": WIDE.assign(val_auc=[55, 65, 70, 72, 73, 73.5])},
    "killed while writing": {"c.csv": WIDE.to_csv(index=False) + "7,0.4"},
    "resumed": {"c.csv": pd.concat([WIDE[:3], WIDE[3:5].assign(train_loss=9), WIDE[3:]])},
    "Keras CSVLogger": {"training.log": pd.DataFrame({"epoch": range(6), **KERAS}).to_csv(index=False)},
    "Keras history": {"history.json": KERAS},
    "Keras history through pandas": {"history.json": pd.DataFrame(KERAS).to_json()},
    "Keras history as npz": {"history.npz": KERAS},
    "Keras printed": {
        "out.log": lines("Epoch {}/6\n9/9 - 1s - auc: 0.9 - loss: {} - val_loss: {} - val_auc: {}")
    },
    "LightGBM": {"e.json": {"training": {"auc": DECOY, "l2": TRAIN}, "valid_1": {"l2": VAL, "auc": AUC}}},
    "LightGBM printed": {
        "train.log": lines(
            "[{}]\ttraining's binary_logloss: {}\tvalid_1's binary_logloss: {}\tvalid_1's auc: {}"
        )
        + "Early stopping, best iteration is:\n[2]\ttraining's binary_logloss: 0.6\n"
    },
    "LightGBM as YAML": {
        "evals.yaml": f"training: {{l2: {TRAIN}}}\nvalid_1: {{l2: {VAL}, auc: {AUC}}}",
    },
    "a lender's sets": {"e.json": {"dev": {"l2": TRAIN, "auc": DECOY}, "oot": {"l2": VAL, "auc": AUC}}},
    "sets above metrics": {"h.csv": ",train,valid,valid\n,loss,loss,auc\n" + lines("{},{},{},{}")},
    "sets in an index": {
        "evals.csv": ",,loss,auc\n" + lines("training,{0},{1},0.9") + lines("valid_1,{0},{2},{3}")
    },
    "a column for each set": {
        "h.csv": "epoch,metric,train,val\n" + lines("{0},loss,{1},{2}\n{0},auc,0.9,{3}")
    },
    "a file for each metric": {
        "loss.csv": {"train": TRAIN, "val": VAL},
        "auc.csv": {"train": DECOY, "val": AUC},
    },
    "a folder for each set": {
        "logs/train/m.csv": {"step": EPOCHS, "loss": TRAIN, "auc": DECOY},
        "logs/val/m.csv": {"step": EPOCHS, "loss": VAL, "auc": AUC},
    },
    "a row of units": {"h.csv": "step,train_loss,val_loss,val_auc\n-,-,-,-\n" + lines("{},{},{},{}")},
    "short names": {"h.csv": "ep,tr_loss,te_loss,te_auc\n" + lines("{},{},{},{}")},
    "keyed by epoch": {"h.json": {f"epoch_{row['epoch']}": row for row in WIDE.to_dict("records")}},
    "a printed history": {"history.txt": str(KERAS)},
    "CatBoost, training set again": {
        "e.json": {
            "learn": {"Logloss": TRAIN},
            "validation_0": {"Logloss": TRAIN, "AUC": DECOY},
            "validation_1": {"Logloss": VAL, "AUC": AUC},
        }
    },
    "Hugging Face, checkpoints only": {
        "checkpoint-9/trainer_state.json": {"log_history": WIDE[:3].to_dict("records")},
        "checkpoint-10/trainer_state.json": {"log_history": WIDE.to_dict("records")},
    },
    "DVCLive": {
        f"dvclive/plots/metrics/{name}.tsv": "timestamp\tstep\tx\n" + lines("17\t{0}\t{" + place + "}")
        for name, place in (("train/epoch/loss", "1"), ("val/loss", "2"), ("val/auc", "3"), ("epoch", "0"))
    },
    "under the objective's name": {
        "e.json": {"learn": {"PairLogit": TRAIN}, "test": {"QueryAUC": DECOY, "PairLogit": VAL, "AUC": AUC}}
    },
    "Lightning, resumed twice": {
        f"logs/version_{version}/metrics.csv": rows
        for version, rows in ((8, WIDE[:3]), (9, WIDE[3:5]), (10, WIDE[5:]))
    },
    "Lightning, one batch's AUC": {
        "metrics.csv": "step,train_loss,val_loss,val_auc_epoch,val_auc_step\n"
        + lines("{0}0,,,,0.9\n{0}1,,,,0.8\n{0}5,{1},{2},{3},")
    },
    "XGBoost flattened": {
        "h.csv": "round,validation_0_logloss,validation_1_logloss,validation_1_auc\n" + lines("{},{},{},{}")
    },
    "XGBoost redirected": {
        "stdout.txt": lines("[{}]\tvalidation_0-logloss:{}\tvalidation_1-logloss:{}\tvalidation_1-auc:{}")
    },
    "XGBoost": {
        "e.json": {
            "validation_0": {"logloss": TRAIN},
            "validation_1": {"aucpr": DECOY, "logloss": VAL, "auc": AUC},
        }
    },
    "XGBoost, training set last": {
        "e.json": {
            "validation_0": {"logloss": VAL, "auc": AUC},
            "validation_1": {"logloss": TRAIN, "auc": DECOY},
        }
    },
    "XGBoost printed": {"log.txt": lines("[{}]\ttrain-logloss:{}\teval-logloss:{}\teval-auc:{}")},
    "XGBoost cv": {
        "cv.csv": {
            "train-logloss-std": DECOY,
            "train-logloss-mean": TRAIN,
            "test-logloss-mean": VAL,
            "test-auc-mean": AUC,
        }
    },
    "CatBoost tables": {
        "catboost_info/learn_error.tsv": "iter\tLogloss\n" + lines("{0}\t{1}"),
        "catboost_info/test_error.tsv": "iter\tLogloss\tAUC\n" + lines("{0}\t{2}\t{3}"),
    },
    "CatBoost JSON": {
        "catboost_training.json": {
            "meta": {
                "learn_sets": ["learn"],
                "test_sets": ["test"],
                "learn_metrics": [{"name": "Logloss"}],
                "test_metrics": [{"name": "Logloss"}, {"name": "AUC"}],
            },
            "iterations": [{"iteration": at, "learn": [t], "test": [v, a]} for at, t, v, a in ROUNDS],
        }
    },
    "Lightning": {
        "version_0/metrics.csv": "epoch,step,train_loss_step,train_loss_epoch,val_loss,val_auroc\n"
        + lines("{0},{0}0,0.9,,,\n{0},{0}5,,,{2},{3}\n{0},{0}5,,{1},,")
    },
    "long": {"metrics.csv": WIDE.melt("epoch", var_name="metric")},
    "long with a split": {
        "m.csv": "step,split,name,value\n" + lines("{0},train,loss,{1}\n{0},val,loss,{2}\n{0},val,auc,{3}")
    },
    "a row for each phase": {
        "m.csv": "epoch,phase,loss,auc\n" + lines("{0},train,{1},0.9\n{0},valid,{2},{3}")
    },
    "a file for each phase": {
        "train_log.csv": {"epoch": EPOCHS, "loss": TRAIN, "auc": DECOY},
        "val_log.csv": {"epoch": EPOCHS, "loss": VAL, "auc": AUC},
    },
    "a file for each series": {"train_losses.npy": TRAIN, "val_losses.npy": VAL, "val_auc.npy": AUC},
    "TensorBoard downloads": {
        f"run-a-tag-{name}.csv": {"Wall time": DECOY, "Step": EPOCHS, "Value": WIDE[name]}
        for name in WIDE.columns[1:]
    },
    "JSON Lines": {
        "m.jsonl": lines(
            '{{"_step": {0}, "train/loss": {1}}}\n{{"_step": {0}, "val": {{"loss": {2}, "auc": {3}}}}}'
        )
        + '{"_st'
    },
    "long JSON Lines": {"m.jsonl": WIDE.melt("epoch", var_name="key").to_json(orient="records", lines=True)},
    "JSON records": {"log.json": WIDE.to_dict("records")},
    "JSON pairs": {
        "log.json": {name: list(zip(EPOCHS, WIDE[name], strict=True)) for name in WIDE.columns[1:]}
    },
    "printed by hand": {
        "run.log": lines("12:00:01 epoch {0} | train loss: {1}\nValidation: loss={2} auc={3}")
        + "best val_auc=0.99"
    },
}


@pytest.mark.parametrize("name", LOGS)
def test_each_kind_of_log(tmp_path, name):
    run = load(tmp_path, {"val.csv": frame(), **LOGS[name]})
    assert [values(log) for log in run.logs] == [[TRAIN, VAL, AUC]]
    assert (np.diff(run.logs[0].val_auc.steps) > 0).all()
    assert problems(run) == []


@pytest.mark.parametrize(
    "names",
    [
        "Loss/train|Loss/valid|AUC/valid",
        "trainLoss|devLoss|devRocAuc",
        "Training Loss|Validation Loss|Validation ROC-AUC",
        "tr_loss|va_loss|va_auc",
        "loss|eval_loss|eval_auroc",
        "train/bpr_loss|test/bpr_loss|test/BinaryAUROC",
        "train_loss|val_loss|auc",
        "训练损失|验证损失|验证集AUC",
    ],
)
def test_spellings_among_decoys(tmp_path, names):
    decoys = [
        "val_pr_auc",
        "val_aucpr",
        "val_AUPRC",
        "val_gauc",
        "best_val_auc",
        "train_auc",
        "train_reg_loss",
        "loss_scale",
    ]
    columns = dict.fromkeys(decoys, DECOY) | dict(zip(names.split("|"), (TRAIN, VAL, AUC), strict=True))
    assert values(log_of(tmp_path, {"curves.csv": {"epoch": EPOCHS, **columns}})) == [TRAIN, VAL, AUC]


@pytest.mark.parametrize(
    "history", [{"auc": DECOY, "loss": TRAIN}, {"loss": TRAIN, "AUC": DECOY, "accuracy": DECOY}]
)
def test_keras_training_auc_is_not_validation_auc(tmp_path, history):
    facts = diagnose.check(write(tmp_path, {"val.csv": frame(), "history.json": history})).facts
    assert facts.training.train_loss and not facts.training.val_auc and not facts.logged_auc


@pytest.mark.parametrize(
    "files",
    [
        {"history.json": {"loss": TRAIN, "val_loss": VAL[1::2]}},
        *(
            {
                "log.csv": {
                    "epoch": EPOCHS,
                    "loss": TRAIN,
                    "val_loss": [v if at % 2 else gap for at, v in enumerate(VAL)],
                }
            }
            for gap in ("NA", "", "nan")
        ),
    ],
)
def test_validation_every_second_epoch(tmp_path, files):
    series = log_of(tmp_path, files).val_loss
    assert (series.steps.tolist(), series.values.tolist()) == ([2, 4, 6], VAL[1::2])


@pytest.mark.parametrize(
    "files", [{"c.csv": "epoch,loss\n1,0.6\n2,inf\n3,nan\n"}, {"h.json": '{"loss": [0.6, Infinity, NaN]}'}]
)
def test_a_logged_nan_is_kept(tmp_path, files):
    np.testing.assert_array_equal(log_of(tmp_path, files).train_loss.values, [0.6, np.inf, np.nan])


def test_batches_that_start_again_each_epoch(tmp_path):
    series = log_of(
        tmp_path, {"c.csv": {"epoch": [1, 1, 2, 2, 3, 3], "batch": [0, 1] * 3, "loss": TRAIN}}
    ).train_loss
    assert (series.axis, series.steps.tolist(), series.values.tolist()) == (
        "epoch",
        [0.5, 1, 1.5, 2, 2.5, 3],
        TRAIN,
    )


def test_hugging_face_summary_and_checkpoints_are_not_the_curve(tmp_path):
    history = [
        e
        for s, t, v, a in ROUNDS
        for e in ({"step": s, "loss": t}, {"step": s, "eval_loss": v, "eval_auc": a})
    ]
    ending = [
        {"step": 6, "train_loss": 0.1, "train_runtime": 3},
        {"step": 6, "eval_loss": 0.2, "eval_auc": 0.9},
    ]
    files = {
        "trainer_state.json": {"log_history": history + ending},
        "checkpoint-2/trainer_state.json": {"log_history": history[:4]},
    }
    assert [values(log) for log in load(tmp_path, {"val.csv": frame(), **files}).logs] == [[TRAIN, VAL, AUC]]


def test_versions_come_latest_first_each_with_its_config(tmp_path):
    files = {
        "val.csv": frame(),
        "config.json": {"batch_size": 8},
        "logs/version_11/metrics.csv": "step,test_auc\n0,0.7\n",
    }
    for version, loss in ((10, "bpr"), (2, "hinge")):
        files[f"logs/version_{version}/metrics.csv"] = WIDE
        files[f"logs/version_{version}/hparams.yaml"] = f"loss: {loss}"
    logs = load(tmp_path, files).logs
    assert [(log.config.loss, log.config.batch_size) for log in logs] == [("bpr", 8), ("hinge", 8)]


def test_separate_files_come_latest_first(tmp_path):
    load(tmp_path, {"val.csv": frame(), "a.csv": WIDE, "b.csv": WIDE.assign(train_loss=DECOY)})
    os.utime(tmp_path / "b.csv", (1e9, 1e9))
    assert [log.name for log in load(tmp_path).logs] == ["a.csv", "b.csv"]


def test_runs_in_one_table_are_told_apart(tmp_path):
    files = {
        "val.csv": frame(),
        "c.csv": pd.concat([WIDE.assign(run="a", val_auc=DECOY), WIDE.assign(run="b")]),
    }
    assert [log.val_auc.values.tolist() for log in load(tmp_path, files).logs] == [AUC, DECOY]


def test_copies_of_one_log_count_once(tmp_path):
    files = {"val.csv": frame(), "history.csv": WIDE, "history.json": WIDE.to_dict("list")}
    assert [log.name for log in load(tmp_path, files).logs] == ["history.json"]


def test_test_scores_take_the_test_curve(tmp_path):
    run = load(tmp_path, {"test.csv": frame(), "curves.csv": WIDE.assign(test_auc=DECOY)})
    assert run.logs[0].val_auc.name == "test_auc"


def test_results_by_model_or_fold_are_not_curves(tmp_path):
    files = {
        "metrics.csv": {"model": list("abcdef"), "auc": AUC, "logloss": VAL},
        "cv.json": {"fold_auc": AUC},
    }
    files |= {
        "cv_results.json": {"auc": AUC},
        "folds.json": [{"fold": at, "val_auc": a} for at, a in enumerate(AUC)],
    }
    assert values(log_of(tmp_path, files)) == [None, None, None]


def test_a_long_log_in_json_lines(tmp_path):
    text = "".join(json.dumps({"step": at, "train": {"loss": 1 / (1 + at)}}) + "\n" for at in range(30_000))
    assert len(log_of(tmp_path, {"metrics.jsonl": text}).train_loss.values) == 30_000


@pytest.mark.parametrize(
    ("name", "first"),
    [("grid.csv", "lr"), ("a.csv", "max_depth"), ("a.csv", "name"), ("a.csv", "trial,epochs")],
)
def test_a_table_of_trials_is_no_curve(tmp_path, name, first):
    rows = [(1, 9, 0.5), (2, 4, 0.6), (3, 7, 0.4)]
    text = "".join(",".join(map(str, row[-2 - first.count(",") :])) + "\n" for row in rows)
    assert log_of(tmp_path, {name: f"{first},val_loss\n{text}"}).val_loss is None


def test_of_several_held_out_sets_the_scores_choose(tmp_path):
    matching = [*AUC[:-1], diagnose.metrics.auc(LABELS, SCORES)]
    sets = {
        "training": {"l2": TRAIN},
        "valid_1": {"l2": DECOY, "auc": AUC},
        "valid_2": {"l2": VAL, "auc": matching},
    }
    curves = diagnose.check(write(tmp_path, {"val.csv": frame(), "e.json": sets})).to_dict()["curves"]
    assert [curves[role]["values"] for role in ("train_loss", "val_loss", "val_auc")] == [
        TRAIN,
        VAL,
        matching,
    ]


@pytest.mark.parametrize("mark", ".,")
def test_steps_with_a_thousands_mark(tmp_path, mark):
    text = f"step;loss\n500;0,6\n1{mark}000;0,5\n1{mark}500;0,4\n"
    assert log_of(tmp_path, {"h.csv": text}).train_loss.steps.tolist() == [500, 1000, 1500]


def test_a_checkpoints_log_gives_way_to_any_other(tmp_path):
    state = {"log_history": WIDE[:3].to_dict("records")}
    run = load(tmp_path, {"val.csv": frame(), "c.csv": WIDE, "out/checkpoint-3/trainer_state.json": state})
    assert [log.name for log in run.logs] == ["c.csv"]


def test_a_version_that_starts_afresh_is_another_run(tmp_path):
    files = {f"version_{at}/metrics.csv": WIDE.assign(epoch=np.multiply(EPOCHS, at + 1)) for at in range(3)}
    assert [len(log.val_auc.values) for log in load(tmp_path, {"val.csv": frame(), **files}).logs] == [6] * 3


def test_resuming_from_an_earlier_checkpoint_keeps_the_first_attempt_as_a_rival(tmp_path):
    files = {
        "version_0/metrics.csv": WIDE.assign(val_auc=[*AUC[:3], 0.1, 0.1, 0.1]),
        "version_1/metrics.csv": WIDE[3:],
    }
    assert [values(log)[2][3] for log in load(tmp_path, {"val.csv": frame(), **files}).logs] == [AUC[3], 0.1]


@pytest.mark.parametrize("prefix", ["valid", "validation"])
@pytest.mark.parametrize("saved", [0, 1])
def test_two_evaluation_sets_need_not_include_the_training_set(tmp_path, prefix, saved):
    matching = [*AUC[:-1], diagnose.metrics.auc(LABELS, SCORES)]
    sets = {
        f"{prefix}_{at}": {"logloss": [v + at / 50 for v in VAL], "auc": matching if at == saved else AUC}
        for at in (0, 1)
    }
    training = diagnose.check(write(tmp_path, {"val.csv": frame(), "e.json": sets})).facts.training
    assert (training.val_auc.name, training.val_loss.name) == (
        f"{prefix}_{saved}.auc",
        f"{prefix}_{saved}.logloss",
    )
    # By custom, XGBoost's first set is the training set, unless the scores are its own.
    assert bool(training.train_loss) == ((prefix, saved) == ("validation", 1))


def test_fold_means_claim_nothing_about_the_saved_rows(tmp_path):
    means = {
        "train l2-mean": TRAIN,
        "valid auc-mean": [0.6, 0.99, 0.9, 0.8, 0.7, 0.6],
        "valid auc-stdv": DECOY,
    }
    report = diagnose.check(write(tmp_path, {"test.csv": frame(), "cv.json": means}))
    assert report.facts.training.val_auc and not report.facts.logged_auc and not report.facts.training.best
    assert "cross-validation curves" in report.to_markdown()
