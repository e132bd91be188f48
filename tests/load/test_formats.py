"""Every form of table, and every way of saving one, gives the same rows."""

import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from diagnose.datatypes.table import SCORE, TIME, WEIGHT
from tests.load.runs import (
    LABELS,
    LOGITS,
    OTHER,
    ROWS,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    load_run,
    named,
    notes,
    problems,
    refusal,
    write,
)

TABLE = frame(user_id=USERS)
CSV = TABLE.to_csv(index=False)
CHINESE = CSV.replace("label,score,user_id", "是否点击,预估点击率,用户ID")
BODY = CSV.partition("\n")[2]

WRITERS = {
    **{f"val.csv{ending}": pd.DataFrame.to_csv for ending in ("", ".gz", ".bz2", ".xz", ".zip")},
    "VAL.TSV": lambda table, path: table.to_csv(path, sep="\t"),
    "val.parquet": pd.DataFrame.to_parquet,
    "val.feather": pd.DataFrame.to_feather,
    "val.xlsx": pd.DataFrame.to_excel,
    "val.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "val.jsonl.gz": lambda table, path: table.to_json(path, orient="records", lines=True),
    "lines.json": lambda table, path: table.to_json(path, orient="records", lines=True),
    **{
        f"{orient}.json": lambda table, path, orient=orient: table.to_json(path, orient=orient)
        for orient in ("records", "columns", "split", "index", "table")
    },
    "lists.json": lambda table, path: path.write_text(json.dumps(table.to_dict("list"))),
    "wrapped.json": lambda table, path: path.write_text(
        json.dumps({"n": 1, "rows": table.to_dict("records")})
    ),
    "val.npz": lambda table, path: np.savez_compressed(path, **table),
    "val.npy": lambda table, path: np.save(path, table.to_records(index=False)),
    "savetxt.txt": lambda table, path: np.savetxt(path, table, header="label score user_id", fmt="%g"),
    "aligned.txt": lambda table, path: path.write_text(table.to_string(index=False)),
}
SAVED = {
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CSV.encode("utf-16-le"),
    "GBK": CHINESE.encode("gbk"),
    "Chinese in UTF-8": CHINESE,
    "Windows lines": CSV.replace("\n", "\r\n"),
    "old Mac lines": CSV.replace("\n", "\r"),
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "pipes": CSV.replace(",", "|"),
    "Excel's hint": "sep=;\n" + CSV.replace(",", ";"),
    "title rows": "Validation report\nExported,2026-03-09\n\n" + CSV,
    "padded title": "Report,,\n,,\n" + CSV + ",,\n,,\n",
    "comments": "# model 3\n" + CSV + "# end\n",
    "blank rows": CSV.replace("\n", "\n\n", 9) + "  \n",
    "stray spaces": CSV.replace(",", " , "),
    "upper case": CSV.upper(),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "trailing commas": CSV.replace("\n", ",\n"),
    "trailing commas under the header": "label,score,user_id\n" + BODY.replace("\n", ",\n"),
    "R's row names": TABLE.to_csv(sep="\t", index_label=False),
    "joined files": TABLE[:30].to_csv(index=False) + TABLE[30:].to_csv(index=False),
    "percentages": TABLE.assign(score=[f"{100 * score:.4f}%" for score in SCORES]).to_csv(index=False),
    "printed tensors": TABLE.assign(score=[f"tensor({score})" for score in SCORES]).to_csv(index=False),
    "printed pairs": TABLE.assign(score=[str([1 - s, s]) for s in SCORES.tolist()]).to_csv(index=False),
    "line breaks in a cell": TABLE.assign(text="one,\ntwo").to_csv(index=False),
}


def assert_same(run):
    assert_plain_rows(run.tables["validation"])
    assert [ids.to_pylist() for ids in named(run.tables["validation"], "group").values()] == [USERS.tolist()]
    assert problems(run) == []


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_in_a_folder_and_alone(tmp_path, name):
    WRITERS[name](TABLE, tmp_path / name)
    assert_same(load(tmp_path))
    assert_same(load_run(tmp_path / name))


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(tmp_path, way):
    assert_same(load(tmp_path, {"val.csv": SAVED[way]}))


@pytest.mark.parametrize("header", ["", "0,1\n"])
def test_columns_with_no_names(tmp_path, header):
    assert_plain_rows(
        load(tmp_path, {"val.csv": header + frame().to_csv(index=False, header=False)}).tables["validation"]
    )


def test_workbook_with_a_title_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Scorecard review"])
    for title, scores in (("Train", OTHER), ("Validation", SCORES)):
        sheet = book.create_sheet(title)
        for row in (
            ["March"],
            [],
            [None, "Bad flag", "PD"],
            *([None, *row] for row in zip(LABELS, scores, strict=True)),
        ):
            sheet.append(row)
    book.save(tmp_path / "review.xlsx")
    run = load(tmp_path)
    assert_plain_rows(run.tables["validation"])
    assert (run.tables["validation"].name, run.tables.get("training").name) == (
        "review.xlsx#Validation",
        "review.xlsx#Train",
    )


@pytest.mark.parametrize(
    "files",
    [
        {"labels.npy": LABELS, "val_scores.npy": SCORES[:, None].astype(np.float32)},
        {"y_true.npy": LABELS.astype(bool), "y_pred.npy": np.c_[1 - SCORES, SCORES]},
        {
            "y_val.npy": np.eye(2)[LABELS],
            "val_probs.npy": SCORES.astype(">f8"),
            "X_val.npy": np.ones((ROWS, 9)),
        },
        {"y_test.npy": 1 - LABELS, "test_pred.npy": OTHER, "y_val.npy": LABELS, "val_pred.npy": SCORES},
        {"a.npy": LABELS, "b.npy": SCORES},
        {"out/labels.txt": "\n".join(map(str, LABELS)), "out/preds.txt": "\n".join(map(str, SCORES))},
        {
            "labels.txt": "\n".join(map(str, LABELS)),
            "preds.txt": "\n".join(map(str, SCORES)).replace(".", ","),
        },
        {"y_true.csv": {"y": LABELS}, "y_pred.csv": pd.Series(SCORES).to_csv()},
        {"labels.json": LABELS.tolist(), "scores.json": SCORES.tolist()},
        {"out.npz": {"y_train": LABELS[:9], "train_pred": OTHER[:9], "y_val": LABELS, "val_pred": SCORES}},
        {"out.npz": {"arr_0": LABELS, "arr_1": SCORES}},
        {"eval.npz": {"predictions": SCORES, "label_ids": LABELS, "auc": 0.7}},
        {"val.npy": np.c_[LABELS, SCORES]},
        {"val_scores.npy": SCORES, "val.csv": {"user_id": USERS, "label": LABELS, "age": OTHER}},
        {
            "val_pred.csv": {"id": range(ROWS), "pred": SCORES},
            "val_labels.csv": {"id": range(ROWS), "y": LABELS},
        },
        {"labels.npy": LABELS, "predictions.csv": {"user_id": USERS, "score": SCORES}},
    ],
    ids=lambda files: "+".join(files),
)
def test_columns_saved_apart(tmp_path, files):
    assert_plain_rows(load(tmp_path, files).tables["validation"])


def test_tables_saved_apart_must_agree_on_their_ids(tmp_path):
    files = {
        "val_pred.csv": {"id": range(ROWS), "pred": SCORES},
        "labels.csv": {"id": range(ROWS, 2 * ROWS), "y": LABELS},
    }
    assert_names(refusal(tmp_path, files), "val_pred.csv", "labels.csv", "'id'")


def test_a_pair_of_logits_gives_their_difference(tmp_path):
    run = load(tmp_path, {"labels.npy": LABELS, "predictions.npy": np.c_[OTHER, OTHER + LOGITS]})
    np.testing.assert_allclose(run.tables["validation"][SCORE], LOGITS)
    assert run.scores_are_logits


def test_the_positive_class_chooses_its_side_of_a_pair(tmp_path):
    files = {"labels.npy": np.where(LABELS, "bad", "good"), "proba.npy": np.c_[SCORES, 1 - SCORES]}
    assert_plain_rows(load(tmp_path, files, positive="bad").tables["validation"])


def test_arrays_of_different_lengths(tmp_path):
    message = refusal(tmp_path, {"labels.npy": LABELS, "val_scores.npy": SCORES[:-1]})
    assert_names(message, "labels.npy", "val_scores.npy", "60", "59")


def test_model_weights_are_not_row_weights(tmp_path):
    run = load(tmp_path, {"labels.npy": LABELS, "scores.npy": SCORES, "weights.npy": OTHER[:7]})
    assert WEIGHT not in run.tables["validation"]
    assert_names(notes(run)[0], "weights.npy")


def test_lightgbm_group_sizes_become_ids(tmp_path):
    run = load(tmp_path, {"labels.npy": LABELS, "scores.npy": SCORES, "group.npy": np.full(10, 6)})
    assert named(run.tables["validation"], "group")["group"].to_pylist() == (USERS - 100).tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "preds/part-{:05}-c000.snappy.parquet",
        "val.parquet/part.{}.parquet",
        "part-{}.csv",
        "val/{}.csv",
        "val_rank{}.csv",
        "scores/dt=2026-01-{:02}/part-0.parquet",
    ],
)
def test_part_files_in_numeric_order(tmp_path, pattern):
    files = {pattern.format(at + 1): TABLE[5 * at : 5 * at + 5] for at in range(12)}
    run = load(tmp_path, {**files, "preds/_SUCCESS": "", "preds/.part-0.crc": "x"})
    assert_same(run)
    assert run.tables["validation"].part_rows == (5,) * 12
    assert (TIME in run.tables["validation"]) == ("dt=" in pattern)


def test_empty_parts_and_parts_of_different_types(tmp_path):
    parts = (TABLE[:0], TABLE[:30], TABLE[30:].astype({"user_id": float, "label": bool}))
    assert_same(load(tmp_path, {f"val/part-{at}.parquet": part for at, part in enumerate(parts)}))


def test_a_damaged_part_is_named_with_its_row(tmp_path):
    files = {"val/part-0.csv": TABLE, "val/part-1.csv": "label,score,user_id\n1,0.5,3\n0,oops,4\n"}
    assert_names(refusal(tmp_path, files), "val/part-1.csv", "row 2", "line 3", "“oops”")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("val.csv", CSV + "1,0.5", ["row 61", "line 62", "cells"]),
        ("val.csv", CSV.replace("\n1,", "\n1,x", 1), ["row 1", "line 2", "not a number"]),
        ("val.csv", CSV + "2,0.5,3\n", ["row 61", "two values"]),
        ("val.csv", "label,score\n" + "1,0,53\n0,0,21\n" * 3, ["decimal commas"]),
        ("val.csv", "label;score\n1;1,234\n0;987\n", ["1,234", "thousands"]),
        ("val.csv", "", ["empty"]),
        ("val.csv", "label,score\n", ["no rows"]),
        ("val.csv.gz", b"\x1f\x8b\x08 cut", ["cannot be read"]),
        ("val.parquet", TABLE.to_parquet()[:-20], ["cannot be read"]),
        ("val.npy", b"\x93NUMPY", ["cannot be read"]),
        ("val.xlsx", b"PK", ["cannot be read"]),
        ("val.jsonl", '{"label": 1, "score": 0.5}\n{"label": 0, "sc', ["line 2"]),
        ("val_preds.pkl", b"\x80\x04.", ["never loaded", "to_parquet"]),
    ],
    ids=range(13),
)
def test_damage_is_an_error_that_names_the_file(tmp_path, name, content, words):
    assert_names(refusal(tmp_path, {name: content}), name, *words)


def test_a_damaged_validation_file_does_not_fall_back_to_the_test_file(tmp_path):
    assert_names(refusal(tmp_path, {"val.parquet": b"PAR1", "test.csv": TABLE}), "val.parquet")


def test_object_arrays_are_never_unpickled(tmp_path):
    files = {"labels.npy": LABELS, "scores.npy": SCORES.astype(object)}
    assert_names(refusal(tmp_path, files), "scores.npy", "never loaded")


def test_object_arrays_that_nothing_needs_do_no_harm(tmp_path):
    files = {"val.npz": {"labels": LABELS, "scores": SCORES, "texts": SCORES.astype(object)}}
    assert_plain_rows(load(tmp_path, files).tables["validation"])


def test_spark_ml_vectors(tmp_path):
    vectors = [{"type": 1, "size": None, "indices": None, "values": [1 - s, s]} for s in SCORES]
    parquet.write_table(pa.table({"label": LABELS, "probability": vectors}), tmp_path / "val.parquet")
    assert_plain_rows(load(tmp_path).tables["validation"])


def test_usual_formats_load_without_importing_pandas(tmp_path):
    dated = TABLE.assign(time=pd.date_range("2026-03-01", periods=ROWS, tz="UTC"), item_id="a")
    files = {"a/val.parquet": dated, "a/train.csv": dated, "b/labels.npy": LABELS, "b/scores.npy": SCORES}
    write(
        tmp_path, {**files, "b/history.json": {"loss": [0.6, 0.5]}, "a/log.csv": "epoch,loss\n1,0.6\n2,0.5\n"}
    )
    script = (
        "import pathlib, sys; from diagnose import load; from diagnose.datatypes.options import Options\n"
        "[load.load(pathlib.Path(name), None, Options(), load.LocalReader()) for name in 'ab']\n"
        "print('pandas' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "False", done.stderr
