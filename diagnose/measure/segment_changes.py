"""Which segments won and lost against the baseline.

Every `--slice` value is measured. Other columns are screened on a sample, and the likeliest segments are
then measured on all rows, with intervals that allow for every segment that was screened.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Literal

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE, UNLABELLED
from diagnose.engine.views import Values, View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import Comparison, SegmentChange, SegmentChanges, SliceChange
from diagnose.measure.bins import Bins
from diagnose.measure.change import change
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.search import (
    NAMED_ALPHA,
    SEARCH_ALPHA,
    SMALLEST_SHARE,
    Part,
    best_of,
    candidates_in,
    engine_for,
    searched_fields,
    slice_parts,
)
from diagnose.measure.segments import FEWEST_OF_A_CLASS, value_name
from diagnose.stats.arrays import Floats, share
from diagnose.stats.auc import PairedAucSums, paired_auc_sums
from diagnose.stats.gauc import PairedMeans, paired_gauc_sums
from diagnose.stats.ids import encode
from diagnose.stats.rows import Rows
from diagnose.stats.screening import AucScreen, GaucScreen
from diagnose.stats.uncertainty import Variance

LOSERS, WINNERS = 3, 2  # measured in full, by each metric
FEWEST_GROUPS = 30  # with fewer, a mean of groups' AUCs is too far from normal for a test among many
FEWEST_TO_SCATTER, SCATTER_LEVEL = 20, 0.9
HEAVY_TAIL = 1.15  # between really retrained models, the furthest segments stray more than a normal law says
MOST_SCATTER = 2.0  # a real loss shows in related columns too, and must not hide itself
Metric = Literal["AUC", "GAUC"]


@dataclass(frozen=True)
class PartSums:
    auc: PairedAucSums
    positives: int
    gauc: PairedMeans | None

    def figures(self) -> list[tuple[Metric, float, float, Variance]]:
        """List the baseline's and the run's figure, and their difference's variance, where rows suffice."""
        auc, gauc, rarer = self.auc, self.gauc, min(self.positives, self.auc.rows - self.positives)
        found: list[tuple[Metric, float, float, Variance]] = []
        if auc.baseline is not None and auc.current is not None and rarer >= FEWEST_OF_A_CLASS:
            found.append(("AUC", auc.baseline, auc.current, auc.change))
        if gauc and gauc.current.groups >= FEWEST_GROUPS:
            found.append(("GAUC", gauc.baseline.value, gauc.current.value, gauc.change.variance()))
        return [figure for figure in found if figure[3].se is not None]


def _part_sums(current: Rows, baseline: Rows, weighting: str) -> PartSums:
    gauc = paired_gauc_sums(current, baseline, weighting) if current.groups else None
    return PartSums(paired_auc_sums(current, baseline), int(np.count_nonzero(current.labels)), gauc)


def measure_segment_changes(
    context: Context, views: tuple[View, View], whole: Comparison
) -> tuple[tuple[SliceChange, ...], SegmentChanges | Missing]:
    sums_of, rows = partial(_part_sums, weighting=context.weighting), context.row_counts.labelled
    by_column = context.engine.parallel_map(
        lambda values: context.engine.sum_by(sums_of, values, *views, codes=range(len(values.values))),
        context.slices,
    )
    sliced = [
        entry
        for values, sums in zip(context.slices, by_column, strict=True)
        for entry in zip(slice_parts(values), sums, strict=True)
    ]
    slices = [
        SliceChange(
            part.where.column,
            value_name(part.where.value or None),
            auc.rows / rows,
            change(auc.baseline, auc.current, auc.change),
        )
        for part, sums in sliced
        if (auc := sums.auc).current is not None and auc.baseline is not None
    ]
    large = [(part, sums) for part, sums in sliced if sums.auc.rows >= SMALLEST_SHARE * rows]
    changes = _changes(context, large, NAMED_ALPHA / max(len(large), 1), {})
    parts, screened = _screen(context, views, whole)
    if parts:
        engine, splitters = engine_for(context, list(parts))
        found = engine.parallel_map(lambda splitter: engine.sum_by(sums_of, splitter, *views)[0], splitters)
        changes += _changes(context, list(zip(parts, found, strict=True)), SEARCH_ALPHA / screened, parts)
    changes.sort(key=lambda one: (one.change.clearness or 0) * np.sign(one.change.value))
    segments: SegmentChanges | Missing = SegmentChanges(tuple(changes), len(large) + screened)
    if not (changes or screened):
        segments = TOO_FEW if context.slices else Missing(Reason.NO_SLICES)
    return tuple(sorted(slices, key=lambda one: one.auc.change.value)), segments


def _changes(
    context: Context, measured: Sequence[tuple[Part, PartSums]], alpha: float, scatter: Mapping[Part, float]
) -> list[SegmentChange]:
    rows, metrics = context.row_counts.labelled, 2 if context.view.group else 1
    return [
        SegmentChange(
            name=part.name,
            where=part.where,
            source=part.source,
            share=sums.auc.rows / rows,
            metric=metric,
            baseline=moved.baseline,
            current=moved.current,
            change=moved.change,
        )
        for part, sums in measured
        for metric, baseline, current, variance in sums.figures()
        for moved in [change(baseline, current, variance.scaled(scatter.get(part, 1)), alpha / metrics)]
    ]


def _screen(context: Context, views: tuple[View, View], whole: Comparison) -> tuple[dict[Part, float], int]:
    """Choose the segments that moved most beyond the whole, each with its `_scatter`, and count all tried."""
    if not (fields := searched_fields(context, "feature", "position", "bid")):
        return {}, 0
    sample, old = context.sample(), views[1].score
    table = sample.table
    rows = (table[LABEL] != UNLABELLED) & ~np.isnan(table[old])
    columns = [found for field in fields if (found := candidates_in(context, field, rows))]
    if not columns:
        return {}, 0
    labels, scores = table[LABEL][rows] == 1, (table[SCORE][rows], table[old][rows])
    screens: list[tuple[AucScreen | GaucScreen, float]] = [
        (AucScreen.of(labels, sample.weights[rows], *scores), whole.auc.change.value)
    ]
    if views[0].group and whole.gauc:
        groups = encode(table[views[0].group]).values[rows]
        screens.append((GaucScreen.of(labels, groups, *scores), whole.gauc.change.value))
    parts: dict[Part, float] = {}
    for screen, overall in screens:
        rough = [(column, *screen.changes(column.members, column.codes)) for column in columns]
        chosen = best_of([(c, share(min(overall, 0) - moved, error)) for c, moved, error in rough], LOSERS)
        chosen += best_of([(c, share(moved - max(overall, 0), error)) for c, moved, error in rough], WINNERS)
        strays = {
            c.parts[0].cut: share(moved - overall, error)[c.members.sum(axis=1) == 1]
            for c, moved, error in rough
        }
        parts |= {part: max(parts.get(part, 1), _scatter(strays, part)) for part in chosen}
    return parts, sum(len(column.parts) for column in columns)


def _scatter(strays: Mapping[Bins | Values, Floats], part: Part) -> float:
    """Give how many times more the other columns' segments stray from the whole than their rows explain.

    Another seed alone moves every segment a little, and a loss must stand out from that.
    """
    others = np.concatenate([np.zeros(0), *(z for cut, z in strays.items() if cut is not part.cut)])
    if len(others) < FEWEST_TO_SCATTER:
        return 1.0
    by_chance = NormalDist().inv_cdf((1 + SCATTER_LEVEL) / 2)
    return min(HEAVY_TAIL * float(np.quantile(np.abs(others), SCATTER_LEVEL)) / by_chance, MOST_SCATTER)
