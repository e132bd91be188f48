"""DataFrames, URIs and files as people save them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import diagnose
from diagnose import InputError
from diagnose.command.cli import exit_code
from diagnose.load import limits
from diagnose.spark import files
from tests.measure.runs import take
from tests.spark.support import assert_engines_agree, disagreements, frame_of, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def naming(folder, **uris):
    folder.mkdir()
    lines = [f"{artifact} = {value!r}" for artifact, value in uris.items()]
    (folder / "diagnose.toml").write_text("\n".join(["[files]", *lines]))
    return folder


def test_a_dataframe_with_awkward_names_leaves_its_session_as_it_was(spark, tmp_path):
    own = rows("user", "time")
    names = {"label": "is.clicked", "score": "`p`; DROP TABLE t --", "group": "用户 id"}
    table = pa.table(own).rename_columns([*names.values(), "timestamp"])
    frame = frame_of(spark, table, tmp_path).repartition(3).cache()
    frame.count()
    context = spark.sparkContext
    before = spark.sql("SET").collect(), set(context._jsc.getPersistentRDDs()), context.getJobTags()

    report = diagnose.check(frame, **names)
    assert disagreements(report, diagnose.check(table, **names)) == {}
    assert (spark.sql("SET").collect(), set(context._jsc.getPersistentRDDs()), context.getJobTags()) == before
    assert frame.is_cached and frame.unpersist().count() == 4000
    with pytest.raises(InputError, match="measured on Spark"):
        diagnose.check(frame, engine="local")


def test_mllib_predictions_against_a_pandas_baseline(spark, tmp_path):
    from pyspark.ml.functions import array_to_vector

    own = rows("id", count=1000)
    pairs = np.transpose([1 - own["score"], own["score"]]).tolist()
    frame = frame_of(
        spark, pa.table(own).drop_columns("score").append_column("probability", [pairs]), tmp_path
    )
    frame = frame.withColumn("probability", array_to_vector("probability"))
    baseline = pd.DataFrame(own | {"score": own["score"].round(1)})
    own["probability"] = own.pop("score")
    assert disagreements(diagnose.check(frame, baseline), diagnose.check(own, baseline)) == {}


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_partitioned_table_at_a_uri(suffix, tmp_path):
    own = rows("user")
    for region, part in (("007", slice(1500)), ("7", slice(1500, None))):
        write_parts(tmp_path / f"lake/val/region={region}", take(own, part), cuts=2, suffix=suffix)
    run = naming(tmp_path / "run", validation=(tmp_path / "lake/val").as_uri())
    report = diagnose.check(run, slice="region", engine="spark")
    assert disagreements(report, diagnose.check(tmp_path / "lake", slice="region")) == {}
    assert {own.value for own in report.facts.slices.all} == {"007", "7"}
    assert str(tmp_path) not in report.to_html() + report.to_json()


def test_several_uris_are_one_table(tmp_path):
    write_parts(tmp_path / "lake", rows(), cuts=4)
    uris = [(tmp_path / f"lake/part-0000{number}.parquet").as_uri() for number in range(3)]
    assert diagnose.check(naming(tmp_path / "run", validation=uris), engine="spark").facts.data.rows == 3000


def test_a_uri_that_leads_nowhere(tmp_path):
    run = naming(tmp_path / "run", validation=(tmp_path / "absent").as_uri())
    with pytest.raises(InputError, match=r"absent: Spark cannot open it: .*does not exist"):
        diagnose.check(run, engine="spark")


@pytest.mark.parametrize("largest_whole", [10**9, 0])
def test_a_spreadsheets_csv_whole_or_cut_into_lines(largest_whole, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_WHOLE_TEXT", largest_whole)
    own = rows("user", count=500)
    frame = pd.DataFrame(own | {"label": np.where(own["label"], "是", "否"), "note": 'two\nlines; "quoted"'})
    text = "三月的打分结果\r\n" + frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "run [1]").mkdir()
    (tmp_path / "run [1]/val.csv").write_bytes(text.encode("gb18030"))
    assert assert_engines_agree(tmp_path / "run [1]").facts.data.rows == 500


def test_a_split_column_and_a_key_are_settled_over_all_rows(tmp_path):
    own = rows(count=12_000)
    own["split"] = np.repeat(["train", "val"], 6000)
    own["customer_id"] = np.random.default_rng(0).permutation(12_000) + 10**6
    pyarrow.parquet.write_table(pa.table(own), tmp_path / "scores.parquet", row_group_size=1000)
    assert assert_engines_agree(tmp_path).facts.data.rows == 6000


def test_parts_that_differ_in_type(tmp_path):
    own = rows("user")
    first, second = take(own, slice(2000)), take(own, slice(2000, None))
    first["score"] = first["score"].astype(np.float32)
    second["user_id"] = [f"{user:03}" for user in second["user_id"]]
    (tmp_path / "val").mkdir()
    for number, part in enumerate((first, second)):
        pyarrow.parquet.write_table(pa.table(part), tmp_path / f"val/part-{number}.parquet")
    assert_engines_agree(tmp_path)


def test_arrays(tmp_path):
    np.savez(tmp_path / "val.npz", **rows("user"))
    assert_engines_agree(tmp_path)


@pytest.mark.parametrize(
    ("setting", "zone"), [("America/New_York", "America/New_York"), ("GMT+8", "+08:00"), ("Etc/UTC", "UTC")]
)
def test_days_follow_the_sessions_clock(setting, zone, spark, tmp_path):
    times = pa.array(1_772_000_000 + 200 * np.arange(2000), pa.timestamp("s", zone))
    table = pa.table(rows(count=2000) | {"timestamp": times})
    frame, before = frame_of(spark, table, tmp_path), spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", setting)
    try:
        report = diagnose.check(frame)
        days = frame.selectExpr("to_date(timestamp) as day").groupBy("day").count().orderBy("day").collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
    assert [period.rows for period in report.facts.timeline.periods] == [count for _, count in days]
    assert disagreements(report, diagnose.check(table)) == {}


def test_a_hive_tables_types_and_unused_columns_of_any_type(spark, tmp_path):
    own = rows("user", count=1000)
    own["score"] = own["score"].astype(float).round(4)
    frame = frame_of(spark, own, tmp_path).selectExpr(
        "label = 1 as label",
        "cast(score as decimal(6, 4)) as score",
        "unhex(md5(string(user_id))) as user_id",
        "array(score, score, score) as embedding",
        "map('a', 1) as extras",
        "null as nothing",
        "interval 1 year as term",
        *(
            ["parse_json('{}') as payload", "make_interval(1, 1, 1, 1) as wait"]
            if spark.version >= "4"
            else []
        ),
    )
    facts, expected = diagnose.check(frame).facts, diagnose.check(own).facts
    assert facts.ranking.auc.value == pytest.approx(expected.ranking.auc.value, abs=1e-12)
    assert facts.groups.gauc.value == pytest.approx(expected.groups.gauc.value, abs=1e-12)


@pytest.mark.parametrize(
    ("format", "log", "data", "named"),
    [
        ("Delta", "_delta_log/0.json", "", ""),
        ("Delta", "_delta_log/0.json", "dt=1", "/dt=1/*.parquet"),
        ("Hudi", ".hoodie/hoodie.properties", "dt=1", "/dt=1"),
        ("Iceberg", "metadata/v1.metadata.json", "data/dt=1", "/data"),
    ],
)
def test_files_that_may_hold_deleted_rows_are_refused(format, log, data, named, tmp_path):
    write_parts(tmp_path / "table" / data, rows(count=100))
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).touch()
    run = naming(tmp_path / "run", validation=(tmp_path / "table").as_uri() + named)
    with pytest.raises(InputError, match=f"this {format} table may hold rows that were replaced"):
        diagnose.check(run, engine="spark")


def test_unlabelled_tables_that_are_joined_twice_to_check_their_ids(tmp_path):
    own = rows("user", "id", count=1000)
    other = {name: own[name] for name in ("row_id", "user_id")} | {"score": own["score"].round(2)}
    run, baseline = write_parts(tmp_path / "new/val", own), write_parts(tmp_path / "old/val", other)
    write_parts(run / "online", other)
    facts = assert_engines_agree(run, baseline).facts
    assert facts.comparison.pairing == "id" and facts.serving.differing_share > 0


def test_init_describes_rows_that_do_not_fit_in_memory(tmp_path, monkeypatch):
    run = write_parts(tmp_path / "val", rows("user"))
    assert exit_code([str(run), "--init"]) == 0
    expected = (run / "diagnose.toml").read_text()
    (run / "diagnose.toml").unlink()
    monkeypatch.setattr(limits, "BYTES_PER_CELL", 1 << 50)
    assert exit_code([str(run), "--init"]) == 2
    assert exit_code([str(run), "--init", "--engine", "spark"]) == 0
    assert (run / "diagnose.toml").read_text() == expected


@pytest.mark.parametrize("lacking", [0, 2])
def test_a_part_that_lacks_a_column_is_refused_but_a_blank_one_is_read(lacking, tmp_path):
    write_parts(tmp_path / "the lake", rows("user"))
    run = naming(tmp_path / "run", validation=f"file://{tmp_path}/the lake")
    part = tmp_path / f"the lake/part-0000{lacking}.parquet"
    table = pyarrow.parquet.read_table(part)
    blanks = pa.nulls(len(table), table["user_id"].type)
    pyarrow.parquet.write_table(table.drop_columns("user_id").append_column("user_id", blanks), part)
    assert diagnose.check(run, engine="spark").facts.data.rows == 4000
    pyarrow.parquet.write_table(table.drop_columns("user_id"), part)
    with pytest.raises(InputError, match=f"{part.name} lacks .*user_id"):
        diagnose.check(run, engine="spark")
