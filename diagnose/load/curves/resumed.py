"""A resumed job opens a new log, such as Lightning's next `version_N`. Those logs are one run."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.log import Series
from diagnose.load.curves.record import Record
from diagnose.load.folder import natural_order

VERSION = re.compile(r"(.*)\bversion_\d+")
# A new run's first point comes after one logging interval. Over this many, some steps came before it.
_LATE_START = 1.5


def join_resumed(records: list[Record]) -> list[Record]:
    late = [record for record in records if _starts_late(record)]
    joined = [record for record in records if not any(record is other for other in late)]
    for record in sorted(late, key=lambda record: min(s.steps[0] for s in record.curves if s)):
        candidates = [other for other in joined if _resumes(record, other)]
        earlier = min(candidates[::-1], key=partial(_distance, record), default=None)
        if earlier:
            series = {name: _continued(earlier.series.get(name), s) for name, s in record.series.items()}
            # Steps past the checkpoint were trained again, and the scores may be from the first attempt.
            if all(old.steps[-1] < record.series[old.name].steps[0] for old in _shared(record, earlier)):
                joined = [other for other in joined if other is not earlier]
            name = f"{earlier.name.partition(' + ')[0]} + {record.name}"
            files = earlier.files + record.files
            record = replace(record, name=name, files=files, series={**earlier.series, **series})
        joined.append(record)
    return joined


def _starts_late(record: Record) -> bool:
    curves = [series for series in record.curves if series]
    return bool(curves) and all(len(s.steps) < 2 or s.steps[0] > _LATE_START * _interval(s) for s in curves)


def _distance(later: Record, earlier: Record) -> float:
    """Of several runs that stopped at the right step, the one that was resumed has the nearest figures."""
    pairs = [(old, later.series[old.name]) for old in _shared(later, earlier)]
    gaps = [abs(old.values[old.steps < new.steps[0]][-1] - new.values[0]) for old, new in pairs]
    return float(np.nansum(gaps))


def _interval(series: Series) -> float:
    return float(np.median(np.diff(series.steps))) if len(series.steps) > 1 else float(series.steps[0] + 1)


def _shared(later: Record, earlier: Record) -> list[Series]:
    return [earlier.series[s.name] for s in later.curves if s and s.name in earlier.series]


def _resumes(later: Record, earlier: Record) -> bool:
    if later.format != earlier.format or later.folder.rpartition("/")[0] != earlier.folder.rpartition("/")[0]:
        return False
    if VERSION.fullmatch(later.folder) and natural_order(later.folder) < natural_order(earlier.folder):
        return False
    shared = _shared(later, earlier)
    return bool(shared) and all(_follows(later.series[old.name], old) for old in shared)


def _follows(new: Series, old: Series) -> bool:
    """One point cannot show its own interval, so it must be the very next."""
    if new.axis != old.axis or not len(old.steps):
        return False
    ahead = (new.steps[0] - old.steps[-1]) / max(_interval(old), 1)
    is_near = ahead == 1 if len(new.steps) == 1 else ahead <= 2 * _LATE_START
    return bool(new.steps[0] > old.steps[0] and is_near)


def _continued(old: Series | None, new: Series) -> Series:
    if old is None or old.axis != new.axis or not len(new.steps):
        return new
    kept = old.steps < new.steps[0]
    steps, values = np.append(old.steps[kept], new.steps), np.append(old.values[kept], new.values)
    return replace(new, steps=steps, values=values)
