"""Rows that must not be pooled, under the words that people really use."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose import InputError
from tests.shapes.runs import auc_of, scored

ROWS = scored().drop(columns="row_id")


@pytest.mark.parametrize(
    ("column", "values", "lead"),
    [
        ("sample", ["INS", "OOS", "OOT"], 2),
        ("sample_type", ["DEV", "ITV", "OTV"], 1),
        ("sample_type", ["建模样本", "验证样本", "跨时间验证"], 1),
        ("flag", ["train", "other", "test"], 2),
    ],
)
def test_an_unknown_word_does_not_pool_the_samples(column, values, lead):
    rows = ROWS.assign(**{column: np.repeat(values, 1000)})
    taken = rows[rows[column] == values[lead]]
    assert auc_of(diagnose.check(rows)) == approx(roc_auc_score(taken.label, taken.score))


def test_a_split_in_numbers_stops():
    rows = ROWS.assign(split=np.repeat([0, 1, 2], 1000))
    with pytest.raises(InputError, match="which sample is which"):
        diagnose.check(rows)
    assert diagnose.check(rows, split="none").facts.data.rows == 3000


def test_rows_that_were_scored_twice_stop_under_any_name():
    rows = pd.concat([ROWS.assign(arm="a"), scored(noise=2).drop(columns="row_id").assign(arm="b")])
    with pytest.raises(InputError, match="the same 3,000 labels come 2 times"):
        diagnose.check(rows)
    months = np.repeat(pd.to_datetime(["2026-01-01", "2026-02-01"]), 3000)
    for report in (diagnose.check(rows, slice="arm"), diagnose.check(rows.assign(date=months))):
        assert report.facts.data.rows == 6000


@pytest.mark.parametrize("pattern", [[1] + [0] * 99, [0, 1], [0] * 400 + [1] * 100])
def test_labels_that_repeat_by_design_are_measured(pattern):
    assert diagnose.check(ROWS.assign(label=np.resize(pattern, 3000))).facts.data.rows == 3000


def test_a_score_of_something_does_not_beat_a_models_probabilities():
    with pytest.raises(InputError, match="'risk_score', 'lgb'"):
        diagnose.check({"bad": ROWS.label, "risk_score": scored(seed=1).score * 9, "lgb": ROWS.score})
