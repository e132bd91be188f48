"""Segments, positions, bids and grades on real Spark, against the local engine."""

import numpy as np
import pytest

from tests.spark.support import assert_engines_agree, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def test_segments_positions_bids_and_grades(tmp_path, sizes):
    sizes(shardRows=2500)
    random, own = np.random.default_rng(2), rows("user", "id")
    age = random.integers(18, 80, 4000)
    own |= {
        "label": np.where(own["label"], random.integers(2, 5, 4000), random.choice([0, 0, 0, 1], 4000)),
        "old": own["score"],
        "score": own["score"] * np.where(age > 60, random.random(4000), 1),
        "age": age,
        "position": random.integers(1, 4, 4000),
        "bid": random.lognormal(size=4000).round(2),
        "device": random.choice(["ios", "web"], 4000),
    }
    options = {"positive": ">=2", "negative": "0", "slice": "device", "baseline_score": "old"}
    facts = assert_engines_agree(write_parts(tmp_path / "run/val", own), None, **options).facts
    assert {"age", "device"} <= {segment.where.column for segment in facts.comparison.segments.all}
    assert facts.positions.within_change and facts.bids.value_auc_change and facts.groups.top.graded
