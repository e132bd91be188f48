"""Served scores against the offline scores of the same rows."""

from functools import partial

import numpy as np

from diagnose.datatypes.table import (
    SCORE,
    SERVED,
    Field,
    Table,
)
from diagnose.engine.views import View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import Change
from diagnose.facts.launch import Serving, ServingBand
from diagnose.measure.change import change
from diagnose.measure.comparison import paired_views
from diagnose.measure.context import LARGEST_SCORE, TOO_FEW, Context
from diagnose.measure.joins import SERVED_SCORE
from diagnose.measure.scale import in_unit_range
from diagnose.stats.arrays import Bools, Floats, dot
from diagnose.stats.auc import paired_auc_sums
from diagnose.stats.losses import sigmoid
from diagnose.stats.shapes import decile_edges
from diagnose.stats.sums import SumsByKey

TOLERANCE_IN_DEVIATIONS = 0.01


def _finite(table: Table, column: Field, keep: object) -> Floats:
    return np.asarray(np.clip(table[column][keep].astype(np.float64), -LARGEST_SCORE, LARGEST_SCORE))


def _offline(table: Table, keep: object, squash: int) -> Floats:
    """With `squash`, the sign by which logits were ranked, they become the probabilities that were served."""
    scores = _finite(table, SCORE, keep)
    return np.asarray(squash * sigmoid(squash * scores), np.float64) if squash else scores


def _moments(table: Table, centre: float, squash: int) -> Floats:
    scores = _offline(table, table.usable(labelled=False) & np.isfinite(table[SCORE]), squash) - centre
    return np.array([len(scores), scores.sum(), dot(scores, scores)])


def _differences(table: Table, edges: Floats, tolerance: float, squash: int) -> SumsByKey:
    keep = table.usable(labelled=False) & ~np.isnan(table[SERVED_SCORE])
    differences = _finite(table, SERVED_SCORE, keep) - _offline(table, keep, squash)
    return SumsByKey.of(
        edges.searchsorted(table[SCORE][keep]), None, np.abs(differences) > tolerance, differences
    )


def _reading(context: Context) -> tuple[int, float]:
    """Give the `squash` that makes offline scores like the served ones, and how far apart two may lie."""
    scale, edges = context.scale, decile_edges(context.order)
    as_probabilities = scale.kind == "logit" and not in_unit_range(context.order, scale.negated)
    served = View(score=SERVED_SCORE, scored_by=SERVED_SCORE, labelled=False)
    is_squashed = as_probabilities and in_unit_range(context.engine.order(served), scale.negated)
    squash = (-1 if scale.negated else 1) * is_squashed
    centre = 0.0 if squash else scale.summable(edges[len(edges) // 2])
    count, first, second = context.scan(partial(_moments, centre=centre, squash=squash)).tolist()
    variance = max(second / count - (first / count) ** 2, 0) if count else 0
    return squash, TOLERANCE_IN_DEVIATIONS * variance**0.5


def skewed_rows(context: Context, table: Table) -> Bools:
    """Mark the rows of the validation table, or of a sample of it, that were served another score."""
    squash, tolerance = _reading(context)
    return np.abs(_finite(table, SERVED_SCORE, ...) - _offline(table, ..., squash)) > tolerance


def measure_serving(context: Context) -> Serving | Missing:
    join, scale = context.joins.served, context.scale
    if join is None:
        return Missing(Reason.NO_SERVED_MATCH if SERVED in context.tables else Reason.NO_SERVED_SCORES)
    edges, sign = decile_edges(context.order), -1 if scale.negated else 1
    squash, tolerance = _reading(context)
    by_band = context.scan(partial(_differences, edges=edges, tolerance=tolerance, squash=squash))
    bounds = [scale.lowest, *edges, scale.highest]
    bands = [
        ServingBand(*scale.saved_range(bounds[i], bounds[i + 1]), differing / rows, sign * summed / rows)
        for i, (rows, differing, summed) in zip(by_band.keys, by_band.sums.T.tolist(), strict=True)
    ]
    auc: Change | Missing = TOO_FEW if context.auc else Missing(Reason.NO_LABELS)
    if join.matched.has_both_classes:
        sums = context.engine.sum(paired_auc_sums, *paired_views(context, join, SERVED_SCORE)[::-1])
        assert sums.current is not None and sums.baseline is not None
        auc = change(sums.baseline, sums.current, sums.change)
    return Serving(
        rows=join.matched.scored,
        tolerance=tolerance,
        differing_share=float(by_band.sums[1].sum()) / join.matched.scored,
        auc=auc,
        bands=tuple(bands[::sign]),
        worst_band=max(bands, key=lambda band: (round(band.differing_share, 2), abs(band.mean_difference))),
    )
