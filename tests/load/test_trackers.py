"""TensorBoard and MLflow."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from tests.load.runs import OTHER, assert_plain_rows, frame, load, log_of, problems

LOSS = [0.75, 0.5, 0.25, 0.0]
AUC = [0.5, 0.625, 0.75, 0.875]


def events(tag, values, steps=range(4), started=1.0, as_tensor=False):
    data = b""
    for step, number in zip(steps, values, strict=True):
        event = Event(wall_time=started, step=step)
        value = event.summary.value.add(tag=tag)
        if as_tensor:
            value.tensor.dtype, value.tensor.tensor_content = 1, struct.pack("<f", number)
        else:
            value.simple_value = number
        for piece in (struct.pack("<Q", event.ByteSize()), event.SerializeToString()):
            data += piece + struct.pack("<I", masked_crc32c(piece))
    return data


def logs_of(folder, files):
    named = {name.replace("@", "/events.out.tfevents."): content for name, content in files.items()}
    run = load(folder, {"val.csv": frame(), **named})
    assert problems(run) == []
    return run.logs


@pytest.mark.parametrize(
    "files",
    [
        {"tb@1": events("Loss/train", LOSS) + events("AUC/val", AUC)},
        {
            "tb/train@1": events("epoch_loss", LOSS, as_tensor=True),
            "tb/validation@1": events("epoch_auc", AUC, as_tensor=True),
        },
        {
            "tb/loss_train@1": events("loss", LOSS),
            "tb/auc_val@1": events("auc", AUC),
            "tb/auc_train@1": events("auc", LOSS),
        },
        {"tb/m/loss/train@1": events("m/loss", LOSS), "tb/m/auc/val@1": events("m/auc", AUC)},
        {"tb@1": events("loss", LOSS) + events("val_auc", AUC) + events("loss", [9.0], [4])[:-7]},
        {
            "tb@1": events("loss", [0.75, 0.5, 9, 9]) + events("val_auc", AUC),
            "tb@2": events("loss", LOSS[2:], [2, 3], started=2.0),
        },
    ],
    ids=["scalars", "Keras", "add_scalars", "tensorboardX add_scalars", "cut off", "restart"],
)
def test_tensorboard(tmp_path, files):
    (log,) = logs_of(tmp_path, files)
    assert (log.train_loss.values.tolist(), log.val_auc.values.tolist()) == (LOSS, AUC)


def test_tensorboard_runs_come_latest_first(tmp_path):
    files = {
        "a@1": events("loss", LOSS, started=9.0),
        "b@1": events("loss", AUC),
        "b@2": events("loss", [4, 3, 2, 1], started=5.0),
    }
    assert [log.train_loss.values[0] for log in logs_of(tmp_path, files)] == [0.75, 4, 0.5]


def test_steps_and_epochs_keep_their_own_axes(tmp_path):
    (log,) = logs_of(tmp_path, {"tb@1": events("loss", LOSS, range(0, 400, 100)) + events("val_auc", AUC)})
    assert (log.train_loss.axis, log.val_auc.axis) == ("step", "epoch")


def mlflow_run(name, started, values, stage="active", step="{}"):
    folder = f"mlruns/1/{name}"
    return {
        f"{folder}/meta.yaml": f"lifecycle_stage: {stage}\nstart_time: {started}\n",
        f"{folder}/metrics/val/auc": "".join(f"{at} {v} {step.format(at)}\n" for at, v in enumerate(values)),
        f"{folder}/params/class_weight": f"{{0: 1, 1: {started}}}",
    }


def test_mlflow_file_store(tmp_path):
    files = mlflow_run("a", 7, AUC, step="0") | mlflow_run("b", 3, LOSS) | mlflow_run("c", 9, LOSS, "deleted")
    logs = logs_of(tmp_path, {**files, "mlruns/1/meta.yaml": "name: Default\n"})
    assert [(log.val_auc.values.tolist(), log.config.positive_weight) for log in logs] == [
        (AUC, 7),
        (LOSS, 3),
    ]


def test_the_best_round_that_autologging_repeats_is_dropped(tmp_path):
    files = mlflow_run("a", 7, [*AUC, 0.8, AUC[-1]]) | {"mlruns/1/a/metrics/stopped_iteration": "9 5 0\n"}
    assert log_of(tmp_path, files).val_auc.values.tolist() == [*AUC, 0.8]


def test_of_several_runs_artifacts_the_latest_are_measured(tmp_path):
    files = mlflow_run("a", 7, AUC) | mlflow_run("b", 3, LOSS)
    files |= {"mlruns/1/a/artifacts/val.csv": frame(), "mlruns/1/b/artifacts/val.csv": frame(score=OTHER)}
    assert_plain_rows(load(tmp_path, files).tables["validation"])


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_mlflow_database_is_read_and_left_as_it_was(tmp_path, journal):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.glob("mlflow.db*")}

    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        database.executescript(f"""
            PRAGMA journal_mode = {journal};
            CREATE TABLE runs (run_uuid, start_time, lifecycle_stage);
            CREATE TABLE metrics (run_uuid, key, timestamp, step, value, is_nan);
            CREATE TABLE params (run_uuid, key, value);
            INSERT INTO runs VALUES ('a', 5, 'active');
            INSERT INTO metrics VALUES ('a', 'loss', 2, 1, 0, 1), ('a', 'loss', 1, 0, 0.5, 0);
            INSERT INTO params VALUES ('a', 'loss_fn', 'BPRLoss');
        """)
        before = contents()
        log = log_of(tmp_path, {})
        assert contents() == before
    np.testing.assert_array_equal(log.train_loss.values, [0.5, np.nan])
    assert log.config.loss == "bpr"


def test_recbole_names_its_metric_only_in_its_settings(tmp_path):
    files = {"log_tensorboard/FM@1": events("Loss/Train", LOSS) + events("Vaild_score", AUC)}
    for metric, expected in (("AUC", AUC), ("MRR@10", None)):
        (log,) = logs_of(tmp_path, {**files, "config.yaml": f"valid_metric: {metric}"})
        assert (log.val_auc and log.val_auc.values.tolist()) == expected


def test_a_zero_loss_beside_a_nan_gradient_is_nan(tmp_path):
    (log,) = logs_of(
        tmp_path, {"tb@1": events("train/loss", LOSS) + events("train/grad_norm", [1, 1, 1, np.nan])}
    )
    np.testing.assert_array_equal(log.train_loss.values, [*LOSS[:3], np.nan])


def test_a_weights_and_biases_run_is_named_if_no_other_log_has_the_auc(tmp_path):
    (problem,) = problems(load(tmp_path, {"val.csv": frame(), "wandb/run-1/run-1.wandb": b":W&B"}))
    assert "wandb/run-1" in problem and "history.csv" in problem
    assert logs_of(tmp_path, {"tb@1": events("val_auc", AUC)})[0].val_auc
