"""One run's use of a Spark session: its jobs, what it keeps there, and how sums come back."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial, reduce
from types import TracebackType
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.spark.failures import JobFailed, carried_to_driver, is_from_spark, translated
from diagnose.stats.sums import total
from diagnose.support import threads
from diagnose.version import VERSION

T = TypeVar("T")
# pyspark is optional, so its types are only named.
Rdd: TypeAlias = Any
DataFrame: TypeAlias = Any

FAN_IN = 16  # the most partial sums that the driver, or one task, receives


@dataclass(frozen=True)
class Sizes:
    """Each can be set as a Spark property, such as `spark.diagnose.shardRows`."""

    shard_rows: int = 1 << 22
    grid_edges: int = 1 << 20

    @classmethod
    def of(cls, session: Any) -> "Sizes":
        def setting(name: str, default: int) -> int:
            text = session.conf.get(f"spark.diagnose.{name}", str(default))
            if not text.isdecimal() or not int(text):
                raise InputError(f"spark.diagnose.{name} is {text!r}. Give a whole number from 1 up.")
            return int(text)

        return cls(setting("shardRows", cls.shard_rows), setting("gridEdges", cls.grid_edges))


class Cluster:
    def __init__(self, session: Any) -> None:
        self.session, self.context, self.sizes = session, session.sparkContext, Sizes.of(session)
        self._tag = f"diagnose-{uuid.uuid4()}"
        self._kept: list[Rdd] = []
        self._closed = False

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._closed = True
        with suppress(Exception):  # a session that has died holds nothing
            self.context.cancelJobsWithTag(self._tag)
            for rdd in self._kept:
                rdd.unpersist(blocking=True)
        if isinstance(error, JobFailed):
            raise InputError(str(error)) from error.__cause__

    @contextmanager
    def jobs(self, doing: str) -> Iterator[None]:
        """Wraps whatever may start a job. `doing` completes "Spark failed while"."""
        if self._closed:
            raise JobFailed(f"The run ended before {doing}.")
        try:
            self.context.addJobTag(self._tag)
            try:
                yield
            finally:
                self.context.removeJobTag(self._tag)
        except Exception as error:
            if not is_from_spark(error):
                raise
            raise translated(error, doing) from error

    def keep(self, rdd: Rdd) -> Rdd:
        """Keep rows on disk, so that the user's own cached data is not pushed out of memory."""
        from pyspark import StorageLevel

        self._kept.append(rdd)
        return rdd.persist(StorageLevel.DISK_ONLY)

    def total(self, rdd: Rdd, sums_of: Callable[[Iterator[Any]], T], doing: str) -> T:
        """Add up the partitions' sums in a fixed tree, so that rounding does not follow the scheduler.

        Spark hands on one result for each task, however often the task was tried.
        """
        with self.jobs(doing):
            count = rdd.getNumPartitions()
            if not count:
                return sums_of(iter(()))
            parts = rdd.mapPartitionsWithIndex(partial(_leaf, sums_of=sums_of, version=VERSION))
            while count > FAN_IN:
                count = -(-count // FAN_IN)
                parts = parts.partitionBy(count, _parent).mapPartitionsWithIndex(_branch)
            collected = parts.collect()
        merged: T = _merged(collected)
        return merged


@contextmanager
def on_worker() -> Iterator[None]:
    threads.WORKERS = 1  # Spark already runs a task on each core
    with carried_to_driver():
        yield


def _parent(index: int) -> int:
    return index // FAN_IN


def _leaf(
    index: int, items: Iterator[Any], sums_of: Callable[[Iterator[Any]], Any], version: str
) -> list[tuple[int, bytes]]:
    if version != VERSION:
        raise ImportError(f"a worker has diagnose {VERSION}, and the driver {version}")
    with on_worker():
        return [(index, _shrunk(sums_of(items)))]


def _branch(index: int, parts: Iterable[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    return [(index, _shrunk(_merged(parts)))]


def _shrunk(sums: Any) -> bytes:
    """One shard's tally over a grid is mostly zeros and ones."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        pickle.dump(sums, stream, pickle.HIGHEST_PROTOCOL)
    return bytes(sink.getvalue())


def _merged(parts: Iterable[tuple[int, bytes]]) -> Any:
    """Only two are unpacked at a time."""
    unpacked = (pickle.load(pa.CompressedInputStream(pa.BufferReader(p), "zstd")) for _, p in sorted(parts))
    return reduce(lambda first, second: total([first, second]), unpacked)
