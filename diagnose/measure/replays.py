"""What each known mistake in logging AUC would give on the saved scores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import LABEL, SCORE, VALIDATION, WEIGHT, Field, Table
from diagnose.engine.views import View
from diagnose.facts.groups import Grouping
from diagnose.facts.training import Mistake
from diagnose.measure.context import Context
from diagnose.stats.arrays import Floats, Ints
from diagnose.stats.calibration import Binning, Link, bin_sums
from diagnose.stats.gauc import over_groups
from diagnose.stats.histogram import auc_of_cells
from diagnose.stats.ids import Groups, encode
from diagnose.stats.rows import Rows
from diagnose.stats.within import GroupBlock

# Single precision and a different summing order move an AUC about this much.
SAME_AUC = 2e-5
KERAS_THRESHOLDS = np.arange(1, 199) / 199
USUAL_BATCHES = (32, 64, 128, 256, 512, 1024, 2048, 4096, 8192)
SMALLEST_QUERY = 3  # that XGBoost counts
MOST_PAIRS = 10**8


def replayed(
    context: Context, groupings: Sequence[Grouping], rounding: float
) -> Iterator[tuple[Mistake, float]]:
    histogram, link = context.order.histogram, context.scale.link or Link(logits=True)

    def cut_at(edges: Floats, cut_link: Link = link) -> float:
        bins = context.engine.sum(
            partial(bin_sums, link=cut_link, binning=Binning(edges, True)), context.view
        )
        return auc_of_cells(bins.positives, bins.negatives)

    yield "thresholds", cut_at(KERAS_THRESHOLDS)
    yield "hard-labels", cut_at(np.array([0.5]))
    if link.logits:  # cut as if they were probabilities
        yield "thresholds", cut_at(KERAS_THRESHOLDS, Link())
        yield "hard-labels", cut_at(np.array([0.5]), Link())
    for grouping in groupings:
        for gauc in (grouping.gauc, grouping.impressions, grouping.clicks, grouping.uniform):
            if isinstance(gauc, Estimate):
                yield "per-group", gauc.value
    yield "flipped", 1 - histogram.auc
    tied = float(histogram.tied_shares().sum())
    if SAME_AUC < tied < 1:
        lost = histogram.auc - tied / 2
        for figure in (lost, lost + tied, lost / (1 - tied)):
            yield "ties-ignored", figure
    if WEIGHT in context.fields(VALIDATION):
        yield "unweighted", _auc_after(context, _unweighted)
    if context.scale.link:
        yield "max-probability", _auc_after(context, partial(_larger_probability, link=link))
    table = context.engine.in_file_order(VALIDATION)
    if table is None:
        return
    for field in context.fields_of("group"):
        yield from _all_pairs(table, field)
    rows = np.arange(table.rows)
    if len(table.part_rows) > 1:
        yield from _batch_means(table, np.cumsum(table.part_rows).searchsorted(rows, "right"))
    stated = [size for size in (context.config.eval_batch_size, context.config.batch_size) if size]
    # Trying many sizes against a rounded claim would find one by chance.
    for size in dict.fromkeys([*stated, *(USUAL_BATCHES if rounding < SAME_AUC else ())]):
        if size < len(rows):
            yield from _batch_means(table, rows // size)


def _unweighted(table: Table) -> Table:
    return table.without([WEIGHT])


def _larger_probability(table: Table, link: Link) -> Table:
    """`softmax(...).max(axis=1)` gives the confidence in the predicted class, whichever that is."""
    return table.with_columns({SCORE: np.abs(table[SCORE] if link.logits else link(table[SCORE]) - 0.5)})


def _auc_after(context: Context, change: Callable[[Table], Table]) -> float:
    changed = context.backend.transform(context.tables[VALIDATION], change)
    return context.backend.engine({VALIDATION: changed}).order(View()).histogram.auc


def _all_pairs(table: Table, group: Field) -> Iterator[tuple[Mistake, float]]:
    """XGBoost sorts each query by label, and counts every pair in order, even those with equal labels."""
    keep = table.usable()
    codes, scores = Groups.of(encode(table[group])).codes[keep], table[SCORE][keep]
    sizes = np.bincount(codes)
    pairs, counted = sizes * (sizes - 1) / 2, sizes >= SMALLEST_QUERY
    if not counted.any() or pairs.sum() > MOST_PAIRS:
        return
    order = np.lexsort((-table[LABEL][keep], codes))
    codes, scores = codes[order], scores[order]
    wins, rows = np.zeros(len(codes)), np.arange(len(codes))
    below = sizes.cumsum()[codes] - rows - 1
    for lag in range(1, int(sizes.max())):
        rows = rows[below[rows] >= lag]
        wins[rows] += (scores[rows] > scores[rows + lag]) + (scores[rows] == scores[rows + lag]) / 2
    yield "all-pairs", float((np.bincount(codes, wins)[counted] / pairs[counted]).mean())


def _batch_sums(block: GroupBlock) -> Floats:
    weights = np.array([np.ones(len(block.sizes)), block.sizes])
    return np.array([(weights * values).sum(axis=1) for values in (block.aucs, block.mixed, 1)])


def _batch_means(table: Table, batches: Ints) -> Iterator[tuple[Mistake, float]]:
    """Batches count alike or by size; one with a single class is skipped, or counts as 0 or as 0.5."""
    keep, count = table.usable(), int(batches[-1]) + 1
    groups = Groups(batches[keep].astype(np.int32), count, count)
    rows = Rows(
        table[LABEL][keep] == 1, table[SCORE][keep], table[WEIGHT][keep] if WEIGHT in table else None, groups
    )
    for aucs, mixed, every in over_groups(rows, _batch_sums).T.tolist():
        if mixed:
            for figure in (aucs / mixed, aucs / every, (aucs + (every - mixed) / 2) / every):
                yield "batch-mean", figure
