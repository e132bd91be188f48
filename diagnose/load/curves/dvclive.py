"""DVCLive's plots, which keep each series in a file whose path is the series' name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diagnose.datatypes.log import Series
from diagnose.load.curves.record import Record, make_series, with_epochs
from diagnose.load.folder import File, reading

_PLOT = re.compile(r"(?:(.*)/)?plots/metrics/(.+)\.tsv")


def is_plot(file: File) -> bool:
    return bool(_PLOT.fullmatch(file.name))


def read_plot(file: File) -> Series:
    name = _PLOT.findall(file.name)[0][1]
    with reading(file.name, IndexError):
        # The last line has no end if the job was killed while writing it.
        header, *rows = (line.rstrip("\r").split("\t") for line in file.text().split("\n")[:-1])
        steps = [float(row[header.index("step")]) for row in rows]
        return make_series(name, "step", steps, [float(row[-1]) for row in rows])


def runs_of(plots: Sequence[tuple[File, Series]]) -> Iterator[Record]:
    runs: dict[str, dict[File, Series]] = defaultdict(dict)
    for file, series in plots:
        runs[_PLOT.findall(file.name)[0][0]][file] = series
    for folder, found in runs.items():
        logged = with_epochs({series.name: series for series in found.values()})
        yield Record(f"{folder}/plots".lstrip("/"), "DVCLive", folder, tuple(found), logged)
