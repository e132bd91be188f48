"""The sample of rows, and the bins that are cut from it."""

import numpy as np
import pyarrow as pa
import pytest

from diagnose.datatypes.table import LABEL, SCORE, Field, Table
from diagnose.facts.base import Condition
from diagnose.measure import row_sample
from diagnose.measure.bins import Bins
from diagnose.measure.row_sample import RowSample
from diagnose.stats.sums import total

X = Field.of("feature", "x")


def table(values, labels=None, scores=None):
    rows = len(values)
    return Table(
        {
            LABEL: np.zeros(rows, np.int8) if labels is None else labels.astype(np.int8),
            SCORE: np.zeros(rows) if scores is None else scores,
            X: pa.chunked_array([pa.array(values)]),
        }
    )


def test_the_sample_depends_on_neither_order_nor_split_and_keeps_rare_positives(monkeypatch):
    monkeypatch.setattr(row_sample, "ROWS_A_CLASS", 500)
    rng = np.random.default_rng(0)
    rows = table(rng.choice(["a", "b", None], 9000), rng.random(9000) < 0.02, rng.random(9000))
    whole = RowSample.of(rows)
    parts = total([RowSample.of(rows.take(part)) for part in np.array_split(rng.permutation(9000), 4)])
    assert parts.table.to_arrow().equals(whole.table.to_arrow())
    assert whole.table[LABEL].sum() == rows[LABEL].sum() == whole.table.rows - 500
    assert parts.weights.sum() == pytest.approx(9000)


def test_coarse_rows_are_drawn_in_proportion(monkeypatch):
    monkeypatch.setattr(row_sample, "ROWS_A_CLASS", 2000)
    sample = RowSample.of(table(np.repeat([0.0, 1.0], [14_000, 6000])))
    assert np.mean(sample.table[X].to_numpy()) == pytest.approx(0.3, abs=0.03)
    assert sample.half.mean() == pytest.approx(0.5, abs=0.04)


def test_numbers_are_cut_into_bands_and_a_common_value_has_its_own():
    bins = Bins.of(RowSample.of(table([0.0] * 500 + list(range(1, 1101)) + [None])), X)
    assert bins.condition(0) == Condition("x", "0")
    assert bins.condition(bins.other - 1) == Condition("x", low=1001)
    assert bins.condition(1, 2) == Condition("x", low=1, high=200)
    codes = bins.codes(table(["-5", "150", "oops", None, "1e9"]))
    assert codes.tolist() == [0, 2, bins.other, bins.blank, bins.other - 1]


def test_a_rare_value_is_never_described():
    bins = Bins.of(RowSample.of(table(["ios"] * 200 + ["Ann Lee"] * 99 + [None])), X)
    assert [bins.condition(code) for code in range(4)] == [
        Condition("x", "ios"),
        None,
        None,
        Condition("x", ""),
    ]
    assert bins.codes(table(["new", None, "ios"])).tolist() == [bins.other, bins.blank, 0]
