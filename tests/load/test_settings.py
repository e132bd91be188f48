"""`diagnose.toml`, `--init` and `save_run`."""

from argparse import Namespace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from diagnose import save_run
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Options
from diagnose.datatypes.table import LABEL, SCORE
from diagnose.load import write_settings
from tests.load.runs import (
    FLAG,
    IDS,
    ITEMS,
    LABELS,
    LOGITS,
    OTHER,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    problems,
    refusal,
    roles,
    write,
)

SETTINGS = """
[files]
validation = "b.csv"
training = "../data/*.csv"
curves = []
[columns]
score = "aa"
group = ["shop"]
lower_is_positive = true
[measure]
k = 5
[facts]
loss = "bpr"
margin = 2
"""
HISTORY = {"loss": [0.6, 0.5, 0.4, float("nan")], "val_auc": [0.6, 0.7]}


def test_settings_name_files_columns_and_facts_and_flags_override(tmp_path):
    files = {"val.csv": frame(), "b.csv": frame(aa=OTHER, shop=USERS), "history.json": HISTORY}
    write(tmp_path, {"data/rows.csv": {"shop": ITEMS}})
    run = load(tmp_path / "run", {**files, "diagnose.toml": SETTINGS}, k=3, set={"margin": "1"})
    assert roles(run) == {"label": "label", "score": "aa", "group": "shop"}
    assert (run.tables.get("training").name, run.logs[0].train_loss) == ("../data/rows.csv", None)
    assert (run.options.k, run.options.lower_is_positive, run.options.set) == (
        3,
        True,
        {"loss": "bpr", "margin": 1},
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[columns", ["not valid TOML"]),
        ('label = "y"', ["[columns]"]),
        ('[columns]\nlable = "y"', ["lable", "'label'"]),
        ('[columns]\nlower_is_positive = "yes"', ["true or false"]),
        ('[rules."data.too-good"]\nwaive = "x"', ["--policy"]),
        ('[facts]\nloss = "magic"', ["[facts]", "'bce'"]),
        ('[files]\ntraining = "gone.csv"', ["gone.csv", "does not exist"]),
        ('[files]\nvalidation = "s3://bucket/scores"', ["--engine spark"]),
    ],
)
def test_mistakes_in_settings(tmp_path, text, words):
    assert_names(refusal(tmp_path, {"val.csv": frame(), "diagnose.toml": text}), "diagnose.toml", *words)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (
            {
                "验证.csv": frame(**{'a "b"': FLAG}, uid=USERS, sku=ITEMS, seller_id=USERS),
                "train.csv": frame(),
            },
            {"slice": ('a "b"',)},
        ),
        ({"labels.npy": LABELS, "val_scores.npy": SCORES, "y_train.npy": FLAG, "history.json": HISTORY}, {}),
        ({"out.npz": {"y_train": FLAG, "y_val": LABELS, "val_pred": SCORES}}, {"threshold": 0.4}),
        ({"p/dt=2026-01-01/part-0.csv": frame(), "p/dt=2026-01-02/part-0.csv": frame()}, {}),
        (
            {"val_rank0.csv": frame(), "val_rank1.csv": frame(), "c.yaml": "loss: bpr"},
            {"set": {"margin": 2.0}},
        ),
        (
            {"val.csv": {"y": LABELS + 1, "logit_1": OTHER, "logit_2": LOGITS, "cust_id": IDS}},
            {"positive": "2"},
        ),
        ({"all.csv": pd.concat([frame(split="train"), frame(split="val")])}, {}),
    ],
    ids=range(7),
)
def test_init_loads_back_to_the_same_run(tmp_path, files, flags):
    before = load(tmp_path, files, **flags)
    write_settings(tmp_path, Options.of(**flags))
    after = load(tmp_path)
    assert after.sources[:-1] == before.sources
    assert [(log.sources, log.config) for log in after.logs] == [
        (log.sources, log.config) for log in before.logs
    ]
    np.testing.assert_array_equal(after.tables["validation"][SCORE], before.tables["validation"][SCORE])
    np.testing.assert_array_equal(after.tables["validation"][LABEL], before.tables["validation"][LABEL])
    assert after.options.threshold == before.options.threshold


def test_listed_tables_with_the_same_columns_are_stacked(tmp_path):
    settings = '[files]\nvalidation = "oof_fold*.csv"\ntraining = ["jan.csv", "feb.csv"]'
    files = {
        "oof_fold0.csv": frame()[:25],
        "oof_fold1.csv": frame()[25:],
        "jan.csv": frame(),
        "feb.csv": frame(),
    }
    run = load(tmp_path, {**files, "diagnose.toml": settings})
    assert_plain_rows(run.tables["validation"])
    assert run.tables.get("training").rows == 2 * len(LABELS)


def test_init_never_overwrites(tmp_path):
    write(tmp_path, {"val.csv": frame(), "diagnose.toml": "# mine"})
    with pytest.raises(InputError, match="already exists"):
        write_settings(tmp_path, Options.of())
    assert (tmp_path / "diagnose.toml").read_text() == "# mine"


def test_a_saved_run_loads_with_every_artifact(tmp_path):
    save_run(
        tmp_path,
        labels=LABELS.tolist(),
        scores=SCORES[:, None],
        groups=pd.Series(USERS.astype(str)),
        items=ITEMS,
        row_ids=IDS,
        weights=OTHER,
        timestamps=np.datetime64("2026-03-09") + USERS,
        slices={"city": FLAG},
        config=Namespace(loss="bpr", num_neg=np.int64(4), out=tmp_path),
        sampled=frame()[:9],
        training={"user_id": USERS},
        served={"row_id": IDS, "score": OTHER},
    )
    run = load(tmp_path, slice=("city",))
    assert_plain_rows(run.tables["validation"])
    assert set(roles(run)) == {"label", "score", "group", "item", "id", "weight", "time", "slice"}
    assert (
        run.tables.get("sampled").rows,
        run.tables.get("training").rows,
        run.tables.get("served").rows,
    ) == (9, 60, 60)
    assert (run.logs[0].config.loss, run.logs[0].config.negatives_per_positive) == ("bpr", 4)


@pytest.mark.parametrize(
    "curves",
    [
        HISTORY,
        SimpleNamespace(history={name: np.array(values) for name, values in HISTORY.items()}),
        {"training": {"binary_logloss": HISTORY["loss"]}, "valid_1": {"auc": HISTORY["val_auc"]}},
        [{"epoch": at + 1, "loss": loss} for at, loss in enumerate(HISTORY["loss"])]
        + [{"epoch": 2, "val_auc": 0.6}, {"epoch": 4, "val_auc": 0.7}],
        pd.DataFrame({"epoch": [1, 2, 3, 4], "loss": HISTORY["loss"], "val_auc": [None, 0.6, None, 0.7]}),
    ],
    ids=["dict", "Keras", "booster", "records", "DataFrame"],
)
def test_curves_in_any_form(tmp_path, curves):
    log = load(save_run(tmp_path, labels=LABELS, scores=SCORES, curves=curves)).logs[0]
    np.testing.assert_array_equal(log.train_loss.values, HISTORY["loss"])
    assert (log.val_auc.steps.tolist(), log.val_auc.values.tolist()) == ([2, 4], [0.6, 0.7])


def test_saving_again_removes_only_what_was_saved(tmp_path):
    save_run(tmp_path, labels=FLAG, scores=OTHER, curves=HISTORY, config={"loss": "bpr"}, training=frame())
    write(tmp_path, {"sample_config.json": {"loss": "hinge"}, "notes.md": "mine"})
    run = load(save_run(tmp_path, labels=LABELS, scores=SCORES))
    assert_plain_rows(run.tables["validation"])
    assert (run.tables.get("training"), run.logs[0].train_loss, run.logs[0].config.loss) == (
        None,
        None,
        "hinge",
    )
    assert (tmp_path / "notes.md").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"curves": HISTORY}, "did not write this file"),
        ({"groups": USERS[:3]}, "3 rows"),
        ({"group": USERS}, "group"),
        ({"weights": -USERS}, "weight"),
        ({"config": object()}, "Give a dict"),
        ({"training": [1, 2]}, "not a table"),
        ({"slices": {"score": FLAG, "flag": FLAG}}, "another name"),
    ],
)
def test_a_bad_optional_argument_is_left_out_with_a_warning(tmp_path, arguments, cause):
    write(tmp_path, {"curves.csv": "mine"})
    with pytest.warns(UserWarning, match=cause) as caught:
        save_run(tmp_path, labels=LABELS, scores=SCORES, items=USERS, **arguments)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert (tmp_path / "curves.csv").read_text() == "mine"
    run = load(tmp_path)
    assert {"label", "score", "item"} <= dict(run.sources[0].roles).keys()
    assert any("save_run could not save" in problem for problem in problems(run))


def test_bad_scores_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="3"):
        save_run(tmp_path, labels=LABELS, scores=SCORES[:3], curves=HISTORY)
    assert not list(tmp_path.iterdir())
