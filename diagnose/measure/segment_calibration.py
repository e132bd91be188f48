"""Predicted over observed in slices, in bands of bids, and in the segments that a search finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from diagnose.datatypes.table import BID, LABEL, SCORE, VALIDATION, WEIGHT, Table
from diagnose.engine.views import View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.segments import SegmentRatio, SegmentRatios
from diagnose.measure.bids import bids_of
from diagnose.measure.bins import Bins
from diagnose.measure.calibration import no_probabilities, recalibration
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.search import (
    NAMED_ALPHA,
    SEARCH_ALPHA,
    SMALLEST_SHARE,
    Candidates,
    Part,
    best_of,
    candidates_in,
    engine_for,
    part_of,
    searched_fields,
    slice_parts,
)
from diagnose.measure.segments import FEWEST_OF_A_CLASS
from diagnose.stats import uncertainty
from diagnose.stats.arrays import Bools, Floats, share
from diagnose.stats.calibration import Link, Recalibration
from diagnose.stats.influence import WHOLE_CLASS
from diagnose.stats.rows import Rows
from diagnose.stats.screening import sums_in
from diagnose.stats.uncertainty import Variance

BID_BANDS, MOST_SLICES, MOST_FOUND = 10, 12, 4
NEAR = 0.1  # the search passes over misses that a sound model has, however clear they are
SURPRISE = 20  # rows of a class that the model expected in a bin that holds none


@dataclass(frozen=True)
class Totals:
    """A segment's sums. All but the first two are weighted."""

    rows: float
    positives: float
    predicted: float
    observed: float
    recalibrated: float
    spend: float  # predicted, times the bid

    @property
    def is_measurable(self) -> bool:
        expected = self.positives * self.predicted / (self.observed or math.inf)
        return (
            0 < self.positives < self.rows
            and expected > 0
            and max(self.positives, expected) >= FEWEST_OF_A_CLASS
        )

    @property
    def roughly_off(self) -> float:
        """Give the miss beyond a sound model's, in rough standard errors."""
        return (abs(math.log(self.predicted / self.observed)) - NEAR) * math.sqrt(self.positives)


def measure_segment_calibration(context: Context) -> SegmentRatios | Missing:
    link = context.scale.link
    if link is None:
        return no_probabilities(context)
    fields, named = searched_fields(context, "feature"), [p for v in context.slices for p in slice_parts(v)]
    bands = _bid_bands(context)
    if not (fields or named or bands):
        return Missing(Reason.NO_SLICES)
    if context.row_counts.rarer < FEWEST_OF_A_CLASS:
        return TOO_FEW
    curve = recalibration(context, link)
    columns = _screen(context, link, curve) if fields else []
    found, screened = best_of(columns, MOST_FOUND), sum(len(column.parts) for column, _ in columns)
    parts = [*named, *bands, *found]
    sums_of = partial(_totals, parts=parts, view=context.view, link=link, curve=curve)
    *of_parts, whole = (
        Totals(*sums) for sums in context.backend.scan(sums_of, context.tables[VALIDATION]).tolist()
    )
    totals = {
        part: sums
        for part, sums in zip(parts, of_parts, strict=True)
        if sums.is_measurable and sums.rows >= SMALLEST_SHARE * whole.rows
    }
    named, bands, found = ([part for part in kind if part in totals] for kind in (named, bands, found))
    tried = {part: NAMED_ALPHA / (len(named) + len(bands)) for part in _worst(named, totals) + bands}
    tried |= dict.fromkeys(found, SEARCH_ALPHA / max(screened, 1))
    if not (tried or screened):
        return TOO_FEW if context.slices or bands else Missing(Reason.NO_SLICES)
    variances = _variances(context, link, {part: totals[part] for part in tried})
    ratios = [
        _segment(part, totals[part], whole, variance, tried[part])
        for part, variance in zip(tried, variances, strict=True)
        if variance.se is not None
    ]
    if tried and not ratios:
        return TOO_FEW
    return SegmentRatios(
        all=tuple(sorted(ratios, key=lambda ratio: -ratio.deviations)),
        bid_bands=tuple(ratio for ratio in ratios if ratio.source == "bid"),
        tried=len(named) + len(bands) + screened,
    )


def _segment(part: Part, sums: Totals, whole: Totals, variance: Variance, alpha: float) -> SegmentRatio:
    ratio, recalibrated = sums.predicted / sums.observed, sums.recalibrated / sums.observed
    return SegmentRatio(
        name=part.name,
        where=part.where,
        source=part.source,
        share=sums.rows / whole.rows,
        ratio=uncertainty.ratio(ratio, variance, alpha),
        deviations=(abs(math.log(ratio)) - NEAR) * ratio / max(variance.se or 0, 1e-12),
        recalibrated_ratio=recalibrated,
        recalibrated_is_clear=abs(math.log(recalibrated or 1)) > variance.half_width(alpha) / ratio,
        spend_share=sums.spend / whole.spend if whole.spend else Missing(Reason.NO_BIDS),
    )


def _worst(parts: Sequence[Part], totals: dict[Part, Totals]) -> list[Part]:
    return sorted(parts, key=lambda part: -totals[part].roughly_off)[:MOST_SLICES]


def _bid_bands(context: Context) -> list[Part]:
    if BID not in context.fields(VALIDATION):
        return []
    bins = Bins.of(context.sample(), BID, BID_BANDS)
    return [part for code in range(bins.other) if (part := part_of(context, bins, code, code))]


def _screen(context: Context, link: Link, curve: Recalibration) -> list[tuple[Candidates, Floats]]:
    """Rate each segment by a miss that one curve for all rows would not mend."""
    sample = context.sample()
    rows = _counted(sample.table, context.view)
    labels, weights = sample.table[LABEL][rows].astype(float), sample.weights[rows]
    chances = curve(link(sample.table[SCORE][rows]))
    terms = (weights * chances, weights * labels, np.square(weights * (chances - labels)))
    rated = []
    for field in searched_fields(context, "feature"):
        column = candidates_in(context, field, rows)
        if column and not _follows_the_label(column, labels, chances, sample.stands_for[rows]):
            predicted, observed, squares = (sums_in(column.members, column.codes, term) for term in terms)
            miss = np.abs(np.log(np.maximum(predicted / observed, 1e-9))) - NEAR
            rated.append((column, share(miss * observed, np.sqrt(squares))))
    return rated


def _follows_the_label(column: Candidates, labels: Floats, chances: Floats, rows: Floats) -> bool:
    """A column that rules a class out, as watch time does, came after the label. No model could match it."""
    return any(
        (
            (np.bincount(column.codes, rows * held) == 0)
            & (np.bincount(column.codes, rows * due) >= SURPRISE)
        ).any()
        for held, due in ((labels, chances), (1 - labels, 1 - chances))
    )


def _counted(table: Table, view: View) -> Bools:
    usable = table.usable()
    return np.asarray(usable & ~np.isnan(table[view.scored_by]) if view.scored_by else usable)


def _totals(table: Table, parts: Sequence[Part], view: View, link: Link, curve: Recalibration) -> Floats:
    """Give a line of `Totals` for each part, and a last one for all rows."""
    rows = _counted(table, view)
    labels, chances = table[LABEL][rows].astype(float), link(table[SCORE][rows])
    weights = table[WEIGHT][rows] if WEIGHT in table else np.ones(len(labels))
    bids = np.nan_to_num(bids_of(table)[rows]) if BID in table else 0
    terms = [
        np.ones(len(labels)),
        labels,
        *(weights * v for v in (chances, labels, curve(chances), chances * bids)),
    ]
    by_code = {}
    for cut in {part.cut for part in parts}:
        codes = cut.codes(table)[rows].astype(np.intp)
        by_code[cut] = np.array([np.bincount(codes, term, cut.count) for term in terms], float)
    lines = [by_code[part.cut][:, part.first : part.last + 1].sum(axis=1) for part in parts]
    return np.array([*lines, [term.sum() for term in terms]])


def _variances(context: Context, link: Link, totals: dict[Part, Totals]) -> list[Variance]:
    if not totals:
        return []
    engine, splitters = engine_for(context, list(totals))
    return engine.parallel_map(
        lambda job: engine.sum_by(partial(_ratio_variance, link=link, totals=job[1]), job[0], context.view)[
            0
        ],
        zip(splitters, totals.values(), strict=True),
    )


def _ratio_variance(rows: Rows, link: Link, totals: Totals) -> Variance:
    """Sum the squared change that leaving out each group would make. This needs no sort."""
    weights = 1.0 if rows.weights is None else rows.weights
    predicted, observed, clusters = weights * link(rows.scores), weights * rows.labels, len(rows)
    if rows.groups:
        codes = rows.groups.codes
        predicted, observed = (np.bincount(codes, terms).astype(float) for terms in (predicted, observed))
        clusters = int(np.count_nonzero(np.bincount(codes)))
    rest = np.maximum(1 - predicted / totals.predicted, WHOLE_CLASS)
    misses = predicted - observed * totals.predicted / totals.observed
    return Variance.of(misses / totals.observed / rest, clusters)
