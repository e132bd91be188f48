"""The pieces that evidence is built from. Each has a macro of the same name in `reports/blocks.html.j2`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import ClassVar, Literal, TypeGuard

from diagnose.datatypes.estimate import Estimate
from diagnose.render.scale import Axis, AxisScale
from diagnose.wording.catalogue import Value, Wording, columns, show

Point = tuple[float, float]
# Styles differ in dash and marker as well as in colour.
Style = Literal["main", "second", "muted", "guide", "shade"]

# Where the report puts an exhibit. The core is open, and each exhibit of the others is one folded line.
Heading = Literal["core", "baseline", "order", "segments", "training", "data"]

MOST_TABLE_ROWS, MOST_TABLE_TEXT = 120, 10_000
SHORT_CELL, WIDEST_NAME, WIDEST_CELL = 12, 16, 28  # characters
CHARACTER, CELL_GAP, TABLE_ROOMS = 7.4, 14, (330, 480, 590, 760, 960)  # pixels


@dataclass(frozen=True)
class Trace:
    """What one entry of a plot's legend draws, in the data's own units."""

    name: str
    style: Style = "main"
    lines: Sequence[Sequence[Point]] = ()
    areas: Sequence[Sequence[Point]] = ()
    dots: Sequence[tuple[float, Estimate]] = ()
    level: float | None = None  # a line across the plot
    upright: float | None = None  # a line up it
    spans: Sequence[Point] = ()  # stretches of x, shaded from top to bottom

    def points(self) -> list[Point]:
        outlines = [point for outline in (*self.lines, *self.areas) for point in outline]
        return outlines + [(x, y) for x, estimate in self.dots for y in _extent(estimate)]


@dataclass(frozen=True)
class Layer:
    """A series as SVG paths and marker positions, in percent of the plot."""

    name: str
    style: Style
    line: str
    area: str
    whiskers: str
    dots: list[Point]

    @property
    def paths(self) -> list[tuple[str, str]]:
        return [(part, path) for part in ("area", "line", "whiskers") if (path := getattr(self, part))]


class Plot:
    kind = "plot"

    def __init__(self, title: str, x: Axis, y: Axis, series: Sequence[Trace], note: str = "") -> None:
        points = [point for one in series for point in one.points()]
        uprights = [one.upright for one in series if one.upright is not None]
        edges = [edge for one in series for span in one.spans for edge in span]
        levels = [one.level for one in series if one.level is not None]
        self.title, self.note = title, note
        self.x = AxisScale(x, [point[0] for point in points] + uprights + edges)
        self.y = AxisScale(y, [point[1] for point in points] + levels)
        self.gutter = max((len(tick.label) for tick in self.y.ticks), default=0)
        self.dot_radius = 3 if sum(len(one.dots) for one in series) <= 40 else 1.6
        self.layers = [layer for layer in map(self._layer, series) if layer.line or layer.area or layer.dots]

    def _layer(self, series: Trace) -> Layer:
        line = "".join(self._path(points) for points in series.lines if len(points) > 1)
        if series.level is not None:
            line += f"M0 {self._place((0, series.level))[1]:g}H100"
        if series.upright is not None:
            line += f"M{self.x.at(series.upright):g} 0V100"
        area = "".join(f"{self._path(points)}Z" for points in series.areas)
        area += "".join(f"M{self.x.at(a):g} 0V100H{self.x.at(b):g}V0Z" for a, b in series.spans)
        whiskers = "".join(
            self._path([(x, y.low), (x, y.high)])
            for x, y in series.dots
            if y.low is not None and y.high is not None
        )
        dots = [self._place((x, y.value)) for x, y in series.dots]
        return Layer(series.name, series.style, line, area, whiskers, dots)

    def _place(self, point: Point) -> Point:
        return self.x.at(point[0]), round(100 - self.y.at(point[1]), 1)

    def _path(self, points: Iterable[Point]) -> str:
        places = [self._place(point) for point in points]
        if len(places) > 1000:
            places = _outline(places)
        return "M" + " ".join(f"{x:g} {y:g}" for x, y in places)


@dataclass(frozen=True)
class Row:
    label: str
    value: Value
    style: Style = "main"
    aside: str = ""


@dataclass(frozen=True)
class Strip:
    """A row with its positions."""

    row: Row
    value: str
    interval: str
    at: float
    low: float
    high: float


class Intervals:
    """Labelled figures on one axis, as dots with intervals or as bars. Undefined rows are left out."""

    kind = "intervals"

    def __init__(
        self,
        title: str,
        axis: Axis,
        rows: Sequence[Row],
        form: str = "auc",
        *,
        reference: float | None = None,
        bars: bool = False,
        note: str = "",
    ) -> None:
        defined = [(row, _as_estimate(row.value)) for row in rows if _is_defined(row.value)]
        values = [value for _, estimate in defined for value in _extent(estimate)]
        self.title, self.note, self.bars = title, note, bars
        self.x = AxisScale(axis, values if reference is None else [*values, reference])
        self.reference = None if reference is None else self.x.at(reference)
        self.strips = [self._strip(row, estimate, form) for row, estimate in defined]

    def __bool__(self) -> bool:
        return bool(self.strips)

    def _strip(self, row: Row, estimate: Estimate, form: str) -> Strip:
        value, _, interval = show(estimate, form).partition(" ")
        places = [self.x.at(end) for end in _extent(estimate)]
        if self.bars:
            places.append(self.x.at(0))
        return Strip(row, value, interval, places[0], min(places), max(places))


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar[str] = "table"
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def is_wordy(self) -> bool:
        """A wrapped row then gets fewer and wider columns."""
        return any(columns(cell) > SHORT_CELL for row in self.rows for cell in row[1:])

    @property
    def room(self) -> int:
        """Estimate the pixels that the columns need side by side. In less, report.css wraps each row."""
        pixels = 0.0
        for at, (head, *cells) in enumerate(zip(self.head, *self.rows, strict=True)):
            words = re.findall(r"[!-~]+|.{1,2}", head)  # a heading wraps, and so does a long name
            longest = min(max(map(columns, (*words, *cells)), default=0), WIDEST_CELL if at else WIDEST_NAME)
            pixels += CELL_GAP + CHARACTER * longest
        return next((room for room in TABLE_ROOMS if pixels <= room), TABLE_ROOMS[-1])

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass(frozen=True)
class Figures:
    """Named numbers."""

    kind: ClassVar[str] = "figures"
    title: str
    rows: Sequence[tuple[str, str]]
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.rows)


Block = Plot | Intervals | TableBlock | Figures


@dataclass(frozen=True)
class Exhibit:
    """The evidence on one subject. Empty blocks are not shown."""

    caption: str  # its worst case, or else its chief figures, in a line
    lead: Sequence[Block]
    more: Sequence[Block] = ()
    proofs: Mapping[str, Sequence[Block]] = field(default_factory=dict)  # other leads, by a rule's `proof`
    heading: Heading = "data"


def table(
    say: Wording,
    key: str,
    headings: str,
    rows: Sequence[Sequence[str]],
    note: str = "",
    *,
    merit: Sequence[Value] = (),
) -> TableBlock:
    """A table titled by the catalogue's `key`, under the headings named in `headings`.

    One that is too long keeps the rows of the lowest `merit`, in their order. With none, it keeps the first.
    """
    merits = [_as_estimate(value).value if _is_defined(value) else math.inf for value in merit]
    worst = sorted(range(len(rows)), key=merits.__getitem__ if merits else None)[:MOST_TABLE_ROWS]
    lengths = accumulate(len("".join(rows[at])) for at in worst)
    kept = sorted(at for at, length in zip(worst, lengths, strict=True) if length <= MOST_TABLE_TEXT)
    if left_out := len(rows) - len(kept):
        note = say.sentences(note, say("page.worst_rows" if merits else "page.more_rows", n=left_out))
    head = [say(f"column.{name}") for name in headings.split()]
    return TableBlock(say(key), head, [rows[at] for at in kept], note)


def figures(say: Wording, section: str, /, **values: tuple[Value, str]) -> Figures:
    """Figures given as (value, form) and named by the catalogue's `section`. Undefined ones are left out."""
    rows = [(say(f"{section}.{key}"), show(*v)) for key, v in values.items() if _is_defined(v[0])]
    return Figures(say(f"{section}.figures"), rows)


def box(left: float, right: float, bottom: float, top: float) -> list[Point]:
    return [(left, bottom), (left, top), (right, top), (right, bottom)]


def _is_defined(value: Value) -> TypeGuard[float | Estimate]:
    return isinstance(value, float | int | Estimate)


def _as_estimate(value: float | Estimate) -> Estimate:
    return value if isinstance(value, Estimate) else Estimate(value)


def _extent(estimate: Estimate) -> list[float]:
    return [value for value in (estimate.value, estimate.low, estimate.high) if value is not None]


def _outline(places: Sequence[Point]) -> list[Point]:
    """A long line cut down to its highest and lowest point at each position, which looks the same."""
    heights: dict[float, list[float]] = {}
    for x, y in places:
        heights.setdefault(x, []).append(y)
    return [(x, y) for x, ys in heights.items() for y in sorted({min(ys), max(ys)}, key=ys.index)]
