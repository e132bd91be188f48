"""A table that was written as several part files, perhaps in Hive-style `key=value` folders."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load.formats.source import RowSource
from diagnose.load.quoting import listed
from diagnose.support import arrow
from diagnose.support.threads import parallel_map


class PartFiles(RowSource):
    def __init__(self, name: str, parts: Sequence[RowSource]) -> None:
        super().__init__(name, [part.files[0] for part in parts])
        self.format = parts[0].format
        # Spark writes a part of no bytes for a partition with no rows.
        self.parts = [part for part in parts if part.format == "Parquet" or part.files[0].size] or list(parts)

    def estimate_rows(self) -> float:
        return sum(part.estimate_rows() for part in self.parts)

    def _head(self, rows: int) -> pa.Table:
        tables: list[pa.Table] = []
        for part in self.parts:
            tables.append(with_keys(part.sample, _keys(part)))
            if sum(table.num_rows for table in tables) >= rows:
                break
        return concatenate(tables).slice(0, rows)

    def read(self, columns: Sequence[str]) -> pa.Table:
        tables = parallel_map(lambda part: _read_part(part, columns), self.parts, pa.cpu_count())
        self.part_rows = tuple(table.num_rows for table in tables)
        return concatenate(tables)

    def locate(self, row: int) -> str:
        starts = [0, *accumulate(self.part_rows)]
        at = bisect_right(starts, row) - 1
        return self.parts[at].locate(row - starts[at])


def _keys(part: RowSource) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in part.files[0].folder.split("/") if "=" in folder)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, value in pairs}


def with_keys(table: pa.Table, keys: dict[str, str]) -> pa.Table:
    for key, value in keys.items():
        if key not in table.column_names:
            repeated = arrow.texts([value]).take(arrow.from_numpy(np.zeros(table.num_rows, np.int8)))
            table = table.append_column(key, repeated)
    return table


def _read_part(part: RowSource, columns: Sequence[str]) -> pa.Table:
    held = part.sample.column_names
    if missing := [name for name in columns if name not in held and name not in _keys(part)]:
        raise InputError(
            f"{part.name}: it lacks {listed(missing)}, which other parts have. Save every part with the "
            "same columns."
        )
    table = part.read([name for name in columns if name in held] or held[:1])
    return with_keys(table, _keys(part)).select(columns)


def concatenate(tables: list[pa.Table]) -> pa.Table:
    tables = [table for table in tables if table.num_rows] or tables[:1]
    for name in tables[0].column_names:
        kinds = {table[name].type for table in tables if name in table.column_names} - {pa.null()}
        if len(kinds) > 1 and not all(map(pa.types.is_floating, kinds)):
            # Text holds every value of every part exactly.
            tables = [
                table.set_column(at, name, table[name].cast(pa.string()))
                if (at := table.schema.get_field_index(name)) >= 0
                else table
                for table in tables
            ]
    return pa.concat_tables(tables, promote_options="permissive")
