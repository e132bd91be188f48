"""Tell how a column's values differ from the usual ones, if it is in a way that only a fault explains."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from diagnose.facts.features import FaultKind
from diagnose.measure.bins import BINS, blanks_in, numbers_of
from diagnose.stats.arrays import Bools, Floats, Ints, running_total
from diagnose.stats.ids import dictionary, texts_of

SMALLEST_SHARE = 0.04
CLEAR_DEVIATIONS = 5.0  # it allows for the search over columns, values and places
FEWEST_VALUES = 30
SMALLEST_FACTOR = 1.8
MOST_CODES = 60


@dataclass(frozen=True)
class Values:
    """One column of the usual rows and the run's, laid end to end."""

    codes: Ints  # equal values share one, rising with numbers; blanks have `count`
    count: int
    numbers: Floats | None  # of each code
    texts: list[str]

    @classmethod
    def of(cls, columns: list[pa.ChunkedArray], is_numeric: bool) -> "Values":
        blank = np.concatenate([blanks_in(column) for column in columns])
        if is_numeric:
            # Single precision makes one file's 0.1 equal to another's. Text among numbers sorts last.
            numbers = np.concatenate([numbers_of(column) for column in columns]).clip(-1e38, 1e38)
            distinct, codes = np.unique(
                np.where(np.isnan(numbers), np.inf, numbers).astype(np.float32), False, True
            )
            return cls(np.where(blank, len(distinct), codes), len(distinct), distinct.astype(np.float64), [])
        chunks = [chunk for column in columns for chunk in texts_of(column).chunks]
        places, texts = dictionary(pa.chunked_array(chunks, pa.string()))
        return cls(np.where(blank, places.count, places.values), places.count, None, texts.to_pylist())

    def counts(self, rows: Bools) -> Floats:
        return np.bincount(self.codes[rows], minlength=self.count + 1).astype(np.float64)

    @property
    def is_number(self) -> Bools:
        assert self.numbers is not None
        return np.append(np.isfinite(self.numbers), False)

    def text(self, code: int) -> str:
        return self.texts[code] if self.numbers is None else f"{self.numbers[code]:.7g}"


@dataclass(frozen=True)
class Symptom:
    kind: FaultKind
    marks: Bools  # the codes that show it
    code: int | None = None  # the value that rows pile up at
    factor: float | None = None


def is_clear_rise(before: float, rows_before: float, now: float, rows_now: float) -> bool:
    """Compare two counts on the arcsine scale, where their noise does not depend on the share."""
    if min(rows_before, rows_now) < FEWEST_VALUES or now / rows_now - before / rows_before < SMALLEST_SHARE:
        return False
    rise = math.asin(math.sqrt(min(now / rows_now, 1))) - math.asin(math.sqrt(before / rows_before))
    return 2 * rise > CLEAR_DEVIATIONS * math.sqrt(1 / rows_before + 1 / rows_now)


def find_symptom(values: Values, usual: Floats, found: Floats) -> Symptom | None:
    """`usual` and `found` count the rows of each code."""
    if min(usual.sum(), found.sum()) < FEWEST_VALUES:
        return None
    rises = found / found.sum() - usual / usual.sum()
    code = int(rises.argmax())
    if code < values.count and (recoded := _recoded(values, usual, found)):
        return recoded
    piled = _piled(values, usual, found, code)
    if piled and (piled.kind != "constant" or found[code] > 0.9 * found.sum()):
        return piled
    return _rescaled(values, usual, found) or _respelt(values, usual, found) or piled


def _piled(values: Values, usual: Floats, found: Floats, code: int) -> Symptom | None:
    if not is_clear_rise(usual[code], usual.sum(), found[code], found.sum()):
        return None
    marks, before, now = np.arange(len(usual)) == code, usual[code] / usual.sum(), found[code] / found.sum()
    if code == values.count:
        return Symptom("blank", marks, code) if now - before > 0.1 * (1 - before) else None
    if values.numbers is not None:
        for beyond, within in ((slice(code + 1, -1), slice(code)), (slice(code), slice(code + 1, -1))):
            tail = usual[beyond].sum() / usual.sum()
            is_cut = (
                found[beyond].sum() / found.sum() < 0.02 * tail and found[within].sum() > 0.1 * found.sum()
            )
            is_cut = is_cut and np.count_nonzero(usual[beyond]) > 1 and np.count_nonzero(usual[:-1]) > 4
            # Rows that left the population would raise every other value alike, and not this one alone.
            if is_cut and now - before / max(1 - tail, 1e-9) > 0.6 * tail * (
                1 - before / max(1 - tail, 1e-9)
            ):
                return Symptom("clipped", marks, code)
    if now - before < 2 * np.sort(found / found.sum() - usual / usual.sum())[-2]:
        return None  # other values gained as much, so nothing piles up
    held = np.flatnonzero(usual[:-1])
    is_new = values.numbers is not None and before < 0.02 and len(held) > BINS
    if values.numbers is not None and len(held) and not before:  # a code for "unknown", such as -1 or 999
        value, (low, high) = values.numbers[code], values.numbers[held[[0, -1]]]
        is_new = is_new or bool(value <= 0 <= low or not 2 * low - high <= value <= 2 * high - low)
    return (
        Symptom("constant", marks, code) if now - before > (0.1 if is_new else 0.4) * (1 - before) else None
    )


def _recoded(values: Values, usual: Floats, found: Floats) -> Symptom | None:
    """Tell a scale that runs backwards or lost its sign, and codes that moved, as with a time zone."""
    if values.numbers is None:
        return None
    marks = values.is_number
    numbers, before, now = values.numbers[marks[:-1]], usual[marks], found[marks]
    if min(before.sum(), now.sum()) < FEWEST_VALUES or min(map(np.count_nonzero, (before, now))) < 3:
        return None
    noise = math.sqrt(1 / before.sum() + 1 / now.sum())
    old, new = running_total(before) / before.sum(), running_total(now) / now.sum()
    distance = float(np.abs(old - new).max())
    if distance < max(SMALLEST_SHARE, 2.5 * noise):
        return None
    for pivot in (0, numbers[before > 0][[0, -1]].sum()):
        if np.abs(old[1:] - 1 + new[numbers.searchsorted(pivot - numbers)]).max() < distance / 3:
            return Symptom("reversed", marks)
    if (
        before[numbers < 0].sum() > 0.15 * before.sum()
        and not now[numbers < 0].any()
        and now.max() < now.sum() / 3
    ):
        return Symptom("recoded", marks)
    came, went = now[before == 0].sum(), before[now < 0.02 * before * now.sum() / before.sum()].sum()
    stayed = now[(before > 0) & (numbers != 0)].sum() / now.sum()
    is_codes = max(map(np.count_nonzero, (before, now))) <= MOST_CODES and stayed > 0.3
    is_moved = is_clear_rise(0, before.sum(), came, now.sum()) and is_clear_rise(
        0, now.sum(), went, before.sum()
    )
    return Symptom("recoded", marks) if is_codes and is_moved else None


def _rescaled(values: Values, usual: Floats, found: Floats) -> Symptom | None:
    if values.numbers is None:
        return None
    scaled = np.append(np.isfinite(values.numbers) & (values.numbers != 0), False)  # zero stays zero
    numbers, before, now = values.numbers[scaled[:-1]], usual[scaled], found[scaled]
    if min(before.sum(), now.sum()) < FEWEST_VALUES or min(map(np.count_nonzero, (before, now))) < 3:
        return None
    below = [np.cumsum(counts) / counts.sum() for counts in (before, now)]
    levels = np.linspace(0.05, 0.95, 19)
    old, new = (numbers[shares.searchsorted(levels)] for shares in below)
    distance = float(np.abs(below[0] - below[1]).max())
    if distance < max(0.25, 2.5 * math.sqrt(1 / before.sum() + 1 / now.sum())):
        return None
    # A counter, such as the days since a launch, goes on from where it was.
    if old[-1] <= new[0] < old[-1] + np.ptp(old) and np.ptp(new) < 1.5 * np.ptp(old):
        return None
    ratios = np.abs(new / old)
    factor = float(np.median(ratios))
    is_alike = np.median(np.abs(np.log(ratios / factor))) < 0.2 * abs(math.log(factor))
    if is_alike and max(factor, 1 / factor) >= SMALLEST_FACTOR and (new * old > 0).mean() > 0.7:
        return Symptom("rescaled", scaled, factor=factor)
    # A logarithm, a standard score or a change of sign moves most values out of their old range.
    spreads = sorted((np.ptp(old), np.ptp(new)))
    is_moved = distance > 0.7 and (spreads[1] > 1.5 * spreads[0] or old[9] * new[9] < 0)
    return Symptom("rescaled", scaled) if is_moved else None


def _respelt(values: Values, usual: Floats, found: Floats) -> Symptom | None:
    """New values must have replaced old ones. A new city beside the old ones is no fault."""
    before, now = usual / usual.sum(), found / found.sum()
    new = before < 0.05 * now
    new[-1] = False
    if values.numbers is not None and np.count_nonzero(usual) > BINS:
        new[:-1] &= np.isinf(values.numbers)
    elif values.numbers is None and (twins := _twins(values.texts, usual, new)).any():
        new = twins if found[twins].sum() > 0.5 * found[new].sum() else new
    is_sure = values.numbers is not None and np.isinf(values.numbers[new[:-1]]).any()
    is_sure = is_sure or (values.numbers is None and _twins(values.texts, usual, new)[new].all())
    gone = (now < 0.1 * before) & (before * found.sum() >= 10)
    if not is_clear_rise(usual[new].sum(), usual.sum(), found[new].sum(), found.sum()):
        return None
    return Symptom("respelt", new) if is_sure or before[gone].sum() > 0.6 * now[new].sum() else None


def _twins(texts: list[str], usual: Floats, new: Bools) -> Bools:
    """Mark the new values that differ from an old one only in case or punctuation."""
    folded = [re.sub(r"[\W_]+", "", text.casefold()) for text in texts]
    old = {text for text, rows, is_new in zip(folded, usual, new, strict=False) if rows and not is_new}
    return np.asarray(new & np.array([*(text in old for text in folded), False]))
