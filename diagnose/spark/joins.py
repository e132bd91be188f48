"""Joins and counts by key. These are Spark's own, which spill to disk where one key is very common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import (
    LABEL,
    SCORE,
    UNLABELLED,
    WEIGHT,
    Field,
    Table,
)
from diagnose.engine.base import label_field, popularity_field, rows_field
from diagnose.engine.keys import common_type
from diagnose.spark.blocks import POSITION, Blocks, blocks_of, conformed
from diagnose.spark.cluster import Cluster, DataFrame
from diagnose.stats.ids import texts_of
from diagnose.stats.sums import SumsByKey
from diagnose.support import arrow


@dataclass(frozen=True)
class Added:
    """A column that a join adds."""

    type: pa.DataType
    values: Any  # a Spark column of the lookup table
    absent: float  # for rows that match nothing


def _cast(table: pa.Table, columns: Sequence[tuple[str, pa.DataType]]) -> list[pa.ChunkedArray]:
    return [table[name].cast(kind, safe=False) for name, kind in columns]


def _select(cluster: Cluster, blocks: Blocks, columns: Sequence[tuple[str, pa.DataType]]) -> DataFrame:
    return blocks.to_dataframe(cluster.session, partial(_cast, columns=columns))


def _typed(keys: Sequence[str], *tables: Blocks) -> list[tuple[str, pa.DataType]]:
    return [(key, common_type([table.schema.field(key).type for table in tables])) for key in keys]


def _extended(
    cluster: Cluster,
    left: Blocks,
    keys: Sequence[tuple[str, pa.DataType]],
    lookup: DataFrame,
    added: Mapping[Field, Added],
    blanks_match: bool = False,
) -> Blocks:
    """`lookup` starts with the keys, and holds each once. `blanks_match` concerns the first key alone.

    An added column replaces any of its name.
    """
    from pyspark.sql import functions as f

    kept = [(column.name, column.type) for column in left.schema if column.name not in (*added, POSITION)]
    columns = list(dict.fromkeys([*kept, *keys]))
    rows = _select(cluster, left, columns)
    pairs = [(rows[columns.index(key)], lookup[at]) for at, key in enumerate(keys)]
    equal = [a.eqNullSafe(b) if at or blanks_match else a == b for at, (a, b) in enumerate(pairs)]
    joined = rows.join(lookup, reduce(and_, equal), "left").select(
        *(rows[at] for at in range(len(kept))),
        *(
            f.coalesce(new.values, f.lit(new.absent)).alias(f"new{at}")
            for at, new in enumerate(added.values())
        ),
    )
    schema = pa.schema([*kept, *((str(name), new.type) for name, new in added.items())])
    rdd = blocks_of(joined, lambda table: conformed(table.rename_columns(schema.names), schema))
    return replace(left, rdd=rdd, schema=schema, in_file_order=False)


def mark(cluster: Cluster, left: Blocks, right: Blocks, name: Field, keys: Sequence[str]) -> Blocks:
    from pyspark.sql import functions as f

    typed = _typed(keys, left, right)
    seen = right.to_dataframe(cluster.session, partial(_once_each, columns=typed)).distinct()
    seen = seen.withColumn("seen", f.lit(True))
    return _extended(cluster, left, typed, seen, {name: Added(pa.bool_(), seen["seen"], False)}, True)


def _once_each(table: pa.Table, columns: Sequence[tuple[str, pa.DataType]]) -> list[pa.ChunkedArray]:
    keys = pa.table(_cast(table, columns), names=[name for name, _ in columns])
    return list(keys.group_by(keys.column_names, use_threads=False).aggregate([]).columns)


def match(cluster: Cluster, left: Blocks, right: Blocks, name: Field, keys: Sequence[str]) -> Blocks:
    from pyspark.sql import functions as f

    typed, (score, label) = _typed(keys, left, right), _typed([SCORE, LABEL], right)
    rows = _select(cluster, right, [*typed, score, label])
    *by, scores, labels = rows.columns
    # Spark ranks NaN above every number, so the lowest score is NaN only if all are.
    found = rows.groupBy(*by).agg(f.min(scores).alias("score"), f.max(labels).alias("label"))
    added = {
        name: Added(score[1], found["score"], np.nan),
        label_field(name): Added(label[1], found["label"], UNLABELLED),
    }
    return _extended(cluster, left, typed, found, added)


def agree_by_position(cluster: Cluster, left: Blocks, right: Blocks, keys: Sequence[str]) -> bool:
    from pyspark.sql import functions as f

    typed = _typed([POSITION, LABEL, *keys], left, right)
    a, b = (_select(cluster, blocks, typed) for blocks in (left, right))
    known = (a[1] != UNLABELLED) & (b[1] != UNLABELLED)
    equal = reduce(and_, (a[at].eqNullSafe(b[at]) for at in range(2, len(typed))), ~known | (a[1] == b[1]))
    agreeing, labelled = a.join(b, a[0] == b[0]).agg(f.count_if(equal), f.count_if(known)).first()
    return bool(agreeing == left.rows and (labelled or keys))


def _counts_in_block(
    table: pa.Table, key: str, spell: Callable[[pa.ChunkedArray], Any] | None
) -> list[pa.ChunkedArray]:
    outcomes = Table.from_arrow(
        table.select([name for name in (LABEL, SCORE, WEIGHT) if name in table.column_names])
    )
    rows = pa.table([table[key], table[LABEL]], names=["key", "label"]).filter(
        arrow.from_numpy(outcomes.usable())
    )
    counts = rows.group_by("key", use_threads=False).aggregate([("label", "count"), ("label", "sum")])
    return [spell(counts["key"]) if spell else counts["key"], counts["label_count"], counts["label_sum"]]


def _counts(cluster: Cluster, blocks: Blocks, key: str, as_text: bool = False) -> DataFrame:
    """Count the usable `rows` and the `positives` of each key, which is in c0."""
    from pyspark.sql import functions as f

    in_block = partial(_counts_in_block, key=key, spell=texts_of if as_text else None)
    by_key = blocks.to_dataframe(cluster.session, in_block).groupBy("c0")
    return by_key.agg(f.sum("c1").alias("rows"), f.sum("c2").alias("positives"))


def count_by(cluster: Cluster, left: Blocks, key: Field) -> tuple[Blocks, SumsByKey]:
    from pyspark.sql import functions as f

    counts = _counts(cluster, left, key).where(f.col("c0").isNotNull())
    sizes = np.array(counts.groupBy("rows").count().collect(), np.int64).reshape(-1, 2)
    popularity = f.try_divide(counts["positives"], counts["rows"] - counts["positives"])
    added = {
        rows_field(key): Added(pa.int64(), counts["rows"], 0),
        popularity_field(key): Added(pa.float64(), popularity, 0.0),
    }
    return _extended(cluster, left, _typed([key], left), counts, added), SumsByKey.of(
        sizes[:, 0], sizes[:, 1]
    )


def commonest(cluster: Cluster, blocks: Blocks, column: str, limit: int) -> tuple[list[str | None], int]:
    from pyspark.sql import functions as f

    counts = _counts(cluster, blocks, column, as_text=True)
    values = [row[0] for row in counts.orderBy(f.desc("rows"), f.asc_nulls_first("c0")).take(limit + 1)]
    return values[:limit], len(values) if len(values) <= limit else counts.count()


def count_distinct(cluster: Cluster, blocks: Blocks, keys: Sequence[str]) -> tuple[int, int]:
    from pyspark.sql import functions as f

    rows = _select(cluster, blocks, _typed(keys, blocks))
    by_key = rows.where(rows[0].isNotNull()).groupBy(*rows.columns).count()
    counted, distinct = by_key.agg(f.sum("count"), f.count("*")).first()
    return counted or 0, distinct
