"""Tables that only Spark can open: a DataFrame of columns, or of lines of text."""

import tempfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.load.folder import File, reading
from diagnose.load.formats.delimited import DelimitedFile
from diagnose.load.formats.parts import with_keys
from diagnose.load.formats.source import RowSource, unique_names
from diagnose.spark.blocks import blocks_of, empty, unpack
from diagnose.spark.cluster import Cluster, DataFrame, Rdd


class Convert(Protocol):
    """What a worker makes of some rows. `locate` names a row's place in a message."""

    def __call__(self, table: pa.Table, locate: Any = None) -> pa.Table: ...


class FrameSource(RowSource):
    """`zone` is the time zone whose clock the timestamps follow."""

    def __init__(self, cluster: Cluster, frame: DataFrame, name: str, format: str, zone: str = "UTC") -> None:
        super().__init__(name)
        if frame.isStreaming:
            raise InputError(f"{name}: a stream has no end. Give a DataFrame of the rows saved so far.")
        self.cluster, self.format, self.names = cluster, format, unique_names(frame.columns)
        frame = frame.toDF(*(f"c{at}" for at in range(len(self.names))))
        self.frame = frame.select(*(_for_arrow(frame, field) for field in frame.schema))
        self._zone = zone

    def _first(self, rows: int) -> pa.Table:
        from pyspark.sql.pandas.types import to_arrow_schema

        with self.cluster.jobs(f"reading {self.name}"):
            first = blocks_of(self.frame.limit(rows), lambda table: table).collect()
        return pa.concat_tables(map(unpack, first)) if first else empty(to_arrow_schema(self.frame.schema))

    def _head(self, rows: int) -> pa.Table:
        return _in_zone(self._first(rows), self._zone).rename_columns(self.names)

    def read(self, columns: Sequence[str]) -> pa.Table:
        raise TypeError("These rows stay on the workers: use `blocks`.")

    def blocks(self, columns: Sequence[str], convert: Convert) -> Rdd:
        chosen = self.frame.select(*(f"c{self.names.index(name)}" for name in columns))
        zone = self._zone  # the source itself cannot travel to a worker
        return blocks_of(chosen, lambda table: convert(_in_zone(table, zone).rename_columns(columns)))


def _for_arrow(frame: DataFrame, field: Any) -> Any:
    """Intervals of months cannot cross to Arrow. As text, they do not stop other columns being read."""
    column = frame[field.name]
    return column.cast("string") if field.dataType.typeName() in ("interval", "yearmonthinterval") else column


def _in_zone(table: pa.Table, zone: str) -> pa.Table:
    columns = [
        column.cast(pa.timestamp(column.type.unit, zone))
        if pa.types.is_timestamp(column.type) and column.type.tz
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def session_zone(session: Any) -> str:
    """The zone in which Spark shows timestamps, as Arrow spells it: `GMT+8` is `+08:00`."""
    dates = session._jvm.org.apache.spark.sql.catalyst.util.DateTimeUtils
    zone: str = dates.getZoneId(session.conf.get("spark.sql.session.timeZone")).normalized().getId()
    return "UTC" if zone == "Z" else zone


class LineSource(FrameSource):
    """Delimited text. Spark only cuts it into lines, and the loader's own parser reads them.

    The first column holds the lines, and any others the keys of `key=value` folders.
    """

    def __init__(self, cluster: Cluster, lines: DataFrame, name: str, format: str) -> None:
        super().__init__(cluster, lines, name, format)
        self.frame = self.frame.withColumn("c0", self.frame["c0"].cast("binary"))

    @cached_property
    def _first_lines(self) -> pa.Table:
        return self._first(limits.SAMPLE_ROWS + 1)

    @cached_property
    def _parser(self) -> "LineParser":
        lines = self._first_lines[0].to_pylist()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "head.csv")
            path.write_bytes(b"\n".join(lines))
            head = _Head(File(path, self.name))
            above = frozenset(line.removeprefix(BOM_UTF8) for line in lines[: head.dialect.skipped_lines])
        return LineParser(head, above, tuple(self.names[1:]))

    def _head(self, rows: int) -> pa.Table:
        names = dict.fromkeys([*self._parser.head.dialect.columns, *self._parser.keys])
        return self._parser(self._first_lines, list(names), strict=False).slice(0, rows)

    def blocks(self, columns: Sequence[str], convert: Convert) -> Rdd:
        parse = partial(self._parser, columns=columns, strict=True)
        return blocks_of(self.frame, lambda lines: convert(parse(lines)))


class _Head(DelimitedFile):
    """A table's first lines. They settle the dialect, and travel to the workers with it."""

    def locate(self, row: int) -> str:
        return self.name

    def parse(self, data: bytes, columns: Sequence[str], strict: bool) -> pa.Table:
        held = self.dialect.columns
        with reading(self.name):
            data = self._encode(data.decode(self.dialect.encoding))
        return self._parse(data, 0, [name for name in columns if name in held] or held[:1], strict)


@dataclass(frozen=True)
class LineParser:
    head: _Head
    above: frozenset[bytes]  # the header and any title, which each part repeats
    keys: tuple[str, ...]

    def __call__(self, lines: pa.Table, columns: Sequence[str], strict: bool) -> pa.Table:
        tables = []
        for keys, folder_lines in self._by_folder(lines):
            body = (line for line in folder_lines if line.removeprefix(BOM_UTF8) not in self.above)
            tables.append(with_keys(self.head.parse(b"\n".join(body), columns, strict), keys).select(columns))
        return pa.concat_tables(tables)

    def _by_folder(self, lines: pa.Table) -> Iterator[tuple[dict[str, str], list[bytes]]]:
        """Lines need not match rows one to one, so each folder's are parsed apart."""
        text, *keys = lines.column_names
        if not keys:
            yield {}, lines[text].to_pylist()
            return
        for folder in lines.group_by(keys, use_threads=False).aggregate([(text, "list")]).to_pylist():
            values = (folder[key] or "" for key in keys)
            yield dict(zip(self.keys, values, strict=True)), folder[f"{text}_list"]
