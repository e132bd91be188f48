"""The grid's own logic, over shards in memory. It needs no Spark."""

import numpy as np
import pytest

from diagnose.spark.grid import ALL_LEVELS, build_grids
from diagnose.stats.rows import Rows
from diagnose.stats.shapes import profile_edges
from diagnose.stats.sums import total

COUNT, BUDGET = 60_000, 2000


def scored(shape):
    random = np.random.default_rng(0)
    labels = random.random(COUNT) < 0.3
    scores, weights = random.normal(size=COUNT) + labels, None
    if shape == "float32":
        scores = scores.astype(np.float32)
    elif shape == "hidden ties":
        scores[:20_000] = scores[:20_000].round(0)
    elif shape == "infinite":
        scores[:100] = np.where(labels[:100], np.inf, -np.inf)
    elif shape == "heavy weights":
        weights = random.pareto(1.2, COUNT) + 0.01
    elif shape == "separated":
        scores += 20 * labels
    return Rows(labels, scores, weights)


def grid_of(rows, shards, budget=BUDGET):
    order = np.random.default_rng(shards).permutation(len(rows))
    parts = [rows.take(own) for own in [*np.array_split(order, shards), order[:0]]]

    def totals(steps):
        return [total([step.sums_of(part) for part in parts]) for step in steps.values()]

    return build_grids(totals, 1, budget, False, True)[0]


@pytest.mark.parametrize(
    "shape", ["plain", "float32", "hidden ties", "infinite", "heavy weights", "separated"]
)
def test_a_grid_is_bounded_and_the_same_for_any_split(shape):
    rows = scored(shape)
    grid, other = grid_of(rows, 1), grid_of(rows, 7)
    histogram, exact = grid.histogram, rows.order
    assert np.array_equal(histogram.edges, other.histogram.edges) and grid.distinct == other.distinct
    assert len(histogram.edges) < 5 * BUDGET
    assert abs(histogram.auc - exact.histogram.auc) <= histogram.error_bound() + 1e-12 <= 1 / BUDGET
    tallied = rows.tally(histogram.edges)
    assert np.allclose([histogram.positives, histogram.negatives], [tallied.positives, tallied.negatives])
    assert np.array_equal(grid.order.quantiles(ALL_LEVELS), exact.quantiles(ALL_LEVELS))
    assert np.array_equal(profile_edges(grid.order), profile_edges(exact))
    assert grid.order.finite_range() == exact.finite_range()
    assert grid.distinct == pytest.approx(exact.distinct(), rel=0.2)


def test_scores_that_fit_the_budget_give_the_exact_order():
    rows = scored("hidden ties")
    grid = grid_of(rows, 3, budget=8 * COUNT)
    assert grid.histogram.error_bound() == 0 and grid.distinct == rows.order.distinct()
    assert grid.histogram.auc == pytest.approx(rows.order.histogram.auc, abs=1e-14)
