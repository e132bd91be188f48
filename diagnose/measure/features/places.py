"""Find the period and the segment in which marked rows gather."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from diagnose.datatypes.table import Field
from diagnose.measure.features.rows import BinnedRows
from diagnose.measure.features.symptoms import FEWEST_VALUES, is_clear_rise
from diagnose.stats.arrays import Bools, Floats, Ints, running_total, share

MOST_VALUES = 3  # of one column, in a segment
_ELSEWHERE = 0.2  # a place holds a fault if the rise outside it is under this share of the rise inside


@dataclass(frozen=True)
class Segment:
    field: Field
    codes: tuple[int, ...]

    def holds(self, rows: BinnedRows) -> Bools:
        return np.isin(rows.codes[self.field], self.codes)


def segment_columns(rows: BinnedRows) -> list[Field]:
    """List the columns whose values name segments: text, or a few numbers."""
    return [
        field for field in rows.codes if (bins := rows.bins[field]).lows == bins.highs and any(bins.shown)
    ]


def oddest_stretch(counts: Floats) -> tuple[int, int, float]:
    """Give the run of periods whose bins differ most from the other periods', and its chi-square."""
    totals = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])
    firsts, afters = np.triu_indices(len(totals), 1)
    inside, rows = totals[afters] - totals[firsts], totals[-1].sum()
    sizes = inside.sum(axis=1)
    squares = share((inside - np.outer(sizes, totals[-1] / rows)) ** 2, totals[-1] / rows).sum(axis=1)
    statistics = share(squares, sizes * (1 - sizes / rows))
    best = int(statistics.argmax())
    return int(firsts[best]), int(afters[best]), float(statistics[best])


def find_period(hours: Ints, marked: Bools, usual_rate: float | None) -> tuple[int, int] | None:
    """Give the first and last hour of the stretch that holds the marked rows, unless they are everywhere."""
    times, places = np.unique(hours, return_inverse=True)
    marks, rows = np.bincount(places, marked), np.bincount(places)
    cut, first, after = float(marked.mean()), 0, len(times)
    for _ in range(4):  # the best cut lies midway between the rates inside and outside
        totals = running_total(marks - cut * rows)
        after = int((totals - np.minimum.accumulate(totals)).argmax())
        first = int(totals[: after + 1].argmin())
        inside = float(marks[first:after].sum()), float(rows[first:after].sum())
        outside = float(marks.sum()) - inside[0], len(marked) - inside[1]
        if not is_clear_rise(*outside, *inside):
            return None
        rates = inside[0] / inside[1], outside[0] / outside[1]
        cut = sum(rates) / 2
    if usual_rate is not None and rates[1] - usual_rate > 2 * _ELSEWHERE * (rates[0] - usual_rate):
        return None
    # A few unmarked rows at either end are chance, and do not show that the fault was mended.
    first = first if rows[:first].sum() * (rates[0] - rates[1]) >= 10 else 0
    after = after if rows[after:].sum() * (rates[0] - rates[1]) >= 10 else len(times)
    return int(times[first]), int(times[after - 1])


def find_segments(
    fields: Sequence[Field], run: tuple[BinnedRows, Bools, Bools], usual: tuple[BinnedRows, Bools, Bools]
) -> Iterator[Segment]:
    """List the segments that hold the rise in marked rows, the best first.

    Each side is its rows, those of them that count, and the marked ones. A segment is compared with itself.
    """
    found = []
    for field in fields:
        (sizes, marks), (usual_sizes, usual_marks) = (
            (rows.counts(field, among), rows.counts(field, among & marked))
            for rows, among, marked in (run, usual)
        )
        overall = usual_marks.sum() / max(usual_sizes.sum(), 1)
        excess = marks - sizes * (usual_marks + overall) / (usual_sizes + 1)
        rises = share(excess, sizes)
        if not (judged := sizes >= FEWEST_VALUES).any():
            continue
        chosen = judged & (rises > rises[judged].max() / 2)
        codes, rest = np.flatnonzero(chosen).tolist(), sizes[~chosen].sum()
        if not 0 < len(codes) <= MOST_VALUES or rest < max(FEWEST_VALUES, 0.05 * sizes.sum()):
            continue
        rise = excess[chosen].sum() / sizes[chosen].sum()
        is_named = all(code < len(shown := run[0].bins[field].shown) and shown[code] for code in codes)
        if is_named and excess[~chosen].sum() / rest < _ELSEWHERE * rise and rise > 0:
            found.append((rise * excess[chosen].sum(), Segment(field, tuple(codes))))
    return (segment for _, segment in sorted(found, key=lambda pair: -pair[0]))
