"""The benchmark's real pipelines, on an invented table so that no data package is needed."""

import numpy as np

from benchmarks.accuracy.real import planters, trials
from benchmarks.accuracy.real.pipeline import Pipeline
from tests.measure.test_features import RUN, TRAINING


def test_a_trained_fault_is_counted_as_named_and_its_look_alike_as_quiet():
    pipeline, rng = (
        Pipeline("logistic", TRAINING, RUN.drop(columns="score"), "platform"),
        np.random.default_rng(0),
    )
    made = {**planters.FAULTS, **planters.LOOK_ALIKES}
    summary = trials.summary(
        trials.trial("shop", n, made[n](pipeline, rng)) for n in ("own label", "idle drift")
    )
    assert "| Rule and column named first | 1/1 " in summary
    assert "| Healthy run flagged by a `feature.*` rule | 0/1 " in summary
