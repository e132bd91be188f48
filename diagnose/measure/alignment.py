"""Stretches of the file whose scores do not belong to their labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.datatypes.table import LABEL, ROW, SCORE, TIME, UNLABELLED, VALIDATION, Table
from diagnose.facts.base import Condition, Missing, Reason
from diagnose.facts.defects import FileBand, Misalignment, Stretch
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.file_order import rows_from
from diagnose.measure.joins import seen_field
from diagnose.measure.segments import segment_aucs
from diagnose.stats.arrays import Bools, Floats, Reals, share
from diagnose.stats.stretches import (
    CLEAR,
    CLEAR_LIFT,
    FEWEST_OF_A_CLASS,
    band_aucs,
    evidence_of_chance,
    noise_of_neighbours,
    stretch_at_chance,
)

BANDS = 12
MOST_CELLS = 128
MOST_STRETCHES = 8
SEARCHED_OF_A_CLASS = 30_000
SHOWN_BANDS = 32
SHIFTS = (1, -1, 2, -2, 3, -3)
# An end moves to that of a part or of the file, unless the rows are e^6 times less likely there.
SNAP = 6.0
# A column sets a stretch apart if this share of its rows would have to change for the two to look alike.
SET_APART = 0.4
ALIGNED = Misalignment((), 0.0, (), TOO_FEW, ())
Span = tuple[int, int]  # the first row, from 0, and the one after the last


@dataclass(frozen=True)
class Spans:
    """Rows in none of the spans are segment 0, and each span is one more."""

    spans: tuple[Span, ...]

    @property
    def count(self) -> int:
        return len(self.spans) + 1

    def codes(self, table: Table) -> NDArray[Any]:
        codes = np.zeros(table.rows, np.int8)
        for code, (first, end) in enumerate(self.spans, 1):
            codes[(table[ROW] >= first) & (table[ROW] < end)] = code
        return codes


def measure_alignment(context: Context) -> Misalignment | Missing:
    if ROW not in context.fields(VALIDATION):
        return Missing(Reason.NO_FILE_ORDER)
    rarer, length = context.row_counts.rarer, context.run.tables["validation"].rows
    cells = min(rarer // FEWEST_OF_A_CLASS, MOST_CELLS)
    if cells < 2:
        return ALIGNED
    edges = np.unique(context.order.quantiles(np.arange(1, BANDS) / BANDS))
    kept = min(SEARCHED_OF_A_CLASS / rarer, 1)
    counts = context.scan(partial(_count_cells, edges=edges, cells=cells, length=length, kept=kept))
    stretches = list(_stretches(context, counts.copy(), edges, length))
    if not stretches:
        return ALIGNED
    stretches.sort(key=lambda stretch: stretch.first - stretch.last)
    (rest,) = segment_aucs(context, Spans(tuple((s.first - 1, s.last) for s in stretches)), [0])
    return Misalignment(
        stretches=tuple(stretches),
        share=1 - rest.rows / context.row_counts.labelled,
        where=tuple(Condition("row", low=stretch.first, high=stretch.last) for stretch in stretches),
        auc_without=or_missing(rest.estimate()),
        profile=tuple(_profile(counts, length)),
    )


def _count_cells(table: Table, edges: Reals, cells: int, length: int, kept: float) -> Floats:
    """Count rows by class, cell of the file and band of the score. A hash of the row's number thins them."""
    chosen = table.usable()
    if kept < 1:
        chosen &= table[ROW].astype(np.uint32) * np.uint32(0x9E3779B9) < np.uint32(kept * 2**32)
    rows = np.flatnonzero(chosen)
    places = table[LABEL][rows].astype(np.int64) * cells + table[ROW][rows].astype(np.int64) * cells // length
    bands = (table[SCORE][rows] > edges[:, None]).sum(
        axis=0, dtype=np.int8
    )  # faster than a search among so few
    counts = np.bincount(places * BANDS + bands, minlength=2 * cells * BANDS)
    return counts.reshape(2, cells, BANDS).astype(np.float64)


def _stretches(context: Context, counts: Floats, edges: Reals, length: int) -> Iterator[Stretch]:
    """Each stretch that is found leaves the counts, so that the next is held against sound rows."""
    found: list[tuple[Span, float]] = []
    while len(found) < MOST_STRETCHES and (best := stretch_at_chance(counts)):
        first, end, expected = best
        counts[:, first:end] = 0
        span = -(-first * length // counts.shape[1]), -(-end * length // counts.shape[1])
        touching = [other for other in found if other[0][0] <= span[1] and span[0] <= other[0][1]]
        ends = [*span, *(end for other, _ in touching for end in other)]
        found = [*(other for other in found if other not in touching), ((min(ends), max(ends)), expected)]
    if not found:
        return
    held = context.engine.in_file_order(VALIDATION)
    parts = [0, *accumulate(held.part_rows if held and held.part_rows else [length])]
    sample = context.sample().table.take(np.flatnonzero(context.sample().table[LABEL] != UNLABELLED))
    sample = sample.take(sample[ROW].argsort())
    for rough, expected in found:
        others = Spans(tuple(span for span, _ in found if span != rough))
        rows = sample.take(np.flatnonzero(others.codes(sample) == 0))
        span = _exact_span(rows, rough, edges, parts)
        (sums,) = segment_aucs(context, Spans((span,)), [1])
        if not (auc := sums.estimate()) or auc.se is None:
            continue
        # The search took rows as independent. Those of one group are not, whether or not its id was saved.
        window = rows_from(context, span[0], span[1] - span[0])
        noise = noise_of_neighbours(window[LABEL] == 1, edges.searchsorted(window[SCORE]))
        noise = max(auc.se, noise * math.sqrt(window.rows / sums.rows))
        if expected - auc.value < CLEAR * noise or expected - 0.5 < CLEAR_LIFT * noise:
            continue
        shift = _shift(window, edges, expected)
        if shift or not _is_set_apart(context, rows, Spans((span,)).codes(rows) == 1):
            part = parts.index(span[1]) if span in pairwise(parts) else 0
            yield Stretch(span[0] + 1, span[1], part, auc, shift)


def _exact_span(rows: Table, rough: Span, edges: Reals, parts: Sequence[int]) -> Span:
    """Move each end to the row where the labels most likely stop following the scores."""
    places, inside = np.append(rows[ROW], parts[-1]), Spans((rough,)).codes(rows) == 1
    running = evidence_of_chance(rows[LABEL] == 1, edges.searchsorted(rows[SCORE]), inside)
    middle = int(places.searchsorted(sum(rough) // 2))

    def best(fit: Floats, candidates: slice, is_candidate: Bools) -> int:
        at = (candidates.start or 0) + int(fit[candidates].argmax())
        borders = np.array(parts)[is_candidate]
        fits = fit[places.searchsorted(borders)]
        return int(borders[fits.argmax()] if fits.max() > fit[at] - SNAP else places[at])

    is_before = np.array(parts) <= sum(rough) // 2
    return best(-running, slice(middle + 1), is_before), best(running, slice(middle, None), ~is_before)


def _shift(rows: Table, edges: Reals, expected: float) -> int:
    """Find the offset at which the scores rank their labels again, as after a dropped row or header."""
    bands = edges.searchsorted(rows[SCORE])

    def auc(shift: int) -> float:
        labels = np.roll(rows[LABEL], -shift)
        return float(
            band_aucs(*np.array([np.bincount(bands, labels == label, BANDS) for label in (0, 1)], float))
        )

    shift, rarer = max(SHIFTS, key=auc), min(int((rows[LABEL] == label).sum()) for label in (0, 1))
    needed = max(0.7 * (expected - 0.5), 1 / np.sqrt(max(rarer, 1)))
    return shift if auc(shift) - 0.5 > needed else 0


def _is_set_apart(context: Context, rows: Table, inside: Bools) -> bool:
    """Say whether the stretch is a period, a segment, or the ids that training never saw."""
    columns = [context.bins(key).codes(rows) for key in context.fields_of("slice", "feature")]
    columns += [rows[seen_field(key)] for key in context.joins.seen_keys]
    if TIME in rows and inside.any():
        ends = np.sort(rows[TIME][inside])[[inside.sum() // 50, -1 - inside.sum() // 50]]
        columns.append((rows[TIME] >= ends[0]) & (rows[TIME] <= ends[1]))

    def distance(codes: NDArray[Any]) -> float:
        here, elsewhere = (share(np.bincount(codes, side), side.sum()) for side in (inside, ~inside))
        return float(np.abs(here - elsewhere).sum() / 2)

    return any(distance(codes) > SET_APART for codes in columns)


def _profile(counts: Floats, length: int) -> Iterator[FileBand]:
    cells = counts.shape[1]
    shown = int(np.clip(counts.sum(axis=(1, 2)).min() // (5 * FEWEST_OF_A_CLASS), min(cells, 4), SHOWN_BANDS))
    for first, end in pairwise(cells * at // shown for at in range(shown + 1)):
        classes = counts[:, first:end].sum(axis=1)
        if classes.sum(axis=1).all():
            yield FileBand(first * length // cells + 1, end * length // cells, float(band_aucs(*classes)))
