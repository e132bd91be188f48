"""Bad rows, retried tasks and failed jobs."""

import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import diagnose
from diagnose import InputError
from diagnose.command.cli import exit_code
from diagnose.spark import cluster, files, passes, shards
from diagnose.spark.failures import cause_of, translated
from tests.spark.support import assert_engines_agree, rows, write_parts


def refusal(run, engine):
    with pytest.raises(InputError) as caught:
        diagnose.check(run, engine=engine)
    return str(caught.value)


def test_a_bad_cell_on_a_worker_gives_the_local_message(spark, tmp_path):
    own = rows(count=12_000) | {"weight": np.ones(12_000)}
    own["weight"][11_000] = -1
    pyarrow.parquet.write_table(pa.table(own), tmp_path / "val.parquet", row_group_size=1000)
    assert refusal(tmp_path, "spark") == refusal(tmp_path, "local")
    assert "row 11001" in refusal(tmp_path, "local")


def test_a_third_label_that_no_one_part_shows(spark, tmp_path):
    own = rows(count=12_000)
    own["label"][6000:] = 2 * own["label"][6000:] - 1
    assert "this column has 3" in refusal(write_parts(tmp_path / "val", own, cuts=2), "spark")


def test_no_rows(spark):
    assert "no rows" in refusal(spark.createDataFrame([], "label int, score double"), "spark")


def test_bad_training_rows_are_skipped_with_a_note(spark, tmp_path):
    training = rows("user", count=12_000)
    training["label"][-1] = 5
    write_parts(tmp_path / "train", training)
    assert "Skipped train" in assert_engines_agree(write_parts(tmp_path / "val", rows("user"))).to_text()


def test_retried_tasks_count_nothing_twice(spark, sizes, tmp_path, monkeypatch):
    """In reading, shuffling and every pass, a task's first attempt does all its work and then fails."""
    from pyspark import TaskContext

    sizes(shardRows=2000)
    marks = tmp_path / "marks"
    marks.mkdir()

    def fail_once(name):
        task = TaskContext.get()
        if task.attemptNumber() == 0:
            (marks / name).touch()
            raise OSError("a passing fault")

    def flaky_items(work, name):
        def run(*arguments, **keywords):
            yield from work(*arguments, **keywords)
            fail_once(name)

        return run

    def flaky_answer(*arguments, work=passes._answer, **keywords):
        answer = work(*arguments, **keywords)
        fail_once("pass")
        return answer

    monkeypatch.setattr(files, "_read", flaky_items(files._read, "read"))
    monkeypatch.setattr(shards, "_deal", flaky_items(shards._deal, "shuffle"))
    monkeypatch.setattr(passes, "_answer", flaky_answer)
    assert_engines_agree(write_parts(tmp_path / "run/val", rows("user")))
    assert {mark.name for mark in marks.iterdir()} == {"read", "shuffle", "pass"}


def test_a_failed_job_exits_with_2_and_writes_nothing(spark, tmp_path, capsys):
    """Even in the training rows, which the loader could otherwise go on without."""
    write_parts(tmp_path / "lake", rows("user", count=30_000), cuts=3)
    damaged = tmp_path / "lake/part-00002.parquet"
    damaged.write_bytes(damaged.read_bytes()[:5000])
    run = write_parts(tmp_path / "run/val", rows("user"))
    (run / "diagnose.toml").write_text(f"[files]\ntraining = {(tmp_path / 'lake').as_uri()!r}")
    assert exit_code([str(run), "--engine", "spark", "--json", str(run / "result.json")]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert "Spark failed while reading lake" in message and "not a Parquet file" in message
    assert sorted(path.name for path in run.iterdir()) == ["diagnose.toml", "val"]


def test_a_worker_that_dies_in_every_attempt(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "_answer", lambda *arguments, **keywords: os._exit(1))
    message = refusal(write_parts(tmp_path / "val", rows()), "spark")
    assert "Spark failed while measuring" in message and "out of memory" in message
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_workers_with_another_version_are_refused(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "0.0.1")
    assert "and the driver 0.0.1" in refusal(write_parts(tmp_path / "val", rows()), "spark")


def test_a_bad_size(sizes, tmp_path):
    sizes(shardRows="4m")
    assert "spark.diagnose.shardRows is '4m'" in refusal(tmp_path, "spark")


def test_a_password_in_a_uri_is_not_repeated():
    assert cause_of(Exception("No such path: file://ann:secret@/lake.")) == "No such path: file:///lake"


def test_without_pyspark(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert "pip install '.[spark]'" in refusal(tmp_path, "spark")


def test_without_java(needs_spark, tmp_path):
    words = [sys.executable, "-m", "diagnose", tmp_path, "--engine", "spark"]
    done = subprocess.run(
        words, env=os.environ | {"JAVA_HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 2 and "Install Java" in done.stderr


def test_the_local_engine_never_imports_pyspark(tmp_path):
    code = "import sys, diagnose; diagnose.check(sys.argv[1]); assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, write_parts(tmp_path / "val", rows())], check=True)


def test_an_older_spark_is_refused(needs_spark, tmp_path, monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.4.4")
    assert "Spark 3.4.4, and the Spark engine needs 3.5" in refusal(tmp_path, "spark")


def test_spark_connect_is_refused_before_any_server_is_called(needs_spark, tmp_path, monkeypatch):
    frame = type("DataFrame", (), {"__module__": "pyspark.sql.connect.dataframe"})()
    assert "Spark Connect" in refusal(frame, None)
    monkeypatch.setenv("SPARK_REMOTE", "local")
    assert "Spark Connect" in refusal(tmp_path, "spark")


def test_a_failure_while_cleaning_up_after_ctrl_c_is_still_an_interruption():
    failure = OSError("Answer from Java side is empty")
    failure.__context__ = KeyboardInterrupt()
    assert isinstance(translated(failure, "reading"), KeyboardInterrupt)
