"""A table's sampled rows as the feature checks need them: in bins, with the score as log-odds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diagnose.datatypes.table import CLOCK, LABEL, NO_TIME, SCORE, TIME, UNLABELLED, Field, Table
from diagnose.facts.base import Missing, Reason
from diagnose.facts.features import BinFigures
from diagnose.measure.bins import Bins
from diagnose.measure.context import ScoreScale
from diagnose.stats.additive import Additive, logistic_fit
from diagnose.stats.arrays import Bools, Floats, Ints, share

FEWEST_ROWS, FEWEST_OF_A_CLASS = 200, 30
HOUR = 3_600_000_000
_MOST_HOURS = 14 * 24
_SUREST = 1e-7
_TAIL = 0.002


@dataclass(frozen=True, eq=False)
class BinnedRows:
    table: Table
    weights: Floats
    bins: Mapping[Field, Bins]
    codes: Mapping[Field, Ints]
    scale: ScoreScale | None  # None where the rows have no scores

    @classmethod
    def of(
        cls, table: Table, weights: Floats, bins: Mapping[Field, Bins], scale: ScoreScale | None
    ) -> "BinnedRows":
        codes = {field: cuts.codes(table) for field, cuts in bins.items() if field in table}
        return cls(table, weights / weights.mean(), bins, codes, scale if SCORE in table else None)

    def where(self, kept: Bools) -> "BinnedRows":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        codes = {field: column[rows] for field, column in self.codes.items()}
        return BinnedRows(self.table.take(rows), self.weights[rows], self.bins, codes, self.scale)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_labelled(self) -> Bools:
        return np.asarray(self.table[LABEL] != UNLABELLED)

    @cached_property
    def labels(self) -> Floats:
        return np.asarray(self.table[LABEL] == 1, np.float64)

    @cached_property
    def by_class(self) -> tuple[Floats, Floats]:
        """Give each row's weight as a positive, and as a negative."""
        return self.weights * self.labels, self.weights * (self.table[LABEL] == 0)

    def has_labels(self, among: Bools | slice = slice(None)) -> bool:
        return min(int(np.count_nonzero(weights[among])) for weights in self.by_class) >= FEWEST_OF_A_CLASS

    @cached_property
    def logits(self) -> Floats:
        """Give the scores as log-odds. Raw scores get a spread of 1, as at an AUC of about 0.75."""
        assert self.scale is not None
        scores, link = np.clip(self.table[SCORE].astype(np.float64), -1e30, 1e30), self.scale.link
        if link and not link.logits:
            chances = np.clip(link(scores), _SUREST, 1 - _SUREST)
            scores = np.log(chances / (1 - chances))
        scores = np.clip(scores, *np.quantile(scores, [_TAIL, 1 - _TAIL]))
        return np.asarray(scores if link else (scores - scores.mean()) / (scores.std() or 1) - 1.5)

    def calibrated(self, among: Bools | None = None) -> Floats:
        """Give every row's log-odds, on the scale that the labels of these rows show, if they have any."""
        kept = self.is_labelled if among is None else self.is_labelled & among
        logits = self.logits[kept]
        if not self.has_labels(kept) or logits.std() < 1e-9:
            return self.logits
        fitted = logistic_fit([logits], self.labels[kept], self.weights[kept])
        slope = np.cov(logits, fitted, bias=True)[0, 1] / logits.var()
        return np.asarray(fitted.mean() + slope * (self.logits - logits.mean()))

    def counts(self, field: Field, among: Bools | slice = slice(None)) -> Floats:
        return np.bincount(self.codes[field][among], minlength=self.bins[field].count).astype(np.float64)

    def sums(self, field: Field, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes[field], values, self.bins[field].count), np.float64)

    def fit(self, fields: Sequence[Field], target: Floats | None, among: Bools | None = None) -> "Model":
        """Fit an additive model of `target`, or of the labels."""
        kept = (
            np.flatnonzero((self.is_labelled if target is None else True) & among)
            if among is not None
            else np.flatnonzero(self.is_labelled)
            if target is None
            else np.arange(len(self))
        )
        values, weights = (self.labels if target is None else target)[kept], self.weights[kept]
        codes = {field: self.codes[field][kept].astype(np.intp) for field in fields}
        centred = weights * (values - np.average(values, weights=weights))

        def alone(field: Field) -> float:
            return float(
                share(np.bincount(codes[field], centred) ** 2, np.bincount(codes[field], weights)).sum()
            )

        order = sorted(fields, key=alone, reverse=True)
        fit = Additive.of_labels if target is None else Additive.of_values
        return Model(order, fit([codes[field] for field in order], values, weights))

    @cached_property
    def hours(self) -> Ints | None:
        """Give each row's time on the file's own clock: by the hour over a short span, else by the day."""
        if TIME not in self.table or not (timed := self.table[TIME] != NO_TIME).any():
            return None
        hours = self.table[CLOCK if CLOCK in self.table else TIME] // HOUR
        hours = np.where(timed, hours, hours[timed].min())
        hours = hours if np.ptp(hours) <= _MOST_HOURS else hours // 24 * 24
        return np.asarray(hours) if np.ptp(hours) else None

    def periods(self, most: int) -> tuple[Ints, Ints]:
        """Cut time into stretches with about as many rows each. Give their starts, and each row's."""
        if self.hours is None:
            return np.zeros(0, np.int64), np.zeros(len(self), np.intp)
        starts = np.unique(self.hours)
        if len(starts) > most:
            starts = np.unique(np.sort(self.hours)[np.arange(most) * len(self) // most])
        return starts, starts.searchsorted(self.hours, "right") - 1

    def by_period(self, field: Field, periods: Ints) -> Floats:
        """Count the rows of each period in each bin."""
        bins, count = self.bins[field].count, int(periods.max()) + 1
        cells = np.bincount(periods * bins + self.codes[field], minlength=count * bins)
        return cells.reshape(count, bins).astype(np.float64)

    def time_text(self, hour: int) -> str:
        assert self.hours is not None
        time = np.datetime64(int(hour), "h")
        return f"{str(time).replace('T', ' ')}:00" if (self.hours % 24).any() else str(time)[:-3]


@dataclass(frozen=True)
class Model:
    fields: Sequence[Field]
    additive: Additive

    def effect(self, field: Field) -> Floats:
        return self.additive.effects[self.fields.index(field)]

    def predict(self, rows: BinnedRows) -> Floats:
        return self.additive.predict([rows.codes[field] for field in self.fields]) + np.zeros(len(rows))


def bin_figures(bins: Bins, expected: Floats, found: Floats, shown: Bools) -> tuple[BinFigures, ...]:
    return tuple(
        BinFigures(
            bins.condition(code) or Missing(Reason.TOO_FEW_ROWS), *map(float, (expected[code], found[code]))
        )
        for code in np.flatnonzero(shown).tolist()
    )


def psi(expected: Floats, found: Floats) -> float:
    """Half a row in each bin keeps it finite."""
    before, now = ((counts + 0.5) / (counts + 0.5).sum() for counts in (expected, found))
    return float(((now - before) * np.log(now / before))[expected + found > 0].sum())
