"""Marks that a wrong last activation leaves on the scores."""

import math
from functools import partial
from typing import Literal

import numpy as np

from diagnose.datatypes.table import LABEL, ROW, SCORE, VALIDATION, WEIGHT, Table
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import Activation, BatchSoftmax, Squashing, UndoneBand
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.file_order import rows_from
from diagnose.stats.arrays import Floats, Reals, run_starts
from diagnose.stats.ids import encode
from diagnose.stats.shapes import decile_edges

Squasher = Literal["sigmoid", "softmax"]
# The logit of a squashed score runs from this value up to 1.
LOWEST_LOGIT: dict[Squasher, float] = {"sigmoid": 0.0, "softmax": -1.0}
ROUNDING = 0.0005  # of a score in half precision, or with three decimals
AT_THE_EDGE = 0.02  # an undone probability this near 0 or 1 shows that the range's end is a wall
RARE = 0.35  # at a lower rate, no sound model keeps every score over 0.5
FEWEST_ROWS = 50
CLEAR = 4.0  # standard errors
LONGEST_LIST = 48  # longer stretches are rarely the candidates of one query
SHOWN_BATCHES = 40


def measure_activation(context: Context) -> Activation | Missing:
    scale = context.scale
    low, high = scale.saved_range(scale.lowest, scale.highest)
    # A batch size in the config tells a batch from a list, even under a loss that only orders.
    if low < 0 or high > 1 or (scale.kind != "probability" and not context.config.eval_batch_size):
        return Missing(Reason.RAW_SCORES)
    if low == high or context.row_counts.scored < FEWEST_ROWS:
        return Activation(low == 1, (), ())
    fitting = (by for by in LOWEST_LOGIT if scale.kind == "probability" and _fits(by, low, high))
    squashed = next(filter(None, (_squashing(context, by, low, high) for by in fitting)), None)
    batches = _down_the_batch(context)
    return Activation(False, (squashed,) if squashed else (), (batches,) if batches else ())


def _range(by: Squasher) -> tuple[float, float]:
    return 1 / (1 + math.exp(-LOWEST_LOGIT[by])), 1 / (1 + math.exp(-1))


def _fits(by: Squasher, low: float, high: float) -> bool:
    floor, ceiling = _range(by)
    return low >= floor - ROUNDING * (by == "softmax") and high <= ceiling + ROUNDING


def _undo(scores: Floats, by: Squasher) -> Floats:
    logits = np.log(scores / (1 - scores))
    return np.asarray(((logits - LOWEST_LOGIT[by]) / (1 - LOWEST_LOGIT[by])).clip(0, 1))


def _band_sums(table: Table, by: Squasher, edges: Reals, negated: bool, labelled: bool) -> Floats:
    """Sum each band's weight, outcome, both predictions, and the gain in squared error with its square."""
    rows = table.usable(labelled)
    ranked, weights = table[SCORE][rows], table[WEIGHT][rows] if WEIGHT in table else np.ones(rows.sum())
    saved, outcome = np.abs(ranked).astype(np.float64), (table[LABEL][rows] == 1) != negated
    undone = _undo(saved, by)
    gain = (saved - outcome) ** 2 - (undone - outcome) ** 2
    bands, terms = edges.searchsorted(ranked), (1, outcome, saved, undone, gain, weights * gain**2)
    return np.array([np.bincount(bands, weights * term, len(edges) + 1) for term in terms], np.float64)


def _squashing(context: Context, by: Squasher, low: float, high: float) -> Squashing | None:
    """A weak model's scores fit the range too, so undoing the activation has to mend them."""
    edges, labelled = decile_edges(context.order), context.auc is not None
    sums = context.scan(
        partial(_band_sums, by=by, edges=edges, negated=context.scale.negated, labelled=labelled)
    )
    rate, saved, undone, gain, squares = (sums[1:].sum(axis=1) / sums[0].sum()).tolist()
    noise = math.sqrt(max(squares / sums[0].sum() - gain**2 / context.row_counts.effective_rows, 0))
    lowest, highest = _undo(np.array([low, high]), by)
    walls = int(lowest < AT_THE_EDGE) + int(highest > 1 - AT_THE_EDGE)
    if not context.auc:
        holds = walls >= (1 if by == "sigmoid" else 2) and highest - lowest > 5 * AT_THE_EDGE
    else:
        mends_the_rate = abs(undone - rate) < min(abs(saved - rate) / 3, max(min(rate, 1 - rate) / 2, 0.001))
        # Class weights leave the undone mean off too, but sound weighted scores straddle 0.5.
        ranks = (auc := context.auc.estimate()) is not None and (auc.low or auc.value) > 0.5
        is_weighted = by == "sigmoid" and ranks and undone > rate / 3 and (lowest < undone / 2 or rate < RARE)
        holds = gain > CLEAR * noise and (mends_the_rate or is_weighted or walls == 2)
    if not holds:
        return None
    held = sums[:, sums[0] > 0]
    observed, *predicted = held[1:4] / held[0]
    eces: list[float | Missing] = [
        float(np.average(np.abs(means - observed), weights=held[0]))
        if labelled
        else Missing(Reason.NO_LABELS)
        for means in predicted
    ]
    bands = [UndoneBand(*map(float, band)) for band in zip(*predicted, observed, strict=True) if labelled]
    return Squashing(by, *_range(by), saved, undone, eces[0], eces[1], tuple(bands))


def _total_score(table: Table) -> float:
    return abs(float(np.nansum(table[SCORE], dtype=np.float64)))


def _down_the_batch(context: Context) -> BatchSoftmax | None:
    counts, config = context.row_counts, context.config
    total = context.scan(_total_score)
    if total > 0.6 * counts.read:
        return None
    if ROW in context.fields(VALIDATION):
        head = rows_from(context, 0)
        if size := _size_in_order(np.abs(head[SCORE]).astype(np.float64)):
            return _unless_lists(context, head, size)
    # One batch may hold the whole file, and sorting the rows afterwards leaves only the total as a mark.
    for stated in filter(None, (counts.read, config.eval_batch_size)):
        batches = math.ceil(counts.read / stated)
        if abs(total - batches) < 0.002 and (
            counts.positives > 5 if batches == 1 else not _in_lists(context, batches)
        ):
            return BatchSoftmax(stated, True, (), TOO_FEW if batches > 1 else 0.0)
    return None


def _in_lists(context: Context, lists: int) -> bool:
    groups = (context.count_distinct([group])[1] for group in context.fields_of("group"))
    return context.row_counts.positives == lists or lists in groups


def _size_in_order(scores: Floats) -> int | None:
    """Find the batch size at which the sums lie far nearer to 1 than those of unrelated scores would."""
    near_one = np.flatnonzero(np.abs(scores[: len(scores) // 3].cumsum() - 1) < 0.01) + 1
    best, found = 1.0, None
    for size in map(int, near_one[near_one > 1][:200]):
        misses = np.abs(_batches(scores, size).sum(axis=1) - 1)
        allowed = min(0.01, scores.std() * math.sqrt(size) / (10 if len(misses) > 10 else 100))
        if allowed and (miss := float(np.quantile(misses[:SHOWN_BATCHES], 0.8)) / allowed) < best:
            best, found = miss, size
    return found


def _batches(values: Floats, size: int) -> Floats:
    return values[: len(values) // size * size].reshape(-1, size)


def _unless_lists(context: Context, head: Table, size: int) -> BatchSoftmax | None:
    """A softmax over each query's candidates is sound. Groups or labels show where the lists are."""
    config, scores, labels = context.config, _batches(head[SCORE], size), _batches(head[LABEL], size)
    for group in context.fields_of("group"):
        starts = np.flatnonzero(run_starts(encode(head[group]).values))
        if len(starts) > 1 and np.mean(starts % size == 0) > 0.9:
            return None
    positives = (labels == 1).sum(axis=1)
    if np.mean(positives == 1) > 0.9 or (
        context.scale.kind != "probability" and size != config.eval_batch_size
    ):
        return None
    is_usual = (
        size in (config.eval_batch_size, config.batch_size) or size > LONGEST_LIST or size.bit_count() == 1
    )
    sums = np.abs(scores[:SHOWN_BATCHES].sum(axis=1, dtype=np.float64))
    within, pooled = _auc_within(labels, scores), _auc_within(labels.reshape(1, -1), scores.reshape(1, -1))
    gain = TOO_FEW if within is None or pooled is None else within - pooled
    return BatchSoftmax(size, is_usual, tuple(sums.tolist()), gain)


def _auc_within(labels: Floats, scores: Floats) -> float | None:
    """Give the share of pairs in the right order, among those in one row of the arrays."""
    rising = np.take_along_axis(labels, scores.argsort(axis=1, kind="stable"), axis=1)
    negatives = (rising == 0).cumsum(axis=1)
    pairs = int(((rising == 1) * negatives[:, -1:]).sum())
    return float(negatives[rising == 1].sum() / pairs) if pairs else None
