"""A baseline with no row id."""

import numpy as np
import pytest

import diagnose
from tests.spark.support import assert_engines_agree, frame_of, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def slightly_better(own):
    return own | {"score": own["score"] * 0.99 + own["label"] * 0.01}


def test_a_small_regression_is_caught_however_the_files_are_cut(tmp_path):
    own = rows("user")
    run = write_parts(tmp_path / "new/val", own, cuts=[0, 100, 100, 2500])
    baseline = write_parts(tmp_path / "old/val", slightly_better(own), cuts=2, suffix="csv")
    report = assert_engines_agree(run, baseline)
    assert report.facts.comparison.pairing == "order"
    assert report.primary_cause == "launch.regression" and not report.gate_passes


@pytest.mark.parametrize("column", ["label", "user_id"])
def test_labels_and_groups_must_agree(column, tmp_path):
    own = rows("user", count=1000)
    old = slightly_better(own) | {column: np.r_[own[column][:50][::-1], own[column][50:]]}
    runs = write_parts(tmp_path / "new/val", own), write_parts(tmp_path / "old/val", old)
    assert assert_engines_agree(*runs).facts.comparison.pairing == "unpaired"


def test_order_serves_after_a_join_by_renumbered_ids_has_failed(tmp_path):
    own = rows("user", count=1000) | {"row_id": np.arange(1000)}
    old = slightly_better(own) | {"row_id": own["row_id"][::-1]}
    del old["label"]
    runs = write_parts(tmp_path / "new/val", own), write_parts(tmp_path / "old/val", old)
    assert assert_engines_agree(*runs).facts.comparison.pairing == "order"


def test_a_dataframe_has_no_order(spark, tmp_path):
    own = rows(count=1000)
    frames = (frame_of(spark, table, tmp_path) for table in (own, slightly_better(own)))
    assert diagnose.check(*frames).facts.comparison.pairing == "unpaired"
