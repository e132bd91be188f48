"""Maps values to positions along an axis, and chooses its ticks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from diagnose.wording.numbers import MINUS

MARGIN = 0.05  # of the span, so that no mark sits on an edge
LARGEST = 1e300  # keeps the span finite
ROOM = 32  # characters of tick labels that fit across a phone


@dataclass(frozen=True)
class Axis:
    """What a chart asks of an axis."""

    label: str = ""
    percent: bool = False
    whole: bool = False  # ticks are whole numbers
    log: bool = False
    include: Sequence[float] = ()
    floor: float = -math.inf  # the axis never passes these
    ceiling: float = math.inf
    span: tuple[float, float] | None = None  # instead of fitting the values
    ticks: Sequence[tuple[float, str]] = ()  # instead of round numbers


def auc_axis(label: str) -> Axis:
    """The axis starts at chance or lower, so that a small difference looks small."""
    return Axis(label, include=(0.5, 0.6), floor=0, ceiling=1)


def close_axis(label: str, auc: float) -> Axis:
    """This axis suits AUCs where a hundredth matters."""
    return Axis(label, include=(max(auc - 0.02, 0), min(auc + 0.02, 1)), floor=0, ceiling=1)


def share_axis(label: str, *, to_whole: bool = False) -> Axis:
    return Axis(label, percent=True, include=(0, 1) if to_whole else (0,), floor=0, ceiling=1)


def band_axis(label: str, names: Sequence[str]) -> Axis:
    """Place bands at 0, 1, 2 and so on, and name as many as have room."""
    longest = max(map(len, names), default=0)
    room = max(ROOM // (longest + 1 + longest // 4), 1)
    ticks = list(enumerate(names))[:: math.ceil(len(names) / room) or 1]
    return Axis(label, include=(-0.3, len(names) - 0.7), ticks=ticks)


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


class AxisScale:
    """An axis fitted to values. Positions run from 0 to 100."""

    def __init__(self, axis: Axis, values: Iterable[float]) -> None:
        seen = [value for value in (*values, *axis.include) if value > 0 or not axis.log]
        self.label, self._log = axis.label, axis.log and bool(seen)
        low, high = self._warp(min(seen, default=0)), self._warp(max(seen, default=1))
        flat = high - low <= max(1e-9 * abs(high), 1 / LARGEST)
        margin = max(MARGIN * abs(high), 1 if axis.whole else MARGIN) if flat else MARGIN * (high - low)
        self._low, self._high = low - margin, high + margin
        if axis.floor <= min(seen, default=0) and not self._log:
            self._low = max(self._low, axis.floor)
        if axis.ceiling >= max(seen, default=1) and axis.ceiling < math.inf:
            self._high = min(self._high, self._warp(axis.ceiling))
        if axis.span:
            self._low, self._high = map(self._warp, axis.span)
        self.ticks = [Tick(self.at(value), label) for value, label in axis.ticks or self._round_ticks(axis)]

    def at(self, value: float) -> float:
        """Values beyond the axis, such as zero on a log scale, sit at its end."""
        if self._log and value <= 0:
            return 0
        share = (self._warp(value) - self._low) / (self._high - self._low)
        return round(100 * min(max(share, 0), 1), 1)

    def _warp(self, value: float) -> float:
        value = min(max(value, -LARGEST), LARGEST)
        return math.log10(value) if self._log else value

    def _round_ticks(self, axis: Axis) -> list[tuple[float, str]]:
        """The finest round ticks whose labels have room."""
        ticks: list[tuple[float, str]] = []
        for values in self._candidates(axis.whole):
            labels = _labels(values, axis.percent, aligned=not self._log)
            ticks = list(zip(values, labels, strict=True))
            if len(ticks) <= 2 or (len(ticks) <= 6 and len(ticks) * (max(map(len, labels)) + 1) <= ROOM):
                break
        return ticks

    def _candidates(self, whole: bool) -> Iterable[list[float]]:
        if not self._log:
            yield from (
                _multiples(step, self._low, self._high) for step in _steps(self._high - self._low, whole)
            )
            return
        decades = range(math.floor(self._low), min(math.ceil(self._high), 300) + 1)
        for digits in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)):
            values = [digit * 10.0**decade for decade in decades for digit in digits]
            yield [value for value in values if value and self._low <= math.log10(value) <= self._high]
        for stride in count(1):
            yield [10.0**decade for decade in _multiples(stride, self._low, min(self._high, 300))]


def _steps(span: float, whole: bool) -> Iterable[float]:
    finest = math.floor(math.log10(span)) - 1
    for exponent in count(max(finest, 0) if whole else finest):
        yield from (digit * 10.0**exponent for digit in (1, 2, 5))


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _labels(values: Sequence[float], percent: bool, *, aligned: bool) -> list[str]:
    """Labels with as few digits as are exact. Aligned ones share their unit and their number of places."""
    if not aligned:
        return [_labels([value], percent, aligned=True)[0] for value in values]
    unit = "%" if percent else ""
    values = [100 * value if percent else value for value in values]
    largest = max(map(abs, values), default=0)
    if largest and not 1e-5 <= largest < 1e9:
        return [f"{value:.9g}{unit}".replace("-", MINUS) for value in values]
    if largest >= 1e4 and not percent and all(value % 1000 == 0 for value in values):
        size, unit = (1e6, "M") if largest >= 1e6 else (1e3, "k")
        values = [value / size for value in values]
    places = max((len(f"{value:.11f}".rstrip("0").partition(".")[2]) for value in values), default=0)
    return [f"{value:,.{places}f}{unit}".replace("-", MINUS) if value else "0" for value in values]
