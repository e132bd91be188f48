"""Files whose rows could be lost, doubled or changed without a word."""

import os
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from diagnose.datatypes.table import NO_TIME, SCORE, TIME
from diagnose.load import limits
from tests.load.runs import (
    IDS,
    LABELS,
    ROWS,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    named,
    refusal,
    write,
)

TABLE = frame()
JOBS = ("3c882e27-30b9-4b34-96cb-5399aad7764d", "28dea875-fefd-47f6-a66e-36dd8137f672")


def rows_of(folder, files=None, **flags):
    return load(folder, files, **flags).tables["validation"]


def with_titles(titles, delimiter=","):
    lines = [("label", "title", "score"), *zip(LABELS, titles, SCORES, strict=True)]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def scored(seed, ids, by_score=True):
    """One run's rows. An id keeps its label from run to run."""
    labels = np.random.default_rng(0).integers(0, 2, 100_000)[ids]
    rows = pd.DataFrame({"id": ids, "label": labels, "score": np.random.default_rng(seed).random(len(ids))})
    return rows.sort_values("score") if by_score else rows


@pytest.mark.parametrize(
    "title",
    [r'"monitor 24\""', r'"{\"a\": [1, 2],\"b\": \"c\"}"', r'"C:\a,b\"', '"two\nlines"', '"Big" sale', '24"'],
)
@pytest.mark.parametrize("places", [(3,), (3, 20), range(ROWS)])
def test_quotation_marks_lose_no_rows(tmp_path, title, places):
    titles = [title if at in places else "plain" for at in range(ROWS)]
    assert_plain_rows(rows_of(tmp_path, {"val.csv": with_titles(titles)}))


def test_a_backslash_beyond_the_first_lines(tmp_path):
    body = "1,0.75,a long and plain title\n0,0.25,\\N\n" * 15_000 + '1,0.5,"24\\""\n0,0.5,b\n1,0.5,"c\\\\"\n'
    assert rows_of(tmp_path, {"val.csv": "label,score,title\n" + body}).rows == 30_003


def test_a_stray_quotation_mark_is_located(tmp_path):
    titles = ['"unclosed' if at in (30, 40) else "plain" for at in range(ROWS)]
    assert_names(refusal(tmp_path, {"val.tsv": with_titles(titles, "\t")}), "line 32", "quotation mark")


@pytest.mark.parametrize(
    "names",
    [
        ("val/000000_0", "val/000000_0_copy_1", "val/000001_0"),
        [f"val-0000{at}-of-00003-{'ab'[at % 2] * 15}{at}.csv" for at in range(3)],
        [f"val_{at}_of_3.csv" for at in (1, 2, 3)],
        [f"val_rank{at}_pid{900 + at}.csv" for at in range(3)],
        [f"val/part-0000{at}.csv" for at in (0, 4, 9)],
    ],
)
def test_every_part_is_read(tmp_path, names):
    assert_plain_rows(rows_of(tmp_path, {name: TABLE[20 * at :][:20] for at, name in enumerate(names)}))


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["val-00000-of-00003.csv", "val-00002-of-00003.csv"], "2 of its set's 3"),
        (["val-00000-of-00003.csv"], "1 of its set's 3"),
        (["val/part-0-of-3.csv", "val/part-1-of-3.csv"], "2 of its set's 3"),
        (["val-0-of-2.csv", "val-1-of-2.csv", "val-2-of-3.csv"], "different sets"),
        (["val_rank0.csv", "val_rank2.csv"], "number 1"),
        (["val/part-0.csv", "val/_temporary/0/part-1.csv"], "not finished"),
        (
            ["preds_7_rank0.csv", "preds_7_rank1.csv", "preds_8_rank0.csv", "preds_8_rank1.csv"],
            "preds_8_rank*",
        ),
    ],
)
def test_a_set_that_is_not_whole_or_not_one_stops(tmp_path, names, said):
    assert said in refusal(tmp_path, {name: TABLE[15 * at :][:15] for at, name in enumerate(names)})


def test_one_shard_can_be_measured_by_its_path(tmp_path):
    assert_plain_rows(rows_of(write(tmp_path, {"val-0-of-3.csv": TABLE}) / "val-0-of-3.csv"))


def test_parts_of_two_samples_stay_apart(tmp_path):
    files = {
        "part_0_val.csv": TABLE[:30],
        "part_1_val.csv": TABLE[30:],
        "part_0_train.csv": TABLE,
        "part_1_train.csv": TABLE,
    }
    assert_plain_rows(rows_of(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        {f"out/preds_2026030{day}.csv": scored(day, np.arange(300)) for day in (1, 2)},
        {f"out/preds_2026030{day}.csv": scored(day, np.arange(300)).drop(columns="id") for day in (1, 2)},
        {f"out/preds_{at}.parquet": scored(at, np.arange(50_000)) for at in (1, 2)},
        {f"val/part-00000-{job}.csv": scored(0, np.arange(300), by_score=False) for job in JOBS},
        {"val/part-0.csv": scored(0, np.arange(300)), "val/part-1.csv": scored(1, np.arange(100, 200))},
    ],
)
def test_reruns_are_not_stacked(tmp_path, files):
    assert_names(refusal(tmp_path, files), *files)


@pytest.mark.parametrize("labels", [np.arange(300) % 5 == 0, np.arange(300) < 90, None])
def test_ids_that_restart_in_each_part_are_no_rerun(tmp_path, labels):
    parts = (scored(at, np.arange(300) + 300 * at, by_score=False).assign(id=range(300)) for at in range(2))
    files = {
        f"val/part-{at}.csv": p if labels is None else p.assign(label=labels) for at, p in enumerate(parts)
    }
    assert rows_of(tmp_path, files).rows == 600


@pytest.mark.parametrize("name", ["dt=2", "val"])
def test_an_unreadable_folder_of_rows_stops(tmp_path, monkeypatch, name):
    write(tmp_path, {f"val/dt={at}/part-0.csv": TABLE for at in (1, 2)} | {"test.csv": TABLE})
    listing = os.scandir

    def denying(folder):
        if folder.name == name:
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    monkeypatch.setattr(os, "scandir", denying)
    assert_names(refusal(tmp_path), name, "Permission denied")


def test_a_broken_link_to_a_partition_stops(tmp_path):
    write(tmp_path, {"val/dt=1/part-0.csv": TABLE})
    (tmp_path / "val/dt=2").symlink_to("gone")
    assert "dt=2" in refusal(tmp_path)


def test_folders_without_inode_numbers(tmp_path, monkeypatch):
    write(tmp_path, {"val/dt=1/part-0.csv": TABLE[:30], "val/dt=2/part-0.csv": TABLE[30:]})
    status = os.stat
    monkeypatch.setattr(os, "stat", lambda *a, **k: os.stat_result(((s := status(*a, **k))[0], 0, *s[2:])))
    assert_plain_rows(rows_of(tmp_path))


@pytest.mark.parametrize(
    "users",
    [
        (USERS + 900_000_000).astype(np.float32),
        (USERS + 4000).astype(np.float16),
        (IDS * 999_983).astype(np.float32).astype(np.float64),
    ],
)
def test_ids_too_long_for_their_floats(tmp_path, users):
    assert "floats" in refusal(tmp_path, {"val.npz": {"label": LABELS, "score": SCORES, "user_id": users}})


def test_floats_that_hold_their_ids_and_large_slice_values(tmp_path):
    rows = frame(user_id=USERS.astype(np.float32), limit=np.float32(5e7) * (1 + LABELS).astype(np.float32))
    table = rows_of(tmp_path, {"val.parquet": rows}, slice="limit")
    assert named(table, "group")["user_id"].to_pylist() == USERS.tolist()


@pytest.mark.parametrize(
    ("late", "is_rounded"), [("1.23457E+14", True), ("1.2345678901234568E18", True), ("1.2e+07", False)]
)
def test_scientific_ids_far_down(tmp_path, late, is_rounded):
    files = {"val.csv": "label,score,user_id\n" + "1,0.7,11\n0,0.2,11\n" * 3000 + f"1,0.5,{late}\n"}
    if is_rounded:
        assert_names(refusal(tmp_path, files), "row 6001", "floats")
    else:
        assert rows_of(tmp_path, files).rows == 6001


def test_the_null_of_hive_is_no_user(tmp_path):
    table = rows_of(tmp_path, {"val.csv": frame(user_id=np.where(USERS == 100, "\\N", USERS.astype(str)))})
    assert named(table, "group")["user_id"].to_pylist() == [None] * 6 + USERS[6:].tolist()


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        (["981", "1.020", "1.012", ""], [981, 1020, 1012, np.nan]),
        (["5", "1.012.345", "1.012", "7"], [5, 1012345, 1012, 7]),
        (["1", "1.125", "2.375", "3"], [1, 1.125, 2.375, 3]),
        (["981", "1.02", "1.012", "7"], [981, 1.02, 1.012, 7]),
        (["981", "1.012", "1.013", "7"], None),
    ],
)
def test_points_between_thousands(tmp_path, saved, meant):
    files = {"val.csv": "label;score\n" + "".join(f"{at % 2};{cell}\n" for at, cell in enumerate(saved))}
    if meant:
        np.testing.assert_array_equal(rows_of(tmp_path, files)[SCORE], meant)
    else:
        assert_names(refusal(tmp_path, files), "1.012", "thousands")


@pytest.mark.parametrize("name", ["val.parquet", "val.csv"])
def test_integer_scores_that_floats_would_merge(tmp_path, name):
    assert "2**53" in refusal(tmp_path, {name: frame(score=2**62 + IDS)})
    assert rows_of(tmp_path, {name: frame(score=IDS * 2**50)})[SCORE].tolist() == (IDS * 2.0**50).tolist()


@pytest.mark.parametrize("form", ["int96", "orc", "text", "digits"])
def test_a_date_that_stands_for_never_is_blank(tmp_path, form):
    days = np.array(["9999-12-31"] + ["2026-03-01"] * (ROWS - 1), "datetime64[us]")
    table = pa.table({"label": LABELS, "score": SCORES, "date": days})
    if form == "int96":
        parquet.write_table(
            table, tmp_path / "val.parquet", use_deprecated_int96_timestamps=True, store_schema=False
        )
    elif form == "orc":
        orc.write_table(table.set_column(2, "date", table["date"].cast(pa.date32())), tmp_path / "val.orc")
    else:
        texts = [str(day)[:10].replace("-", "" if form == "digits" else "-") for day in days]
        write(tmp_path, {"val.csv": frame(date=texts)})
    assert rows_of(tmp_path)[TIME].tolist() == [NO_TIME, *days[1:].view(np.int64)]


@pytest.mark.parametrize("names", [["val.orc"], ["val/000000_0", "val/000001_0"]])
def test_orc(tmp_path, names):
    (tmp_path / "val").mkdir()
    for name, at in zip(names, np.array_split(np.arange(ROWS), len(names)), strict=True):
        columns = {
            "extra": [{"a": 1, "b.c": 2}] * len(at),
            "score": SCORES[at],
            "user.id": USERS[at],
            "label": LABELS[at],
        }
        orc.write_table(pa.table(columns), tmp_path / name)
    assert_plain_rows(rows_of(tmp_path))


def test_a_tensor_column(tmp_path):
    pairs = pa.FixedShapeTensorArray.from_numpy_ndarray(np.column_stack([1 - SCORES, SCORES]))
    parquet.write_table(pa.table({"label": LABELS, "probability": pairs}), tmp_path / "val.parquet")
    assert_plain_rows(rows_of(tmp_path))


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_with_chinese_field_names(tmp_path):
    assert_plain_rows(
        rows_of(tmp_path, {"val.npy": np.rec.fromarrays([LABELS, SCORES], names="标签,预测概率")})
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("name", ["val.csv", "val.parquet", "val.feather", "val.jsonl"])
def test_a_folder_whose_name_is_not_utf8(tmp_path, name):
    write(tmp_path / "run", {"val.csv": TABLE, "val.parquet": TABLE})
    TABLE.to_feather(tmp_path / "run/val.feather")
    TABLE.to_json(tmp_path / "run/val.jsonl", orient="records", lines=True)
    folder = (tmp_path / "run").rename(tmp_path / os.fsdecode("实验".encode("gbk")))
    assert_plain_rows(rows_of(folder / name))


def test_the_memory_that_is_asked_for_follows_the_columns(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(limits, "require_memory", lambda name, size: asked.append(size / ROWS))
    rows_of(
        tmp_path, {"val.parquet": frame(user_id=USERS, item_id=USERS % 7, row_id=IDS, sample_weight=SCORES)}
    )
    assert 150 < max(asked) < 200


def test_blank_categories_in_several_row_groups(tmp_path):
    cities = np.array(["a", "", " a", "b", "\\N"])[np.arange(1000) // 200]
    rows = pa.table({"label": np.arange(1000) % 2, "score": np.linspace(0, 1, 1000), "city": cities})
    parquet.write_table(rows, tmp_path / "val.parquet", row_group_size=300)
    table = rows_of(tmp_path, slice="city").take(np.arange(0, 1000, 200))
    assert named(table, "slice")["city"].to_pylist() == ["a", None, "a", "b", None]
