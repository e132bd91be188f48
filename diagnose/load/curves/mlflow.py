"""MLflow's file store and its SQLite database."""

import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from diagnose.datatypes.log import Series
from diagnose.load.curves.record import Record, make_series, with_epochs
from diagnose.load.folder import File, reading

Point = tuple[float, float, float]  # when it was logged, step and value
_EARLY_STOP = frozenset({"stopped_iteration", "restored_epoch"})
_LARGEST = 1.7976931348623157e308  # how the database stores infinity


def read_run_folder(meta: File) -> list[Record]:
    """The run that a `meta.yaml` describes. An experiment's, or a deleted run's, gives none."""
    if (started := start_of(meta)) is None:
        return []
    metrics, params = (_files(meta, kind) for kind in ("metrics", "params"))
    points = {}
    for name, file in metrics.items():
        with reading(file.name, IndexError):
            # The last line has no end if the job was killed while writing it.
            lines = [line.split() for line in file.text().split("\n")[:-1] if line.strip()]
            points[name] = [(float(at[0]), float(at[2]) if len(at) > 2 else 0, float(at[1])) for at in lines]
    files = (meta, *metrics.values(), *params.values())
    values = {name: file.text() for name, file in params.items()}
    return [
        Record(
            meta.folder or meta.name,
            "MLflow",
            meta.folder,
            files,
            _series(points),
            started,
            (f"{meta.folder}/params", values),
        )
    ]


def start_of(meta: File) -> float | None:
    """When a live run began, in epoch seconds, or 0 if it does not say."""
    fields = dict(re.findall(r"(?m)^(\w+): *(.*?)\s*$", meta.text()))
    if "start_time" not in fields or fields.get("lifecycle_stage") == "deleted":
        return None
    return float(fields["start_time"]) / 1000 if fields["start_time"].isdecimal() else 0


def read_database(file: File) -> list[Record]:
    if file.head(15) != b"SQLite format 3":
        return []
    with reading(file.name, sqlite3.Error, TypeError), TemporaryDirectory() as scratch:
        # SQLite writes beside a database even to read its write-ahead log, so that case reads a copy.
        path, mode = file.path.resolve(), "ro&immutable=1"
        if (log := path.with_name(f"{path.name}-wal")).exists():
            shutil.copyfile(log, Path(scratch, log.name))
            path, mode = shutil.copyfile(path, Path(scratch, path.name)), "ro"
        with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)) as database:
            return list(_database_runs(file, database))


def _database_runs(file: File, database: sqlite3.Connection) -> Iterator[Record]:
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not {"runs", "metrics", "params"} <= tables:
        return
    points: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    query = "SELECT run_uuid, key, timestamp, step, value, is_nan FROM metrics ORDER BY rowid"
    for run, name, logged, step, value, is_nan in database.execute(query):
        number = float("nan") if is_nan else value * float("inf") if abs(value) >= _LARGEST else value
        points[run][name].append((logged, step, number))
    params: dict[str, dict[str, str]] = defaultdict(dict)
    for run, name, value in database.execute("SELECT run_uuid, key, value FROM params"):
        params[run][name] = value
    for run, at in database.execute(
        "SELECT run_uuid, start_time FROM runs WHERE lifecycle_stage != 'deleted'"
    ):
        name, started = f"{file.name}#{run[:8]}", (at or 0) / 1000
        yield Record(name, "MLflow", file.folder, (file,), _series(points[run]), started, (name, params[run]))


def _files(meta: File, kind: str) -> dict[str, File]:
    """A name with slashes, such as `val/auc`, is a file in a folder."""
    root = meta.path.with_name(kind)
    paths = (path for path in sorted(root.rglob("[!.]*")) if path.is_file())
    names = {path.relative_to(root).as_posix(): path for path in paths}
    return {name: File(path, f"{meta.folder}/{kind}/{name}".lstrip("/")) for name, path in names.items()}


def _series(points: dict[str, list[Point]]) -> dict[str, Series]:
    found = {}
    for name, logged in points.items():
        if logged:
            _, steps, values = zip(*sorted(logged, key=lambda point: point[:2]), strict=True)
            # After early stopping, autologging adds the best round's figures as one more step.
            if not _EARLY_STOP.isdisjoint(points) and values[-1] in values[:-1]:
                steps, values = steps[:-1], values[:-1]
            found[name] = make_series(name, "step", steps, values)
    return with_epochs(found)
