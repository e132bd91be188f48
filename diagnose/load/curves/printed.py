"""Series from what a trainer printed: the boosters' rounds, Keras's epochs, and `epoch 3 loss=0.4` lines."""

import re
from collections import defaultdict

from diagnose.datatypes.log import Series
from diagnose.load.curves.pick import is_curve_name, side_of
from diagnose.load.curves.record import Axis, make_series

_POSITION = re.compile(
    r"(?:^|\s)\[(?P<round>\d+)\]\s+\S+(?:'s |-)|\b(?P<axis>epoch|step|iter(?:ation)?)\W{0,3}(?P<at>\d+)", re.I
)
_MEASURE = re.compile(
    r"(?<![\w/@.-])((?:\w+'s |(?:train|val|test|eval|dev)[a-z]* )?[a-z][\w/@.-]{0,60})['\"]?\s*[:=]\s*"
    r"(-?(?:\d+\.\d*(?:e[-+]?\d+)?|nan\b|inf\b))",
    re.I,
)
_SUMMARY = re.compile(r"\b(best|final|improve[ds]?|early|saving|saved)\b", re.I)
_LONGEST_LINE = 2_000


def read_printed(text: str) -> dict[str, Series]:
    points: dict[str, list[tuple[int, float]]] = defaultdict(list)
    axis: Axis | None = None
    at, previous = 0, ""
    for whole in text.split("\n"):
        line = re.split(r"[\r\x08]", whole.rstrip())[-1][:_LONGEST_LINE]  # a progress bar's last state
        repeats_best, previous = previous.endswith("iteration is:"), line
        position = _POSITION.search(line)
        if position:
            kind: Axis = "epoch" if (position["axis"] or "").lower() == "epoch" else "step"
            axis = axis or kind
        measures = list(_MEASURE.finditer(line))
        if repeats_best or axis is None or _SUMMARY.search(line[: measures[0].start()] if measures else line):
            continue
        if position and kind == axis:
            at = int(position["round"] or position["at"])
        side = None
        for measure, before in zip(measures, [None, *measures], strict=False):
            side = side_of(line[before.end() if before else 0 : measure.start()]) or side
            name = measure[1] if side_of(measure[1]) or not side else f"{side} {measure[1]}"
            if is_curve_name(name):
                points[name].append((at, float(measure[2])))
    return {
        name: make_series(name, axis or "step", *zip(*found, strict=True)) for name, found in points.items()
    }
