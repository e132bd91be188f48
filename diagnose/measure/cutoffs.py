"""A lender's table: at each approval rate, both models' cut-offs and bad rates, and who swaps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.table import BASELINE, LABEL, SCORE, UNLABELLED, VALIDATION, WEIGHT, Field, Table
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Approval, CutoffLevel, Cutoffs
from diagnose.measure.context import Context, ScoreScale
from diagnose.measure.decision import Cutoff, Outcomes, cutoff_for, own_cutoff
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.periods import pairs_periods
from diagnose.measure.shift import holds_points
from diagnose.stats.arrays import Floats

RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
Ladder = Sequence[Cutoff]  # from the strictest


def _cells(table: Table, ladders: Sequence[Ladder], scored_by: Field) -> Floats:
    """Sum the fields of `Outcomes` by how many of each model's cut-offs a row fails."""
    keep = table.usable(labelled=False) & ~np.isnan(table[scored_by])
    cells = np.zeros(table.rows, np.uint16)
    for ladder in ladders:
        cells *= np.uint16(len(ladder) + 1)
        for cutoff in ladder:
            cells += ~cutoff.passes(table)
    shape = [len(ladder) + 1 for ladder in ladders]
    keys = (cells * np.uint16(3) + (table[LABEL] - UNLABELLED).astype(np.uint16))[keep]
    rows = np.bincount(keys, minlength=3 * int(np.prod(shape))).reshape(*shape, 3)
    weights = (
        np.bincount(keys, table[WEIGHT][keep], rows.size).reshape(rows.shape) if WEIGHT in table else rows
    )
    parts = rows.sum(-1), weights.sum(-1), rows[..., 1:].sum(-1), weights[..., 1:].sum(-1), weights[..., 2]
    return np.stack(parts, axis=-1).astype(np.float64)


def _outcomes(cells: Floats) -> Outcomes:
    rows, weight, labelled, labelled_weight, positive_weight = cells.reshape(-1, 5).sum(axis=0).tolist()
    return Outcomes(int(rows), weight, int(labelled), labelled_weight, positive_weight)


def _approval(cells: Floats, step: int, cutoff: Cutoff, scale: ScoreScale) -> Approval:
    passed = _outcomes(cells[: step + 1])
    return Approval(
        cutoff.saved(scale), passed.weight / _outcomes(cells).weight, passed.bad_rate, passed.labelled
    )


def _rates(cells: Floats) -> list[float]:
    weights = cells.reshape(len(cells), -1, 5)[..., 1].sum(axis=1)
    return list((weights.cumsum()[:-1] / weights.sum()).tolist())


def _is_wanted(context: Context) -> bool:
    thresholds = context.options.threshold, context.baseline.options.threshold if context.baseline else None
    scales = filter(None, (context.scale, context.baseline_scale))
    is_risk = context.run.domain == "risk"
    return (
        is_risk
        or thresholds != (None, None)
        or any(s.negated for s in scales)
        or holds_points(context, VALIDATION)
    )


def measure_cutoffs(context: Context) -> Cutoffs | Missing:
    if not _is_wanted(context):
        return Missing(Reason.NO_THRESHOLD)
    scale, old_scale, join = context.scale, context.baseline_scale, context.joins.baseline
    view, old_view = context.scored(VALIDATION), context.scored(BASELINE) if old_scale else None
    is_paired = join is not None and (pairs_periods(context) or context.weighted_apart)
    scored_by = BASELINE_SCORE if is_paired else SCORE
    if (
        is_paired
        and join
        and (
            context.weighted_apart
            or any(join.matched.scored != context.table_counts[key].scored for key in (VALIDATION, BASELINE))
        )
    ):
        view = replace(view, scored_by=BASELINE_SCORE)
        old_view = replace(view, score=BASELINE_SCORE)
    order, stated = context.engine.order(view), own_cutoff(context.options.threshold, scale)
    if (
        stated is None
        and old_scale
        and context.baseline
        and (theirs := own_cutoff(context.baseline.options.threshold, old_scale))
    ):
        cells = context.scan(partial(_cells, ladders=[[theirs]], scored_by=SCORE), BASELINE)
        stated = cutoff_for(order, scale, _rates(cells)[0])
    ladder = sorted(
        {*(cutoff_for(order, scale, rate) for rate in RATES), *filter(None, [stated])}, key=lambda c: c.ranked
    )
    cells = context.scan(partial(_cells, ladders=[ladder], scored_by=scored_by))
    levels = [
        CutoffLevel(
            _approval(cells, step, cutoff, scale),
            Missing(Reason.NO_BASELINE),
            *[Missing(Reason.UNPAIRED)] * 2,
        )
        for step, cutoff in enumerate(ladder)
    ]
    if old_scale and old_view:
        # Tied scores can miss a round rate, so the baseline follows the rates that this run really has.
        old_order = context.engine.order(old_view)
        old_ladder = [cutoff_for(old_order, old_scale, rate) for rate in _rates(cells)]
        if is_paired:
            ladders = [ladder, [replace(cutoff, column=BASELINE_SCORE) for cutoff in old_ladder]]
            both = context.scan(partial(_cells, ladders=ladders, scored_by=scored_by))
            old_cells, whole = both.sum(axis=0), _outcomes(both).weight
            levels = [
                replace(
                    level,
                    swapped_in=_outcomes(both[: step + 1, step + 1 :]).swap(whole),
                    swapped_out=_outcomes(both[step + 1 :, : step + 1]).swap(whole),
                )
                for step, level in enumerate(levels)
            ]
        else:
            old_cells = context.scan(partial(_cells, ladders=[old_ladder], scored_by=SCORE), BASELINE)
        levels = [
            replace(level, baseline=_approval(old_cells, step, old_ladder[step], old_scale))
            for step, level in enumerate(levels)
        ]
    in_use = levels[ladder.index(stated)] if stated else Missing(Reason.NO_THRESHOLD)
    return Cutoffs(tuple(level for level in levels if level.current.pass_rate or level is in_use), in_use)
