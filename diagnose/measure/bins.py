"""A column cut into about 16 bins, with one more for other values and one for blanks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.table import Field, Table
from diagnose.facts.base import Condition
from diagnose.measure.row_sample import RowSample
from diagnose.stats.arrays import Floats, run_starts
from diagnose.stats.ids import BLANK, dictionary, texts_of
from diagnose.support import arrow

BINS = 16
# A value may be shown only if this many rows, and this share of all rows, hold it.
SHOWN_ROWS, SHOWN_SHARE = 100, 0.01
BinCodes = NDArray[np.uint8]
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MOSTLY = 0.9
_LARGEST = 1e150  # its square is finite


def may_show(rows: float, all_rows: float) -> bool:
    return rows >= max(SHOWN_ROWS, SHOWN_SHARE * all_rows)


def numbers_of(column: pa.ChunkedArray) -> Floats:
    """Give a column as finite numbers, with NaN for blanks and for text that is no number."""
    if not arrow.is_number(column.type):
        texts = texts_of(column)
        column = arrow.blanked(texts, ~arrow.matches(texts, _NUMBER))
    return np.asarray(arrow.to_numpy(column.cast(pa.float64(), safe=False), np.nan).clip(-_LARGEST, _LARGEST))


def blanks_in(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    return arrow.to_numpy(arrow.plain(column).is_null())


@dataclass(frozen=True)
class Bins:
    """Numbers are cut into bands of about equal size, and text keeps its commonest values.

    Codes run over those bins, then `other` (rarer text, or text among numbers), then `blank`.
    """

    field: Field
    lows: tuple[float, ...]  # each band's lowest and highest value in the sample; empty for text
    highs: tuple[float, ...]
    values: tuple[str, ...]  # empty for numbers
    shown: tuple[bool, ...]  # whether the bin is one value that an output may hold

    @classmethod
    def of(cls, sample: RowSample, field: Field, most: int = BINS) -> "Bins":
        column = sample.table[field]
        if not arrow.is_number(column.type):
            codes, texts = dictionary(column)
            rows = np.bincount(codes.values - BLANK, sample.stands_for, codes.count + 1)[1:]
            numeric = rows[~np.isnan(numbers_of(pa.chunked_array([texts])))]
            if len(numeric) <= most or numeric.sum() < _MOSTLY * rows.sum():
                held = sorted(
                    (-n, text) for n, text in zip(rows, texts_of(texts).to_pylist(), strict=True) if n
                )
                shown = tuple(field.role == "slice" or may_show(-n, sample.all_rows) for n, _ in held[:most])
                return cls(field, (), (), tuple(text for _, text in held[:most]), shown)
        numbers = numbers_of(column)
        rising = np.sort(numbers[~np.isnan(numbers)])
        if not len(rising):
            return cls(field, (), (), (), ())
        starts = np.flatnonzero(run_starts(rising))
        if len(starts) > most:
            # A value that fills a band, such as 0, ends that band too.
            cuts = rising[np.arange(most) * len(rising) // most]
            first, after = rising.searchsorted(cuts), rising.searchsorted(cuts, "right")
            heavy = after[(after - first >= len(rising) / most) & (after < len(rising))]
            starts = np.unique(np.concatenate([first, heavy]))
        lows, highs = rising[starts], rising[np.append(starts[1:], len(rising)) - 1]
        stands_for = sample.stands_for
        shown = tuple(
            bool(low == high and may_show(stands_for[numbers == low].sum(), sample.all_rows))
            for low, high in zip(lows, highs, strict=True)
        )
        return cls(field, tuple(lows.tolist()), tuple(highs.tolist()), (), shown)

    @property
    def is_numeric(self) -> bool:
        return bool(self.lows)

    @property
    def other(self) -> int:
        return len(self.shown)

    @property
    def blank(self) -> int:
        return self.other + 1

    @property
    def count(self) -> int:
        return self.other + 2

    def codes(self, table: Table) -> BinCodes:
        """Give each row's bin, in any table that has the field."""
        column = table[self.field]
        if self.is_numeric:
            codes = self.codes_of_numbers(numbers_of(column))
            if not arrow.is_number(column.type):
                codes[(codes == self.blank) & ~blanks_in(column)] = self.other
            return codes
        places, texts = dictionary(column)
        known: Any = pc.index_in(texts_of(texts), value_set=arrow.texts(self.values))
        return np.append(arrow.to_numpy(known, self.other), self.blank).astype(np.uint8)[places.values]

    def codes_of_numbers(self, numbers: Floats) -> BinCodes:
        codes = np.zeros(len(numbers), np.uint8)
        # Cuts lie between bands, so that a value saved with less precision stays in its own.
        for high, low in zip(self.highs, self.lows[1:], strict=False):
            codes += numbers >= max((high + low) / 2, np.nextafter(high, low))
        codes[np.isnan(numbers)] = self.blank
        return codes

    def condition(self, first: int, last: int | None = None) -> Condition | None:
        """Describe a bin, or the bands from `first` to `last`. Give None if that would show a rare value.

        The blank bin has the value "". The outermost bands are open, so no row's extreme is shown.
        """
        name, last = self.field.name, first if last is None else last
        if first >= self.other:
            return Condition(name, "") if first == self.blank else None
        if first == last and self.shown[first]:
            return Condition(name, f"{self.lows[first]:.12g}" if self.is_numeric else self.values[first])
        if not self.is_numeric or (first, last) == (0, self.other - 1):
            return None
        low, high = (float(f"{edge:.7g}") for edge in (self.lows[first], self.highs[last]))
        return Condition(name, low=low if first else None, high=high if last < self.other - 1 else None)
