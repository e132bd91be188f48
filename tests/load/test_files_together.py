"""Predictions and labels in different files, and files that stand side by side."""

import numpy as np
import pandas as pd
import pytest

from diagnose import load as loader
from diagnose.datatypes.options import Options
from diagnose.datatypes.table import LABEL, SCORE
from tests.load.runs import (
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
    refusal,
    write,
)

LABELLED = pd.DataFrame({"id": IDS, "credit_score": (OTHER * 500).astype(int), "target": LABELS})
PREDICTED = pd.DataFrame({"id": IDS, "prediction": SCORES}).sample(frac=1, random_state=0)
SUBMITTED = PREDICTED.rename(columns={"prediction": "target"})
WITH_SCORE = LABELLED.assign(score=OTHER)
PAIRS = pd.DataFrame({"user_id": USERS, "item_id": np.arange(ROWS) % 6})


def naming(*files):
    return {"diagnose.toml": f"[files]\nvalidation = {list(files)}\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"test.csv": LABELLED, "predictions.csv": PREDICTED},
        {"test.csv": LABELLED, "predictions.csv": PREDICTED.sort_index()},
        {"data/test.parquet": LABELLED, "out/predictions.csv": PREDICTED},
        {
            "y_val.csv": LABELLED[["id", "target"]],
            "val_pred.csv": PREDICTED.rename(columns={"id": "loan_id"}),
        },
        {
            "test.csv": LABELLED,
            "submission.csv": SUBMITTED,
            "sample_submission.csv": SUBMITTED.assign(target=0.5),
        },
        {"test.csv": LABELLED, "predictions.csv": PREDICTED, **naming("predictions.csv")},
        {"test.csv": LABELLED, "predictions.csv": PREDICTED, **naming("predictions.csv", "test.csv")},
        {"test.csv": WITH_SCORE, "submission.csv": SUBMITTED, **naming("test.csv", "submission.csv")},
        {"test.csv": LABELLED.assign(score=SCORES), "submission.csv": SUBMITTED},
        {"test.csv": LABELLED.assign(score=SCORES), "submission.csv": SUBMITTED.assign(id=IDS + 5000)},
        {"val_labels.csv": PAIRS.assign(label=LABELS), "val_pred.csv": PAIRS.assign(pred=SCORES)[::-1]},
        {"labels.csv": pd.concat([LABELLED, LABELLED.assign(id=IDS + 5000)]), "val_pred.csv": PREDICTED},
    ],
    ids=lambda files: "+".join(files),
)
def test_predictions_meet_their_labels_by_id(tmp_path, files):
    assert_plain_rows(load(tmp_path, files).tables["validation"])


def test_init_keeps_a_join(tmp_path):
    loader.write_settings(write(tmp_path, {"test.csv": LABELLED, "submission.csv": SUBMITTED}), Options())
    assert_plain_rows(load(tmp_path).tables["validation"])


def test_rows_that_one_file_lacks_are_kept_and_blank(tmp_path):
    files = {"test.csv": LABELLED[:-5], "predictions.csv": PREDICTED.drop(index=range(10))}
    table = load(tmp_path, files).tables["validation"]
    assert (table.rows, np.isnan(table[SCORE]).sum(), (table[LABEL] < 0).sum()) == (ROWS, 10, 5)


@pytest.mark.parametrize(
    "files",
    [
        {"test.csv": WITH_SCORE, "submission.csv": SUBMITTED},
        {"test.csv": WITH_SCORE, "predictions.csv": PREDICTED},
        {
            "submission.csv": SUBMITTED.assign(target=OTHER),
            "predictions.csv": PREDICTED,
            "test.csv": LABELLED,
        },
        {
            "y_val.csv": {"id": ITEMS, "label": LABELS},
            "val_pred.csv": {"loan_id": ITEMS[::-1], "pred": SCORES},
        },
    ],
)
def test_rival_scores_and_ids_that_cannot_be_joined_stop(tmp_path, files):
    assert_names(refusal(tmp_path, files), *files)


@pytest.mark.parametrize("folder", ["", "scored/"])
def test_the_latest_out_of_time_sample_leads(tmp_path, folder):
    files = {"oot_202401.csv": frame()[1:], "oot_202402.csv": frame(), "test.csv": frame()[2:]}
    run = load(tmp_path, {folder + name: rows for name, rows in files.items()})
    assert_plain_rows(run.tables["validation"])
    assert sorted(table.rows for table in run.tables.values()) == [ROWS - 2, ROWS - 1, ROWS]


def test_out_of_time_rows_that_were_scored_twice_stop(tmp_path):
    files = {"oot_1.csv": frame(), "oot_2.csv": frame(score=OTHER)}
    assert_names(refusal(tmp_path, files), *files)


@pytest.mark.parametrize("settings", [{}, naming("val_click.csv", "val_like.csv")])
def test_one_file_a_task_is_never_pooled(tmp_path, settings):
    files = {"val_click.csv": frame(), "val_like.csv": frame(score=OTHER)}
    assert_names(refusal(tmp_path, files | settings), *files, "click_pred")
