"""Joins and counts on tables that stay on a Spark cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import ROW, Field, Table, TableKey
from diagnose.engine.base import Sums
from diagnose.spark import joins
from diagnose.spark.blocks import POSITION, Blocks, empty, opened, pack, with_positions
from diagnose.spark.cluster import Cluster
from diagnose.spark.engine import SparkEngine
from diagnose.stats.arrays import Bools
from diagnose.stats.sums import SumsByKey, total
from diagnose.support.threads import Memo


class SparkBackend:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._keep = cluster, Memo()

    def engine(self, tables: Mapping[TableKey, Blocks]) -> SparkEngine:
        return SparkEngine(self._cluster, tables)

    def scan(self, sums_of: Callable[[Table], Sums], table: Blocks) -> Sums:
        return self._cluster.total(table.rdd, partial(_of_blocks, sums_of, table.schema), "measuring")

    def transform(self, table: Blocks, change: Callable[[Table], Table]) -> Blocks:
        schema = change(Table.from_arrow(empty(table.schema))).to_arrow().schema
        return replace(table, rdd=table.rdd.map(partial(_changed, change, table.schema)), schema=schema)

    def numbered(self, table: Blocks) -> Blocks:
        if not table.in_file_order:
            return table
        with self._cluster.jobs("numbering the rows"):
            return self.transform(with_positions(table), _position_as_row)

    def filter(self, table: Blocks, keep: Callable[[Table], Bools]) -> Blocks:
        kept = self.transform(table, partial(_filtered, keep))
        return replace(kept, rows=self.scan(attrgetter("rows"), kept))

    def count_distinct(self, table: Blocks, keys: Sequence[Field]) -> tuple[int, int]:
        with self._cluster.jobs("counting ids"):
            return self._keep((table, *keys), partial(joins.count_distinct, self._cluster, table, keys))

    def commonest(self, table: Blocks, field: Field, limit: int) -> tuple[list[str | None], int]:
        with self._cluster.jobs("counting slices"):
            return joins.commonest(self._cluster, table, field, limit)

    def same_order(self, left: Blocks, right: Blocks, keys: Sequence[Field]) -> bool:
        if not (left.in_file_order and right.in_file_order and left.rows == right.rows):
            return False
        with self._cluster.jobs(f"comparing the order of {right.name}"):
            return joins.agree_by_position(self._cluster, with_positions(left), with_positions(right), keys)

    def mark(self, left: Blocks, right: Blocks, new: Field, keys: Sequence[Field]) -> Blocks:
        with self._cluster.jobs(f"joining {right.name}"):
            return self._kept(joins.mark(self._cluster, left, right, new, keys))

    def match(self, left: Blocks, right: Blocks, new: Field, keys: Sequence[Field] | None) -> Blocks:
        with self._cluster.jobs(f"joining {right.name}"):
            if keys is None:
                left, right, keys = with_positions(left), with_positions(right), [POSITION]
            return self._kept(joins.match(self._cluster, left, right, new, keys))

    def count_by(self, table: Blocks, key: Field) -> tuple[Blocks, SumsByKey]:
        with self._cluster.jobs("counting items"):
            counted, sizes = joins.count_by(self._cluster, table, key)
            return self._kept(counted), sizes

    def _kept(self, table: Blocks) -> Blocks:
        return replace(table, rdd=self._cluster.keep(table.rdd))


def _changed(change: Callable[[Table], Table], schema: pa.Schema, block: bytes) -> bytes:
    return pack(change(opened(block, schema)).to_arrow())


def _position_as_row(table: Table) -> Table:
    return table.without([POSITION]).with_columns({ROW: table[POSITION]})


def _filtered(keep: Callable[[Table], Bools], table: Table) -> Table:
    return table.take(np.flatnonzero(keep(table)))


def _of_blocks(sums_of: Callable[[Table], Sums], schema: pa.Schema, blocks: Iterator[bytes]) -> Sums:
    sums = [sums_of(opened(block, schema)) for block in blocks]
    return total(sums or [sums_of(Table.from_arrow(empty(schema)))])
