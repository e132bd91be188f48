"""Whether having a label follows a score, as it does when an old model refused some rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import (
    BASELINE,
    INDETERMINATE,
    LABEL,
    SCORE,
    UNLABELLED,
    VALIDATION,
    Field,
    Table,
)
from diagnose.facts.base import Condition
from diagnose.facts.labels import LabelledBand, Selection
from diagnose.measure.context import Context, ScoreScale
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.maturity import is_before, label_column
from diagnose.measure.periods import bands_of, calendar_of, pairs_periods
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Floats
from diagnose.stats.uncertainty import Variance

FEWEST_UNLABELLED = 0.01
PERCENTILES = np.arange(1, 100) / 100


def _labelled_by_band(table: Table, column: Field, edges: Floats, before: int | None) -> Floats:
    keep = table.usable(labelled=False) & ~np.isnan(table[column])
    if INDETERMINATE in table:  # their outcome is known, and is neither class
        keep &= ~table[INDETERMINATE]
    if before is not None:
        keep &= is_before(table, before)
    bands = bands_of(table[column][keep], edges)
    parts = (bands, bands[table[LABEL][keep] != UNLABELLED])
    return np.array([np.bincount(part, minlength=len(edges) + 1) for part in parts], np.float64)


def measure_selection(context: Context) -> Selection:
    counts = context.row_counts
    found = Selection(
        "current",
        "high",
        0.0,
        0,
        0,
        counts.scored,
        counts.labelled,
        Estimate(1.0, 1.0, 1.0, 0.0),
        (),
        label_column(context),
        (),
    )
    if counts.labelled > (1 - FEWEST_UNLABELLED) * counts.scored:
        return found
    # Periods that wait for their labels say nothing of selection.
    before = calendar.late_from if (calendar := calendar_of(context)) else None
    models = [(SCORE, VALIDATION, context.scale, context.run)]
    if context.baseline and context.baseline_scale and pairs_periods(context):
        models.insert(0, (BASELINE_SCORE, BASELINE, context.baseline_scale, context.baseline))
    candidates = []
    for column, table, scale, run in models:
        edges = np.unique(context.engine.order(context.scored(table)).quantiles(PERCENTILES))
        rows, labelled = context.scan(partial(_labelled_by_band, column=column, edges=edges, before=before))
        if scarcest := _scarcest(found, scale, edges, rows, labelled):
            bound = {"low" if scarcest.side == "high" else "high": scarcest.cutoff}
            where = Condition(run.column("score") or "score", None, **bound)
            candidates.append(
                replace(scarcest, by="current" if column == SCORE else "baseline", where=(where,))
            )
    return min(candidates, key=lambda one: one.ratio.value, default=found)


def _scarcest(
    blank: Selection, scale: ScoreScale, edges: Floats, rows: Floats, labelled: Floats
) -> Selection | None:
    """Cut the score where the labelled share differs most, and describe the side that has fewer."""
    all_rows, all_labelled = float(rows.sum()), float(labelled.sum())
    under, labelled_under = rows.cumsum()[:-1], labelled.cumsum()[:-1]
    if not 0 < all_labelled < all_rows or not ((under > 0) & (under < all_rows)).any():
        return None
    excess = (labelled_under - under * all_labelled / all_rows) / np.sqrt(
        np.maximum(under * (all_rows - under), 1)
    )
    cut = int(np.abs(excess).argmax())
    sides = [(under[cut], labelled_under[cut]), (all_rows - under[cut], all_labelled - labelled_under[cut])]
    is_upper = bool(excess[cut] > 0)
    (scarce, held), (others, others_held) = sides[::-1] if is_upper else sides
    if not (scarce and others_held):
        return None
    # Half a row keeps the interval open where no row has a label.
    value = (held + 0.5) / (scarce + 0.5) / (others_held / others)
    spread = 1 / (held + 0.5) - 1 / (scarce + 1) + 1 / others_held - 1 / others
    ratio = uncertainty.ratio(float(value), Variance(float(value**2 * spread), clusters=int(all_rows)))
    firsts = np.unique((rows.cumsum() / all_rows).searchsorted(np.arange(10) / 10 + 0.005))
    bounds = np.array([scale.lowest, *edges, scale.highest])[[*firsts, -1]]
    bands = [
        LabelledBand(*scale.saved_range(bounds[at], bounds[at + 1]), int(count), int(known))
        for at, (count, known) in enumerate(np.add.reduceat([rows, labelled], firsts, axis=1).T)
    ]
    return replace(
        blank,
        side="high" if is_upper != scale.negated else "low",
        cutoff=float(f"{scale.saved(edges[cut]):.7g}"),
        rows=int(scarce),
        labelled=int(held),
        other_rows=int(others),
        other_labelled=int(others_held),
        ratio=ratio,
        bands=tuple(bands[::-1] if scale.negated else bands),
    )
