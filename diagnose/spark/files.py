"""Read a run folder's tables on the workers, with the loader's own readers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import File, reading
from diagnose.load.formats.columnar import FeatherFile, OrcFile, ParquetFile
from diagnose.load.formats.delimited import DelimitedFile
from diagnose.load.formats.opening import open_table
from diagnose.load.formats.parts import PartFiles
from diagnose.load.formats.records import JsonLinesFile
from diagnose.load.formats.source import RowSource
from diagnose.spark.blocks import pack, regrouped
from diagnose.spark.cluster import Cluster, Rdd, on_worker
from diagnose.spark.sources import Convert, FrameSource, LineSource

TASK_BYTES = 32 << 20
LARGEST_WHOLE_TEXT = 256 << 20


class RowGroups(ParquetFile):
    """A stretch of a large Parquet file."""

    def __init__(self, file: File, groups: range) -> None:
        super().__init__(file)
        self.groups = groups

    def read(self, columns: Sequence[str]) -> pa.Table:
        with reading(self.name), self._open() as parquet:
            return parquet.read_row_groups(self.groups, columns)

    def locate(self, row: int) -> str:
        with reading(self.name), self._open() as parquet:
            before = sum(parquet.metadata.row_group(at).num_rows for at in range(self.groups.start))
        return super().locate(before + row)


@dataclass(frozen=True)
class Piece:
    file: File
    size: float
    groups: range | None = None

    def open(self) -> RowSource:
        if not self.file.path.exists():
            raise InputError(
                f"{self.file.name}: a Spark worker cannot see this file. Put the run folder where every "
                "worker has it under the same path, or name the rows by a URI in diagnose.toml."
            )
        return open_table(self.file) if self.groups is None else RowGroups(self.file, self.groups)


def converted_blocks(cluster: Cluster, source: RowSource, columns: Sequence[str], convert: Convert) -> Rdd:
    """What `convert` makes of these columns, as blocks. Nothing is read until a job needs them."""
    if isinstance(source, DelimitedFile) and _is_worth_cutting(source):
        lines = cluster.session.read.text(f"file://{_without_patterns(source.files[0])}")
        source = LineSource(cluster, lines, source.name, source.format)
    if isinstance(source, FrameSource):
        return source.blocks(columns, convert)
    if isinstance(source, PartFiles | ParquetFile | DelimitedFile | FeatherFile | OrcFile | JsonLinesFile):
        tasks = _tasks(source.parts if isinstance(source, PartFiles) else [source], cluster)
        read = partial(_read, name=source.name, columns=columns, convert=convert)
        return cluster.context.parallelize(tasks, len(tasks)).flatMap(read)
    # Arrays, sheets and tables in the driver's memory are not made to be read in pieces.
    blocks = [pack(table) for table in regrouped([convert(source.read(columns), source.locate)])]
    return cluster.context.parallelize(blocks, max(len(blocks), 1))


def _is_worth_cutting(source: DelimitedFile) -> bool:
    file = source.files[0]
    is_bytewise = not source.dialect.encoding.startswith(("utf_16", "utf_32"))
    return file.size > LARGEST_WHOLE_TEXT and is_bytewise and file.compression in ("", ".gz", ".bz2")


def _without_patterns(file: File) -> str:
    return "".join(f"\\{sign}" if sign in "\\*?[]{}" else sign for sign in str(file.path.absolute()))


def _tasks(parts: Sequence[RowSource], cluster: Cluster) -> list[list[Piece]]:
    """Cut large Parquet files, and bundle small files, into tasks of like size."""
    whole = sum(part.files[0].size for part in parts)
    target = min(TASK_BYTES, whole / cluster.context.defaultParallelism)
    tasks: list[list[Piece]] = []
    size = target
    for part in parts:
        for piece in _pieces(part, target):
            if size + piece.size / 2 >= target:
                tasks.append([])
                size = 0
            tasks[-1].append(piece)
            size += piece.size
    return tasks


def _pieces(part: RowSource, target: float) -> list[Piece]:
    file = File(part.files[0].path.absolute(), part.files[0].name)
    if not isinstance(part, ParquetFile) or file.size < 2 * target:
        return [Piece(file, file.size)]
    with reading(file.name), part._open() as parquet:
        groups = parquet.num_row_groups
    count = max(min(groups, round(file.size / max(target, 1))), 1)
    spans = (range(at * groups // count, (at + 1) * groups // count) for at in range(count))
    return [Piece(file, file.size / count, span) for span in spans]


def _read(pieces: list[Piece], name: str, columns: Sequence[str], convert: Convert) -> Iterator[bytes]:
    with on_worker():
        parts = PartFiles(name, [piece.open() for piece in pieces])
        yield from map(pack, regrouped([convert(parts.read(columns), parts.locate)]))
