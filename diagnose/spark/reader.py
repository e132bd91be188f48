"""The loader's `RowReader` for Spark: the same layout, applied to each block on the workers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import (
    LABEL,
)
from diagnose.engine.base import is_spark_frame
from diagnose.load import AllRows, Layout, RowSource, apply_layout
from diagnose.load.formats.frames import frame_table
from diagnose.load.formats.parts import concatenate
from diagnose.load.formats.source import MemoryTable
from diagnose.load.rows import cells
from diagnose.load.rows.all_rows import Combination, as_text, count_combinations
from diagnose.spark.blocks import Blocks, pack, unpack
from diagnose.spark.cluster import Cluster
from diagnose.spark.files import converted_blocks
from diagnose.spark.joins import count_distinct
from diagnose.spark.sources import FrameSource, session_zone
from diagnose.spark.uris import open_uris
from diagnose.support import arrow

MOST_DISTINCT = 20_000
LABELS = b"labels"


class SparkReader:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def open_frame(self, frame: Any, name: str) -> RowSource:
        if is_spark_frame(frame):
            return FrameSource(self.cluster, frame, name, "DataFrame", session_zone(frame.sparkSession))
        return MemoryTable(name, "DataFrame", frame_table(frame, name))

    def open_uri(self, *uris: str) -> RowSource:
        return open_uris(self.cluster, uris)

    def all_rows(self, source: RowSource) -> AllRows:
        return RowsOnWorkers(self.cluster, source)

    def read(self, source: RowSource, columns: Sequence[str]) -> Callable[[Layout], Blocks]:
        return partial(self._read, source)

    def _read(self, source: RowSource, layout: Layout) -> Blocks:
        """Read every row now, so that a bad table is found while the loader can still skip it."""
        cluster, doing, normalise = (
            self.cluster,
            f"reading {source.name}",
            partial(_normalised, layout=layout),
        )
        with cluster.jobs(doing):
            rdd = cluster.keep(converted_blocks(cluster, source, layout.columns, normalise))
        survey = cluster.total(rdd, _survey, doing)
        if survey.labels:  # each block may hold two labels, and all of them three
            apply_layout(concatenate(survey.labels), _of_labels(layout))
        plain = normalise(source.sample.select(layout.columns).slice(0, 0)).schema
        schema = pa.schema((column.name, _one_type(survey.types, column)) for column in plain)
        # The order of a DataFrame, or of files at a URI, follows Spark's partitioning.
        return Blocks(
            rdd, schema, survey.rows, layout.name, in_file_order=not isinstance(source, FrameSource)
        )


def _of_labels(layout: Layout) -> Layout:
    return layout.keeping(lambda key, _: key == LABEL)


def _normalised(table: pa.Table, locate: Any = None, *, layout: Layout) -> pa.Table:
    read = apply_layout(table, layout, locate)
    rows = read.with_columns({key: _plain_ids(read[key]) for key in read.fields if key.is_arrow}).to_arrow()
    if LABEL not in layout.fields:
        return rows
    return rows.replace_schema_metadata({LABELS: pack(_distinct(table.select(_of_labels(layout).columns)))})


def _plain_ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast ids to a type that Spark has, since it knows no unsigned integers."""
    column = arrow.plain(column)
    if pa.types.is_unsigned_integer(column.type) or arrow.is_text(column.type):
        return cells.narrowed(column.cast(pa.string()))
    return column


def _union(parts: Sequence[frozenset[Any]]) -> frozenset[Any]:
    return frozenset().union(*parts)


def _all_distinct(parts: Sequence[list[pa.Table]]) -> list[pa.Table]:
    tables = [table for part in parts for table in part]
    return tables and [_distinct(concatenate(tables))]


@dataclass(frozen=True)
class Survey:
    rows: int
    types: frozenset[tuple[str, pa.DataType]] = field(metadata={"merge": _union})  # where not all blank
    labels: list[pa.Table] = field(metadata={"merge": _all_distinct})  # as saved


def _survey(blocks: Iterator[bytes]) -> Survey:
    rows, types, labels = 0, set(), []
    for table in map(unpack, blocks):
        rows += table.num_rows
        types |= {
            (column.name, column.type)
            for column in table.schema
            if table[column.name].null_count < len(table)
        }
        labels += [unpack(table.schema.metadata[LABELS])] if table.schema.metadata else []
    return Survey(rows, frozenset(types), _all_distinct([labels]))


def _one_type(types: frozenset[tuple[str, pa.DataType]], column: pa.Field) -> pa.DataType:
    """A type that holds every block's values exactly."""
    found = {kind for name, kind in types if name == column.name} or {column.type}
    if len(found) == 1:
        return found.pop()
    if all(map(pa.types.is_integer, found)):
        return pa.int64()
    return pa.float64() if all(map(pa.types.is_floating, found)) else pa.string()


class RowsOnWorkers:
    def __init__(self, cluster: Cluster, source: RowSource) -> None:
        self._cluster, self._source, self._doing = cluster, source, f"reading {source.name}"
        self._known: dict[tuple[str, ...], pa.Table] = {}

    def distinct(self, columns: Sequence[str]) -> pa.Table:
        if tuple(columns) not in self._known:
            with self._cluster.jobs(self._doing):
                rdd = converted_blocks(self._cluster, self._source, columns, _distinct)
            found = self._cluster.total(rdd, _distinct_in, self._doing).tables
            self._known[tuple(columns)] = found[0] if found else self._source.sample.select(columns)
        return self._known[tuple(columns)]

    def count_distinct(self, columns: Sequence[str]) -> tuple[int, int]:
        schema = pa.schema((column, pa.string()) for column in columns)
        with self._cluster.jobs(self._doing):
            rdd = converted_blocks(self._cluster, self._source, columns, _as_text)
            return count_distinct(self._cluster, Blocks(rdd, schema, 0), columns)

    def is_unique(self, column: str) -> bool:
        rows, distinct = self.count_distinct([column])
        return rows == distinct

    def counts(self, columns: Sequence[str]) -> Counter[Combination]:
        with self._cluster.jobs(self._doing):
            rdd = converted_blocks(self._cluster, self._source, columns, _as_text)
        return self._cluster.total(rdd, _count_in, self._doing).counts


def _as_text(table: pa.Table, locate: Any = None) -> pa.Table:
    return as_text(table)


def _all_counts(parts: Iterable[Counter[Combination]]) -> Counter[Combination]:
    return sum(parts, Counter())


@dataclass(frozen=True)
class Counted:
    counts: Counter[Combination] = field(metadata={"merge": _all_counts})


def _count_in(blocks: Iterator[bytes]) -> Counted:
    return Counted(_all_counts(count_combinations(unpack(block)) for block in blocks))


@dataclass(frozen=True)
class Distinct:
    tables: list[pa.Table] = field(metadata={"merge": _all_distinct})


def _distinct_in(blocks: Iterator[bytes]) -> Distinct:
    return Distinct(_all_distinct([list(map(unpack, blocks))]))


def _distinct(table: pa.Table, locate: Any = None) -> pa.Table:
    """One row for each combination of values, evenly thinned where there are too many."""
    try:
        keys = {f"key {at}": cells.class_column(column) for at, column in enumerate(table.columns)}
        numbered = arrow.table_of({**keys, "row": arrow.from_numpy(np.arange(table.num_rows))})
        firsts = numbered.group_by(list(keys), use_threads=False).aggregate([("row", "min")])
        rows = arrow.to_numpy(firsts["row_min"])
    except (cells.BadCell, pa.ArrowException):  # lists and other values that cannot be compared
        rows = np.arange(table.num_rows)
    return table.take(arrow.from_numpy(rows[:: len(rows) // MOST_DISTINCT + 1].copy()))
