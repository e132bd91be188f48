"""Rows as Spark holds them between passes: blocks of Arrow bytes, which it moves without looking inside."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import (
    Field,
    Table,
)
from diagnose.spark.cluster import DataFrame, Rdd, on_worker
from diagnose.support import arrow

BLOCK_ROWS = 1 << 20
BLOCK_BYTES = 32 << 20
POSITION = Field.of("position in file")


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue())


def unpack(block: bytes) -> pa.Table:
    return pa.ipc.open_stream(block).read_all()


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The schema's columns, in its types."""
    return pa.table([table[field.name].cast(field.type, safe=False) for field in schema], schema=schema)


def empty(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([], schema)


def opened(block: bytes, schema: pa.Schema) -> Table:
    return Table.from_arrow(conformed(unpack(block), schema))


def regrouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in tables of about a block each."""
    waiting: list[pa.Table] = []
    fullness = 0.0
    for table in tables:
        blocks = max(table.num_rows / BLOCK_ROWS, table.nbytes / BLOCK_BYTES)
        step = max(int(table.num_rows / max(blocks, 1)), 1)
        for start in range(0, table.num_rows, step):
            waiting.append(table.slice(start, step))
            fullness += blocks * waiting[-1].num_rows / table.num_rows
            if fullness > 0.9:
                yield pa.concat_tables(waiting)
                waiting, fullness = [], 0.0
    if waiting:
        yield pa.concat_tables(waiting)


def blocks_of(frame: DataFrame, convert: Callable[[pa.Table], pa.Table]) -> Rdd:
    """Convert a DataFrame's rows, about a block at a time, and pack the results."""
    return frame.mapInArrow(partial(_to_blocks, convert=convert), "block binary").rdd.map(_block_of)


def _block_of(row: Any) -> bytes:
    return bytes(row[0])


def _to_blocks(batches: Iterator[pa.RecordBatch], convert: Callable[[pa.Table], pa.Table]) -> Iterator[Any]:
    with on_worker():
        for table in regrouped(pa.Table.from_batches([batch]) for batch in batches):
            yield pa.record_batch({"block": pa.array([pack(convert(table))], pa.binary())})


@dataclass(frozen=True, eq=False)
class Blocks:
    rdd: Rdd
    schema: pa.Schema  # a block may hold a column in another type, and is cast when it is opened
    rows: int
    name: str = ""
    in_file_order: bool = False

    @property
    def fields(self) -> list[Field]:
        return [Field(name) for name in self.schema.names]

    def to_dataframe(self, session: Any, columns_of: Callable[[pa.Table], Sequence[Any]]) -> DataFrame:
        """What `columns_of` makes of each block, as c0, c1 and so on: users' names never reach SQL."""
        from pyspark.sql.pandas.types import from_arrow_schema

        schema = from_arrow_schema(_numbered(columns_of(empty(self.schema))).schema)
        blocks = session.createDataFrame(self.rdd.map(_row_of), "block binary", verifySchema=False)
        return blocks.mapInArrow(partial(_to_rows, schema=self.schema, columns_of=columns_of), schema)


def with_positions(blocks: Blocks) -> Blocks:
    """Adds `POSITION`, each row's place in the table."""
    starts = [0, *accumulate(blocks.rdd.mapPartitions(_count_rows).collect())]
    return replace(
        blocks,
        rdd=blocks.rdd.mapPartitionsWithIndex(partial(_positioned, starts=starts)),
        schema=blocks.schema.append(pa.field(POSITION, pa.int64())),
    )


def _count_rows(blocks: Iterator[bytes]) -> list[int]:
    return [sum(len(unpack(block)) for block in blocks)]


def _positioned(partition: int, blocks: Iterator[bytes], starts: Sequence[int]) -> Iterator[bytes]:
    start = starts[partition]
    for table in map(unpack, blocks):
        yield pack(table.append_column(POSITION, arrow.from_numpy(start + np.arange(len(table)))))
        start += len(table)


def _row_of(block: bytes) -> tuple[bytes]:
    return (block,)


def _numbered(columns: Sequence[Any]) -> pa.Table:
    return pa.table(columns, names=[f"c{at}" for at in range(len(columns))])


def _to_rows(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, columns_of: Callable[[pa.Table], Sequence[Any]]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for block in batch[0]:
            yield from _numbered(columns_of(conformed(unpack(block.as_buffer()), schema))).to_batches(1 << 16)
