"""The segments that the other columns offer, and the means to measure a few of them on all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnose.datatypes.table import LABEL, VALIDATION, Field, Table
from diagnose.engine.base import Engine
from diagnose.engine.views import Values
from diagnose.facts.base import Condition
from diagnose.facts.segments import SegmentSource
from diagnose.measure.bins import BinCodes, Bins
from diagnose.measure.context import Context
from diagnose.measure.segments import BLANK_NAME, FEWEST_OF_A_CLASS
from diagnose.stats.arrays import Floats
from diagnose.stats.ids import BLANK
from diagnose.stats.screening import sums_in

BANDS = 32
# The search keeps a margin under the rules' 2%, since a sample's shares are not exact.
SMALLEST_SHARE, WIDEST_BAND, LARGEST_SHARE = 0.015, 0.55, 0.98
# At most this share of runs has an interval that misses its truth, among the segments that the user named
# and among those that were searched. Half of the misses lie on each side.
NAMED_ALPHA, SEARCH_ALPHA = 0.04, 0.02


@dataclass(frozen=True)
class Part:
    """The rows whose code in a column lies from `first` to `last`."""

    cut: Bins | Values
    first: int
    last: int
    where: Condition

    @property
    def source(self) -> SegmentSource:
        role = (self.cut.column if isinstance(self.cut, Values) else self.cut.field).role
        return "slice" if role == "slice" else "bid" if role == "bid" else "search"

    @property
    def name(self) -> str:
        """It is written in symbols, which read the same in every language."""
        column, low, high = self.where.column, self.where.low, self.where.high
        if self.where.value is not None:
            return f"{column} = {self.where.value or BLANK_NAME}"
        if low is None or high is None:
            return f"{column} ≤ {high:.7g}" if low is None else f"{column} ≥ {low:.7g}"
        return f"{low:.7g} ≤ {column} ≤ {high:.7g}"


def slice_parts(values: Values) -> list[Part]:
    name = values.column.name
    return [Part(values, at, at, Condition(name, value or "")) for at, value in enumerate(values.values)]


def part_of(context: Context, bins: Bins, first: int, last: int) -> Part | None:
    """Give None where naming the rows would show a rare value."""
    where = bins.condition(first, last)
    name = bins.field.name or context.run.column(bins.field.role) or bins.field.role
    return Part(bins, first, last, replace(where, column=name)) if where else None


@dataclass(frozen=True)
class Candidates:
    """One column's segments in the sample: each value, and for numbers, runs of neighbouring bands."""

    parts: Sequence[Part]
    codes: BinCodes  # of the sample's rows
    members: Floats  # as `stats.screening` takes them


def searched_fields(context: Context, *roles: str) -> list[Field]:
    """A slice with too many values to list is also cut into bands."""
    sliced = {values.column.name for values in context.slices}
    crowded = [v.column for v in context.slices if context.slice_values_left_out and len(v.values) > BANDS]
    others = [
        key for key in context.fields_of(*roles) if context.run.column(key.role) not in sliced or key.name
    ]
    return [*crowded, *others]


def candidates_in(context: Context, field: Field, rows: NDArray[np.bool_]) -> Candidates | None:
    """List a column's segments that are large enough among these rows of the sample."""
    sample = context.sample()
    bins, codes = context.shared(("bands", field), partial(_banded, context, field))
    if field.role == "slice" and not bins.is_numeric:
        return None
    codes, spans = codes[rows], np.array(list(_spans(bins)))
    members = ((spans[:, :1] <= np.arange(bins.count)) & (np.arange(bins.count) <= spans[:, 1:])).astype(
        float
    )
    stands_for, positives = sample.stands_for[rows], sample.table[LABEL][rows].astype(float)
    shares = sums_in(members, codes, stands_for) / stands_for.sum()
    rarer = np.minimum(sums_in(members, codes, positives), sums_in(members, codes, 1 - positives))
    widest = np.where(spans[:, 0] == spans[:, 1], LARGEST_SHARE, WIDEST_BAND)
    large = np.flatnonzero((shares >= SMALLEST_SHARE) & (shares <= widest) & (rarer >= FEWEST_OF_A_CLASS))
    parts = {at: part for at in large if (part := part_of(context, bins, *spans[at].tolist()))}
    return Candidates(list(parts.values()), codes, members[list(parts)]) if parts else None


def _banded(context: Context, field: Field) -> tuple[Bins, BinCodes]:
    bins = Bins.of(context.sample(), field, BANDS)
    return bins, bins.codes(context.sample().table)


def _spans(bins: Bins) -> Iterator[tuple[int, int]]:
    """Runs of each width overlap by half, and every cut gives its two tails."""
    yield from ((code, code) for code in range(bins.count))
    bands = bins.other if bins.is_numeric else 0
    runs = {(first, first + width - 1) for width in (2, 4, 8, 16) for first in range(0, bands, width // 2)}
    runs |= {span for cut in range(1, bands) for span in ((0, cut - 1), (cut, bands - 1))}
    yield from sorted((first, last) for first, last in runs if first < last < bands)


def best_of(found: Sequence[tuple[Candidates, Floats]], count: int) -> list[Part]:
    """Take the segments with the highest merit, and from one column only those that share no rows."""
    ranked = sorted(
        (
            (merits[at], column.parts[at])
            for column, merits in found
            for at in np.flatnonzero(merits > 0).tolist()
        ),
        key=lambda entry: -entry[0],
    )
    chosen: list[Part] = []
    for _, part in ranked:
        if not any(
            part.cut is one.cut and part.first <= one.last and one.first <= part.last for one in chosen
        ):
            chosen.append(part)
        if len(chosen) == count:
            break
    return chosen


@dataclass(frozen=True)
class Marked:
    """The rows that a mark holds are the one segment."""

    mark: Field
    count = 1

    def codes(self, table: Table) -> NDArray[Any]:
        return np.where(table[self.mark], np.int8(0), np.int8(BLANK))


def marks_of(table: Table, parts: Sequence[Part]) -> list[NDArray[np.bool_]]:
    codes = {cut: cut.codes(table) for cut in {part.cut for part in parts}}
    return [(codes[part.cut] >= part.first) & (codes[part.cut] <= part.last) for part in parts]


def _with_marks(table: Table, parts: Sequence[Part], splitters: Sequence[Marked]) -> Table:
    return table.with_columns(
        {s.mark: rows for s, rows in zip(splitters, marks_of(table, parts), strict=True)}
    )


def engine_for(context: Context, parts: Sequence[Part]) -> tuple[Engine, list[Marked]]:
    """Give an engine over rows that say which parts hold them, since the usual one cannot see features."""
    splitters = [Marked(Field.of("in segment", str(at))) for at in range(len(parts))]
    mark = partial(_with_marks, parts=parts, splitters=splitters)
    return context.backend.engine(
        {VALIDATION: context.backend.transform(context.tables[VALIDATION], mark)}
    ), splitters
