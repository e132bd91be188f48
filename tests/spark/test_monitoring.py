"""Periods, cut-offs, late labels and a leaderboard, on real Spark."""

import numpy as np
import pytest
from pytest import approx

import diagnose
from tests.spark.support import assert_engines_agree, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def test_late_and_selected_labels_and_a_leaderboard(tmp_path, sizes):
    sizes(shardRows=1500)
    own, random = rows("user", "id", "time"), np.random.default_rng(0)
    old = own["score"] * random.uniform(0.5, 1, 4000)
    labels = np.where(own["timestamp"] > np.quantile(own["timestamp"], 0.7), 0, own["label"])
    own["label"] = np.where(old > np.quantile(old, 0.9), np.nan, labels)
    run, baseline = (
        write_parts(tmp_path / "new/val", own),
        write_parts(tmp_path / "old/val", own | {"score": old}),
    )
    facts = assert_engines_agree(run, baseline, threshold=0.4).facts
    assert facts.maturity.set_aside and facts.selection.ratio.high < 0.1 and facts.cutoffs.in_use.swapped_in
    local, on_spark = (diagnose.compare([run, baseline], engine=name).runs[1] for name in ("local", "spark"))
    assert (on_spark.behind.value, on_spark.behind.se) == approx((local.behind.value, local.behind.se))
