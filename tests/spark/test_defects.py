"""Slips in the pipeline, which ask for joins and for the order of the file, on both engines."""

import numpy as np
import pytest
from scipy.special import logit, softmax

from tests.measure.runs import take
from tests.spark.support import assert_engines_agree, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def test_repeated_events_a_shifted_tail_and_customers_on_both_sides(tmp_path):
    events = np.sort(np.r_[:5000, :200])
    own = take(rows("item", "time", count=5000, shift=0), events) | {"user_id": events}
    own["score"][3000:] = np.roll(own["score"][3000:], 1)
    run = write_parts(tmp_path / "run/val", own)
    write_parts(run / "train", {"user_id": events[:2000], "label": own["label"][:2000]})
    facts = assert_engines_agree(run).facts
    assert (facts.repeats.rows, facts.group_overlaps[0].fixedness) == (200, 1)
    assert facts.misalignment.stretches[0].shift == -1


def test_false_negatives_under_a_softmax_down_the_batch(tmp_path):
    own = rows("item") | {"user_id": np.arange(4000) // 20, "label": (np.arange(4000) % 20 == 0) * 1}
    own["score"] = softmax(logit(own["score"]).reshape(-1, 32), axis=1).ravel()
    run = write_parts(tmp_path / "run/val", own)
    facts = assert_engines_agree(run, set={"eval_negative_sampler": "uniform"}).facts
    assert facts.false_negatives.rows > 40 and facts.activation.down_the_batch[0].size == 32
