"""Labels, scores, ids, weights and times mean what was saved."""

import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import diagnose
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import LABEL, SCORE, TIME
from tests.load.runs import (
    LABELS,
    OTHER,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    load_run,
    named,
    refusal,
    write,
)

STAMPS = pd.date_range("2026-03-09 09:05:07", periods=len(LABELS), freq="5h")
SECONDS = STAMPS.to_numpy().astype("datetime64[s]").astype(np.int64)


def ids_of(folder, values, name="val.csv"):
    rows = [{"label": at % 2, "score": at / 9, "user_id": value} for at, value in enumerate(values)]
    content = "\n".join(map(json.dumps, rows)) if name.endswith("l") else pd.DataFrame(rows, dtype=object)
    return named(load(folder, {name: content}).tables["validation"], "group")["user_id"].to_pylist()


@pytest.mark.parametrize(
    "pair", ["1 0", "1.0 0.0", "+1 -1", "True False", "TRUE FALSE", "yes No", "Y N", "是 否"]
)
def test_label_spellings(tmp_path, pair):
    assert_plain_rows(
        load(tmp_path, {"val.csv": frame(label=np.where(LABELS, *pair.split()))}).tables["validation"]
    )


@pytest.mark.parametrize(
    ("one", "zero"), [("Bad", "Good"), ("2", "1"), ("1", "2"), ("0", "1"), ("click", "none")]
)
def test_a_named_positive_class(tmp_path, one, zero):
    files = {"val.csv": frame(label=np.where(LABELS, one, zero))}
    assert_plain_rows(load(tmp_path, files, positive=one.lower()).tables["validation"])


@pytest.mark.parametrize(
    ("values", "positive", "words"),
    [
        (["bad", "good"], None, ["“bad”", "“good”", "--positive"]),
        ([1, 2], None, ["--positive"]),
        (["bad", "good"], "default", ["“bad”", "--positive"]),
        ([1, 0, -1], None, ["two values"]),
        (["bad", "good", "current"], "bad", ["“current”"]),
    ],
)
def test_labels_that_cannot_be_read(tmp_path, values, positive, words):
    files = {"val.csv": frame(label=np.resize(values, len(LABELS)))}
    assert_names(refusal(tmp_path, files, positive=positive), *words)


def test_blank_labels_and_odd_scores_are_kept(tmp_path):
    table = load(tmp_path, {"val.csv": "label,score\n1,inf\n,0.5\nNA,-inf\n0,\n0,NaN\n1,1e-300\n"}).tables[
        "validation"
    ]
    assert table[LABEL].tolist() == [1, -1, -1, 0, 0, 1]
    np.testing.assert_array_equal(table[SCORE], [np.inf, 0.5, -np.inf, np.nan, np.nan, 1e-300])


@pytest.mark.parametrize(("saved", "read"), [("f2", "f4"), ("f4", "f4"), ("f8", "f8")])
def test_scores_keep_their_precision(tmp_path, saved, read):
    scores = load(tmp_path, {"labels.npy": LABELS, "scores.npy": SCORES.astype(saved)}).tables["validation"][
        SCORE
    ]
    assert scores.dtype == read
    np.testing.assert_array_equal(scores, SCORES.astype(saved))


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        (["007", "7", "7"], ["007", "7", "7"]),
        (["-07", "-7"], ["-07", "-7"]),
        (["0", "-7", "10"], [0, -7, 10]),
        (["NA", "null", "", " a "], ["NA", "null", None, "a"]),
        (["12.0", "", "13.0"], [12, None, 13]),
        (["1.10", "1.1", "1.0"], ["1.10", "1.1", "1.0"]),
        ([2**63 - 1, 2**63 - 2, ""], [2**63 - 1, 2**63 - 2, None]),
        ([2**64 - 1, 2**64 - 2, 3], [str(2**64 - 1), str(2**64 - 2), "3"]),
    ],
)
def test_ids_are_opaque(tmp_path, saved, read):
    assert ids_of(tmp_path, saved) == read


def test_json_ids_never_pass_through_floats_or_dates(tmp_path):
    assert ids_of(tmp_path, [2**64 - 1, 2**64 - 2, None], "val.jsonl") == [
        str(2**64 - 1),
        str(2**64 - 2),
        None,
    ]
    assert ids_of(tmp_path, ["2026-01-01", "2026-01-01 00:00:00"], "val.jsonl")[1] == "2026-01-01 00:00:00"


@pytest.mark.parametrize("name", ["val.parquet", "val.csv"])
def test_ids_that_floats_have_already_ruined(tmp_path, name):
    assert_names(refusal(tmp_path, {name: frame(user_id=USERS * 1.1e16)}), "user_id", "floats")


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(USERS.astype(str)),
        pd.array(USERS, "UInt64"),
        USERS.astype(float),
        [uuid.UUID(int=int(user)) for user in USERS],
        [int(user).to_bytes(2) + b"\xff" for user in USERS],
        [user if user % 2 else str(user) for user in USERS.tolist()],
    ],
    ids=range(6),
)
def test_ids_of_any_type_in_a_frame(column):
    ids = named(load_run(frame(user_id=column)).tables["validation"], "group")["user_id"]
    np.testing.assert_array_equal(pd.factorize(np.array(ids.to_pylist()))[0], USERS - 100)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pa.table, dict, lambda c: pd.DataFrame(c).set_index("user_id")]
)
def test_kinds_of_frame(make):
    table = load_run(make({"y": LABELS.tolist(), "p": SCORES, "user_id": USERS})).tables["validation"]
    assert_plain_rows(table)
    assert list(named(table, "group")) == ["user_id"]


def test_frames_that_are_not_tables():
    with pytest.raises(InputError, match="60 rows but 'score' has 3"):
        load_run({"label": LABELS, "score": SCORES[:3]})
    with pytest.raises(InputError, match="not a table"):
        load_run(SCORES)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_weights_must_be_finite_and_not_negative(tmp_path, bad):
    assert_names(refusal(tmp_path, {"val.csv": frame(weight=[*OTHER[:-1], bad])}), "row 60", "weight")


@pytest.mark.parametrize(
    "written",
    [
        SECONDS,
        SECONDS * 1000,
        SECONDS * 10**9,
        SECONDS.astype(float),
        SECONDS / 86_400 + 25_569,
        STAMPS.tz_localize("UTC").tz_convert("Asia/Shanghai"),
        *map(
            STAMPS.strftime,
            [
                "%Y-%m-%d %H:%M:%S",
                "%Y-%m-%dT%H:%M:%S.000Z",
                "%Y-%m-%d %H:%M:%S UTC",
                "%Y/%-m/%-d %-H:%M:%S",
                "%Y%m%d%H%M%S",
                "%d/%m/%Y %H:%M:%S",
                "%m/%d/%y %I:%M:%S %p",
                "%d.%m.%Y %H:%M:%S",
                "%d-%b-%Y %H:%M:%S",
                "%B %d, %Y %H:%M:%S",
                "%Y年%-m月%-d日 %H:%M:%S",
            ],
        ),
    ],
    ids=lambda written: str(written[0]),
)
def test_date_spellings(tmp_path, written):
    times = load(tmp_path, {"val.csv": frame(date=written)}).tables["validation"][TIME].view("datetime64[us]")
    np.testing.assert_array_equal(times, STAMPS.to_numpy())


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Asia/Kolkata", "America/New_York"])
@pytest.mark.parametrize("name", ["val.csv", "val.parquet"])
def test_days_follow_the_files_clock_and_instants_still_compare(tmp_path, name, zone):
    """New York's clocks go forward on the second of these days."""
    clock = pd.to_datetime([f"2026-03-0{day} {at}" for day in "789" for at in ("00:10", "23:50") * 10])
    stamps = clock.tz_localize(zone)
    earlier = [stamps[0].tz_convert("UTC") + pd.Timedelta(minutes=1)] * len(LABELS)
    write(tmp_path, {name: frame(date=stamps), "train.csv": frame(date=earlier)})
    np.testing.assert_array_equal(
        load(tmp_path).tables["validation"][TIME].view("datetime64[us]"), stamps.tz_convert(None)
    )
    periods = diagnose.check(tmp_path).facts.timeline.periods
    assert [(period.start, period.rows) for period in periods] == [(f"2026-03-0{day}", 20) for day in "789"]


def test_day_or_month_first_is_not_guessed(tmp_path):
    files = {"val.csv": frame(date=np.where(LABELS, "01/02/2026", ""))}
    assert_names(refusal(tmp_path, files), "01/02/2026", "date_order")
    times = (
        load(tmp_path, {"diagnose.toml": '[columns]\ndate_order = "mdy"'})
        .tables["validation"][TIME]
        .view("datetime64[us]")
    )
    assert times[:2].astype("datetime64[D]").astype(str).tolist() == ["2026-01-02", "NaT"]


def test_a_damaged_date_is_named(tmp_path):
    files = {"val.csv": frame(date=[*STAMPS[:-1].astype(str), "2026-13-01"])}
    assert_names(refusal(tmp_path, files), "row 60", "2026-13-01")
