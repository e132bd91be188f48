"""Tasks, samples and two models in one table, on both engines."""

import numpy as np
import pytest

import diagnose
from tests.spark.support import assert_engines_agree, disagreements, frame_of, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def test_a_conversion_task_that_is_measured_on_clicked_rows(spark, tmp_path):
    clicks, conversions = rows("user"), rows(seed=1)
    own = {
        "user_id": clicks["user_id"],
        "click": clicks["label"],
        "pctr": clicks["score"],
        "conversion": conversions["label"] * clicks["label"],
        "pcvr": conversions["score"],
    }
    local, on_spark = diagnose.check(own), diagnose.check(frame_of(spark, own, tmp_path))
    assert list(on_spark.tasks) == list(local.tasks) and len(local.tasks) == 2
    assert [disagreements(on_spark.tasks[name], task) for name, task in local.tasks.items()] == [{}, {}]
    assert on_spark.tasks["conversion"].facts.data.rows == clicks["label"].sum()


def test_three_samples_and_a_champion_that_scored_rows_which_the_run_lost(tmp_path):
    own = rows("user", count=6000)
    own["sample"] = np.repeat(["train", "test", "oot"], 2000)
    own["champion"] = own["score"].round(1)
    own["score"][::7] = np.nan
    report = assert_engines_agree(write_parts(tmp_path / "scored", own), baseline_score="champion")
    assert len(report.to_dict()["samples"]) == 3
    assert report.facts.lost_rows.rows.rows > 250
