"""Tables that only Spark can open: a DataFrame, or files at a URI."""

import re
import tempfile
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.load.folder import TEXT, File, reading
from diagnose.load.formats.delimited import DelimitedFile
from diagnose.load.formats.parts import with_keys
from diagnose.load.formats.source import RowSource, unique_names
from diagnose.load.formats.versioned import INSIDE_TABLE, MARKS, stale_rows
from diagnose.spark.blocks import blocks_of
from diagnose.spark.cluster import Cluster, DataFrame, Rdd
from diagnose.spark.failures import cause_of, is_from_spark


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
        with self.cluster.jobs(f"reading {self.name}"):
            return self.frame.limit(rows).toArrow()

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
    from pyspark.sql.types import CalendarIntervalType, YearMonthIntervalType

    column = frame[field.name]
    return (
        column.cast("string")
        if isinstance(field.dataType, CalendarIntervalType | YearMonthIntervalType)
        else column
    )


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


def open_uris(cluster: Cluster, uris: Sequence[str]) -> FrameSource:
    """Parquet, ORC or delimited text, told apart by the files' names."""
    name = _name_of(uris[0]) + ", …" * (len(uris) > 1)
    try:
        for uri in uris:
            _refuse_table_format(cluster.session, uri)
        files = cluster.session.read.text(list(uris)).inputFiles()
        if not files:
            raise InputError(f"{name}: there is no file at this URI. Correct it in diagnose.toml.")
        file = File(Path(unquote(min(files).rpartition("/")[2])), name)
        kind = "orc" if file.suffix == ".orc" else "text" if file.suffix in TEXT - {".part"} else "parquet"
        frame = _load(cluster.session, kind, uris, set(re.findall(r"/([^/=]+)=", unquote(min(files)))))
    except Exception as error:
        if not is_from_spark(error):
            raise
        raise InputError(
            f"{name}: Spark cannot open it: {cause_of(error)}. Correct diagnose.toml. A URI names Parquet, "
            ".orc or delimited files; give any other table to diagnose.check as a DataFrame."
        ) from error
    if kind == "text":
        return LineSource(cluster, frame, name, "TSV" if file.suffix in (".tsv", ".tab") else "CSV")
    return FrameSource(cluster, frame, name, "ORC" if kind == "orc" else "Parquet")


def _refuse_table_format(session: Any, uri: str) -> None:
    path = session._jvm.org.apache.hadoop.fs.Path
    folder = path(uri)
    system = folder.getFileSystem(session._jsparkSession.sessionState().newHadoopConf())
    # From a partition or a pattern, climb to the table's own folder.
    while not folder.isRoot() and INSIDE_TABLE.search(folder.getName()):
        folder = folder.getParent()
    for root in filter(system.isDirectory, (path(uri), folder)):
        for format, mark in MARKS.items():
            if system.globStatus(path(root, mark)):
                raise stale_rows(_name_of(uri), format)


def _load(session: Any, kind: str, uris: Sequence[str], keys: set[str]) -> DataFrame:
    """The keys of `key=value` folders stay text, or Spark would read the id 007 as 7."""
    from pyspark.sql.types import StringType, StructField, StructType

    frame = session.read.format(kind).load(list(uris))
    if not keys & set(frame.columns):
        return frame
    in_file = session.read.format(kind).load(frame.inputFiles()[0]).columns
    fields = [
        field if field.name in in_file else StructField(field.name, StringType()) for field in frame.schema
    ]
    return session.read.format(kind).schema(StructType(fields)).load(list(uris))


def _name_of(uri: str) -> str:
    """The end of the path. The rest may hold a host or a password, which no report should."""
    steps = uri.partition("://")[2].rstrip("/").rpartition("@")[2].split("/")
    start = max((at for at, step in enumerate(steps) if not re.search(r"[=*]", step)), default=0)
    return "/".join(steps[start:])
