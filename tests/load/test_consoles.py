"""Printed logs, in each trainer's own layout. The figures are invented."""

import numpy as np
import pytest

import diagnose
from tests.load.runs import LABELS, SCORES, assert_names, frame, load, log_of, problems, write

TRAIN, VAL, AUC = [0.61, 0.55, 0.52], [0.58, 0.56, 0.57], [0.71, 0.74, 0.73]
ROUNDS = list(zip([1, 2, 3], TRAIN, VAL, AUC, strict=True))
SAVED_AUC = diagnose.metrics.auc(LABELS, SCORES)


def each(template):
    """`{n}` counts epochs from 1, and `{z}` from 0."""
    return "".join(template.format(n=n, z=n - 1, t=t, v=v, a=a) + "\n" for n, t, v, a in ROUNDS)


def fuxi(text):
    start = 'Params: {\n    "batch_size": "64",\n    "loss": "binary_crossentropy"\n}\n'
    lines = f"Start training: 10 batches/epoch\n**** Epoch=1 start ****\n{text}".splitlines()
    return "2025-02-03 10:00:00,001 P9 INFO " + start + "".join(f"10:00:01 P9 INFO {x}\n" for x in lines)


def curves(log):
    return [series and series.values.tolist() for series in (log.train_loss, log.val_loss, log.val_auc)]


FUXI_CLOSING = """Training finished.
Load best model: m.ckpt
****** Train/validation evaluation ******
[Metrics] logloss: 0.300000 - AUC: 0.900000
[Metrics] logloss: 0.560000 - AUC: 0.740000
"""
RECBOLE_SETTINGS = """Mon 03 Feb 2025 10:00:00 INFO
\x1b[1;35mTraining Hyper Parameters:
\x1b[0mepochs = 3
train_batch_size = 256
train_neg_sample_args = {'distribution': 'popularity', 'sample_num': 2, 'dynamic': False, 'candidate_num': 0}
eval_step = 1

Other Hyper Parameters: 
valid_metric = AUC
valid_neg_sample_args = {'distribution': 'uniform', 'sample_num': 'none'}

Mon 03 Feb 2025 10:00:00 INFO  BPR(
  (loss): BPRLoss()
)
"""  # noqa: W291
KERAS_BAR = "\r\x1b[1m{}/8\x1b[0m \x1b[32m━━━━\x1b[0m \x1b[1m0s\x1b[0m 2ms/step - AUC: 0.9000 - loss: "
LOGS = {
    "FuxiCTR 1": fuxi(
        each(
            "[Metrics] logloss: {v} - AUC: {a} - gAUC: 0.6\nSave best model: monitor(max): 0.2\n"
            "--- 10/10 batches finished ---\nTrain loss: {t}\n**** Epoch={n} end ****"
        ).removesuffix("**** Epoch=3 end ****\n")
        + FUXI_CLOSING
    ),
    "FuxiCTR 2": fuxi(
        each(
            "Train loss: {t}\nEvaluation @epoch {n} - batch 10: \n[Metrics] AUC: {a} - logloss: {v}\n"
            "**** Epoch={n} end ****"
        )
        + FUXI_CLOSING
    ),
    "RecBole": RECBOLE_SETTINGS
    + each(
        "INFO  epoch {z} training [time: 0.10s, train loss: {t}]\n"
        "INFO  epoch {z} evaluating [time: 0.01s, valid_score: {a}]\nINFO  valid result: \n"
        "auc : {a}    logloss : {v}\nINFO  Saving current: saved/m.pth"
    )
    + "INFO  best valid : {'auc': 0.74}\nINFO  test result: {'auc': 0.9, 'logloss': 0.3}\n",
    "DeepCTR-Torch": each(
        "\r4it [00:00, 90.1it/s]\nEpoch {n}/3\n1s - loss:  0.9000 - binary_crossentropy:  {t} - auc:  0.9000"
        " - val_binary_crossentropy:  {v} - val_auc:  {a}\nEpoch 0000{n}: val_auc did not improve from 0.9"
    )
    + "test AUC 0.9\n",
    "Keras 2": each(
        "Epoch {n}/3\n1/8 [>...] - ETA: 1s - loss: 0.9 - auc: 0.9\n"
        "8/8 [====] - 1s 9ms/step - loss: {t} - auc: 0.9 - val_loss: {v} - val_auc: {a}"
    )
    + "8/8 [====] - 0s 2ms/step - loss: 0.3 - auc: 0.9\n",
    "Keras 3": each(
        "Epoch {n}/3\n" + KERAS_BAR.format(8) + "0.9\nEpoch {n}: val_loss improved from 0.9 to {v}\n"
        "\x08\x08" + KERAS_BAR.format(8) + "{t} - val_AUC: {a} - val_loss: {v}"
    )
    + KERAS_BAR.format(2)
    + "0.3\n",
    "Hugging Face": each(
        "\r 50%|██| 5/9 [00:01<00:01]\r{{'loss': '{t}', 'grad_norm': '1.2', 'epoch': '{n}'}}\n"
        "{{'eval_loss': {v}, 'eval_auc': np.float64({a}), 'epoch': {n}.0}}"
    )
    + "{'train_runtime': 3.0, 'train_loss': 0.3, 'epoch': 3.0}\n"
    + "{'eval_loss': 0.3, 'eval_auc': 0.9, 'epoch': 3.0}\n",
    "Lightning's bar": each(
        "\rEpoch {z}:  50%|█| 2/4 [00:00, 9.1it/s, train_loss=0.9, val_loss=0.9, val_auc=0.9]\n"
        "\rEpoch {z}: 100%|██| 4/4 [00:00, 9.1it/s, train_loss={t}, val_loss={v}, val_auc={a}]"
    ),
    "sets on one line": each("Epoch [{n}/3] train loss: {t}, auc: 0.9 | val loss: {v}, auc: {a}"),
    "no colons": each("epoch {n} train_loss {t} val_loss {v} val_auc {a} best_auc 0.9"),
    "headings": "max epoch: 50\n"
    + each("== Epoch {n} ==\nTraining:\n loss = {t}\n auc = 0.9\nValidation:\n loss = {v}\n auc = {a}")
    + "Validation:\n loss = 0.3\n auc = 0.9\n",
    "the epoch comes last": each("train_loss={t}\nval_loss={v} val_auc={a}\nepoch {n} done"),
    "a closing evaluation with an epoch": each("epoch {n}: train_loss={t} val_loss={v} val_auc={a}")
    + "Loading the best model\nepoch 2: val_loss=0.3 val_auc=0.9\nepoch 3 test_auc=0.9\n",
    "words before a name": each(
        "Epoch {n} training complete, loss: {t} reg loss: 0.9\nValidation ROC AUC: {a}\n"
        "Validation PR AUC: 0.2\nval loss: {v} group auc: 0.9"
    ),
    "Chinese": each("第{n}轮 训练损失：{t} 验证损失：{v} 验证集AUC：{a}"),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_console(tmp_path, name):
    run = load(tmp_path, {"val.csv": frame(), "log/BPR-shop.log": LOGS[name]})
    assert [curves(log) for log in run.logs] == [[TRAIN, VAL, AUC]]
    for series in (run.logs[0].train_loss, run.logs[0].val_auc):
        assert series.steps.tolist() in ([1, 2, 3], [0, 1, 2])
    assert problems(run) == []


def test_torch_rechub(tmp_path):
    text = each(
        "epoch: {z}\n\rtrain:  0%| | 0/9 [00:00, ?it/s, loss=0.9]\rtrain: 100%|█| 9/9 [9.1it/s, loss={t}]\n"
        "\rvalidation: 100%|█| 3/3 [9.1it/s]\nepoch: {z} validation: auc: {a}"
    )
    log = log_of(tmp_path, {"job.out": text + "validation: best auc: 0.74\ntest auc: 0.9\n"})
    assert curves(log) == [TRAIN, None, AUC]


def test_a_log_with_no_certain_point_is_named(tmp_path):
    for text in (
        each("epoch: {z} validation scores:  [{a}, 0.6]"),
        each("val_auc: {a}"),
        each("epoch {n}\nval_auc: {a}\nval_auc: {v}"),
    ):
        run = load(tmp_path, {"val.csv": frame(), "job.out": text})
        assert curves(run.logs[0]) == [None] * 3
        assert_names(problems(run)[0], "job.out", "no certain step")


def test_figures_left_out_of_a_curve_are_counted(tmp_path):
    text = "val_auc=0.5\n" + each("epoch {n}\nval_auc={a}")
    log = log_of(tmp_path, {"job.out": text})
    assert (curves(log)[2], log.notes[0].values["n"]) == (AUC, 1)


def test_fuxictr_within_an_epoch(tmp_path):
    text = each("Train loss: {t}\nEvaluation @epoch 1 - batch {n}: \n[Metrics] AUC: {a}")
    assert log_of(tmp_path, {"m.log": fuxi(text)}).val_auc.steps.tolist() == [0.1, 0.2, 0.3]


def test_fuxictr_tasks_get_their_own_curves(tmp_path):
    text = each(
        "Train loss: {t}\nEvaluation @epoch {n} - batch 10: \n[Task: click][Metrics] AUC: {a}\n"
        "[Task: like][Metrics] AUC: {v}\n**** Epoch={n} end ****"
    )
    rows = {"click": LABELS, "click_pred": SCORES, "like": 1 - LABELS, "like_pred": 1 - SCORES}
    tasks = diagnose.check(write(tmp_path, {"val.csv": rows, "m.log": fuxi(text)})).tasks
    assert [list(task.facts.training.val_auc.values) for task in tasks.values()] == [AUC, VAL]


def test_each_log_has_its_own_printed_settings(tmp_path):
    run = load(tmp_path, {"val.csv": frame(), "a.log": LOGS["FuxiCTR 1"], "b.log": LOGS["RecBole"]})
    found = {
        log.name: (
            c.loss,
            c.batch_size,
            c.negative_sampler,
            c.negatives_per_positive,
            c.eval_negative_sampler,
        )
        for log in run.logs
        for c in [log.config]
    }
    assert found == {"a.log": ("bce", 64, None, None, None), "b.log": ("bpr", 256, "popularity", 2, None)}


def test_hugging_face_keeps_fractions_of_an_epoch(tmp_path):
    text = "".join(f"{{'loss': 0.{9 - at}, 'epoch': {at // 2 / 100 + 0.01}}}\n" for at in range(6))
    assert log_of(tmp_path, {"job.out": text}).train_loss.steps.tolist() == [0.01, 0.02, 0.03]


@pytest.mark.parametrize(
    ("losses", "norm", "broken"),
    [([0.6, 0.5, 0, 0], ", 'grad_norm': nan", 2), ([0.6, 0.5, 0, 0], "", 2), ([0.6, 0.001, 0, 0], "", 0)],
)
def test_hugging_face_logs_nan_as_zero(tmp_path, losses, norm, broken):
    text = "".join(
        f"{{'loss': {loss}{norm * (not loss)}, 'epoch': {at}}}\n" for at, loss in enumerate(losses)
    )
    assert np.isnan(log_of(tmp_path, {"job.out": text}).train_loss.values).sum() == broken


def test_catboost_prints_the_metric_that_its_config_names(tmp_path):
    text = each("{z}:\tlearn: {t}\ttest: {v}\tbest: 0.56 (1)\ttotal: 5ms") + "bestTest = 0.56\n"
    log = log_of(tmp_path, {"job.out": text, "params.json": {"loss_function": "Logloss"}})
    assert curves(log) == [TRAIN, VAL, None]


@pytest.mark.parametrize("name", ["auc", "valid_score"])
@pytest.mark.parametrize("last", [SAVED_AUC, SAVED_AUC + 0.04])
def test_an_unnamed_figure_is_the_validation_auc_only_if_the_scores_give_it(tmp_path, name, last):
    text = f"epoch 1 loss: 0.6 {name}: 0.5\nepoch 2 loss: 0.5 {name}: {last:.4f}\n"
    report = diagnose.check(write(tmp_path, {"val.csv": frame(), "job.out": text}))
    assert bool(report.facts.training.val_auc) == bool(report.facts.logged_auc) == (last == SAVED_AUC)
    assert ("was not taken as the validation AUC" in report.to_markdown()) == (last != SAVED_AUC)


def test_runs_in_one_file_are_told_apart_and_folds_claim_nothing(tmp_path):
    text = "".join(f"Fold {k}\n" + each(f"epoch {{n}} train_loss={{t}} val_auc=0.{k}{{n}}") for k in (5, 6))
    assert [curves(log)[2][0] for log in load(tmp_path, {"oof.csv": frame(), "cv.log": text}).logs] == [
        0.61,
        0.51,
    ]
    assert not diagnose.check(tmp_path).facts.logged_auc


def test_pairs_of_figures_and_nan_are_read(tmp_path):
    text = each("epoch {n} train/val loss: {t}/{v} train/val auc: 0.9/{a}") + "epoch 4 val_loss=tensor(nan)\n"
    text = text.replace("epoch 4", "epoch 4 train_loss=tensor(nan)")
    log = log_of(tmp_path, {"job.out": text})
    np.testing.assert_array_equal(log.val_loss.values, [*VAL, np.nan])
    assert curves(log)[2] == AUC


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_resumed_job_is_one_run(tmp_path, goes_on):
    first = each("epoch {n} train_loss={t} val_auc={a}")
    later = "Resuming from last.pt\n" + "".join(
        f"epoch {n + 3 * goes_on} train_loss=0.4 val_auc=0.6\n" for n in (1, 2)
    )
    files = {"train.log": first, "again.log": later} if goes_on else {"train.log": first + later}
    (log,) = load(tmp_path, {"val.csv": frame(), **files}).logs
    assert (log.val_auc.steps.tolist(), curves(log)[2]) == ([1, 2, 3, 4, 5], [*AUC, 0.6, 0.6])
