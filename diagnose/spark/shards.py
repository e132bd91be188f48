"""Shuffle rows into shards that hold whole groups and fit on a worker."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import (
    SCORE,
    Field,
    Table,
    TableKey,
)
from diagnose.engine.keys import common_type
from diagnose.spark.blocks import Blocks, conformed, empty, pack, regrouped, unpack
from diagnose.spark.cluster import Cluster, Rdd, on_worker
from diagnose.stats.ids import blanks_of, dictionary
from diagnose.stats.sorting import MAX_ROWS, ordered_bits
from diagnose.support import arrow

FEWEST_ROWS_A_CORE = 1 << 16
Place = tuple[TableKey, int, int]  # where a piece came from: its table, partition and block


@dataclass(frozen=True, eq=False)
class Shards:
    rdd: Rdd  # of (table, block)
    schemas: Mapping[TableKey, pa.Schema]
    rows: int


def scrambled(values: NDArray[Any]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser: different 64-bit values stay different, in an order that looks random."""
    bits = values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def shuffle(cluster: Cluster, tables: Mapping[TableKey, Blocks], group: str | None) -> Shards:
    """A group's rows meet in one shard, whichever table they are in."""
    rows, cores = sum(blocks.rows for blocks in tables.values()), cluster.context.defaultParallelism
    count = max(-(-rows // cluster.sizes.shard_rows), min(cores, rows // FEWEST_ROWS_A_CORE), 1)
    count = count if count < cores else -(-count // cores) * cores  # no core idles in the last round
    # Row ids and features serve the joins alone.
    schemas = {
        name: pa.schema(
            field for field in blocks.schema if Field(field.name).role not in ("id", "feature", "identifier")
        )
        for name, blocks in tables.items()
    }
    kinds = [schema.field(group).type for schema in schemas.values() if group in schema.names]
    deal = partial(_deal, count=count, group=group, kind=common_type(kinds) if kinds else None)
    pieces = [
        blocks.rdd.mapPartitionsWithIndex(partial(deal, name=name, schema=schemas[name]))
        for name, blocks in tables.items()
    ]
    gathered = cluster.context.union(pieces) if len(pieces) > 1 else pieces[0]
    return Shards(cluster.keep(gathered.partitionBy(count, int).mapPartitions(_gather)), schemas, rows)


def _deal(
    partition: int,
    blocks: Iterator[bytes],
    name: TableKey,
    schema: pa.Schema,
    count: int,
    group: str | None,
    kind: pa.DataType,
) -> Iterator[tuple[int, tuple[Place, bytes]]]:
    with on_worker():
        for number, block in enumerate(blocks):
            table = conformed(unpack(block), schema)
            hashes = _hashes(table, partition, table[group].cast(kind) if group in schema.names else None)
            shards = (hashes % np.uint64(count)).astype(np.min_scalar_type(count))
            table = table.take(arrow.from_numpy(shards.argsort(kind="stable")))
            bounds = np.cumsum([0, *np.bincount(shards)]).tolist()
            for shard, (start, stop) in enumerate(pairwise(bounds)):
                if stop > start:
                    yield shard, ((name, partition, number), pack(table[start:stop]))


def _hashes(table: pa.Table, partition: int, ids: pa.ChunkedArray | None) -> NDArray[np.uint64]:
    """Rows with no group spread by score and partition. Their position could change in a retry."""

    def of_ungrouped(rows: Any) -> NDArray[np.uint64]:
        return scrambled(ordered_bits(arrow.to_numpy(table[SCORE])[rows])) + np.uint64(partition)

    if ids is None or ids.null_count == len(ids):
        return of_ungrouped(slice(None))
    if pa.types.is_integer(ids.type):
        hashes = scrambled(arrow.to_numpy(ids))
    else:
        from pandas.util import hash_array

        codes, distinct = dictionary(ids)
        hashes = hash_array(distinct.to_numpy(zero_copy_only=False), categorize=False)[codes.values]
    blanks = blanks_of(ids)
    hashes[blanks] = of_ungrouped(blanks)
    return hashes


def _gather(pieces: Iterable[tuple[int, tuple[Place, bytes]]]) -> Iterator[tuple[TableKey, bytes]]:
    """Join the pieces in a fixed order, whichever piece arrived first."""
    for name, of_table in groupby(sorted(piece for _, piece in pieces), key=lambda piece: piece[0][0]):
        for table in regrouped(unpack(block) for _, block in of_table):
            yield name, pack(table)


def tables_of(
    blocks: Iterable[tuple[TableKey, bytes]], schemas: Mapping[TableKey, pa.Schema]
) -> dict[TableKey, Table]:
    parts = {name: [empty(schema)] for name, schema in schemas.items()}
    for name, block in blocks:
        parts[name].append(unpack(block))
    if sum(len(table) for pieces in parts.values() for table in pieces) >= MAX_ROWS:
        raise InputError(
            f"One group holds over {MAX_ROWS:,} rows, which is the limit. Name a finer column with --group."
        )
    return {name: Table.from_arrow(pa.concat_tables(pieces)) for name, pieces in parts.items()}
