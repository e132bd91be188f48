"""How the score distribution moved from the baseline's."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from diagnose.datatypes.table import (
    BASELINE,
    VALIDATION,
)
from diagnose.engine.views import View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Shift, ShiftBin
from diagnose.measure.context import Context
from diagnose.measure.counts import RowCounts
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.scale import ROUNDING
from diagnose.stats import shapes
from diagnose.stats.rows import Rows


def _compared_rows(context: Context) -> tuple[tuple[View, RowCounts], tuple[View, RowCounts]]:
    """The baseline's rows and ours. Weights that only one table has are shared through the pairing."""
    current = context.scored(VALIDATION), context.row_counts
    if context.joins.baseline and context.weighted_apart:
        shared = replace(current[0], scored_by=BASELINE_SCORE)
        return (replace(shared, score=BASELINE_SCORE), context.row_counts), (shared, context.row_counts)
    return (context.scored(BASELINE), context.table_counts[BASELINE]), current


def measure_shift(context: Context) -> Shift | Missing:
    current, baseline = context.scale, context.baseline_scale
    if baseline is None:
        return Missing(Reason.NO_BASELINE)
    probabilities = current.link is not None and baseline.link is not None
    if current.negated != baseline.negated and not probabilities:
        return Missing(Reason.RAW_SCORES)
    (old_view, old), (new_view, new) = _compared_rows(context)
    edges = old_edges = shapes.psi_edges(context.engine.order(old_view), baseline.negated)
    if probabilities and current.link != baseline.link:
        # Converting rounds, so each edge leans away from the tied scores that may stand on it.
        on_a_score = context.engine.sum(partial(Rows.tally, edges=old_edges), old_view)
        leans = np.where(on_a_score.positives[1::2] + on_a_score.negatives[1::2] > 0, ROUNDING, -ROUNDING)
        edges = np.sort(current.convert(old_edges, baseline) + leans)
    old_bands = context.engine.sum(partial(Rows.tally, edges=old_edges), old_view)
    new_bands = context.engine.sum(partial(Rows.tally, edges=edges), new_view)
    old_shares, shares, terms = (
        column.tolist() for column in shapes.psi_terms(old_bands, old.scored, new_bands, new.scored)
    )
    ends = [
        current.lowest,
        current.highest,
        *current.convert(np.array([baseline.lowest, baseline.highest]), baseline),
    ]
    finite = [float(end) for end in ends if np.isfinite(end)]
    both = replace(current, lowest=min(finite), highest=max(finite))
    bins = [
        ShiftBin(*both.saved_range(*bounds), old_shares[i], shares[i], terms[i])
        for i, bounds in enumerate(pairwise([both.lowest, *edges, both.highest]))
    ]
    return Shift(
        psi=sum(terms),
        noise_psi=shapes.psi_noise(len(bins), new.effective_rows, old.effective_rows),
        both_probabilities=probabilities,
        has_threshold=context.options.threshold is not None,
        bins=tuple(bins[::-1] if current.negated else bins),
    )
