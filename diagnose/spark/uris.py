"""Open the files at a URI as one table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import TEXT, File
from diagnose.load.formats.versioned import INSIDE_TABLE, MARKS, stale_rows
from diagnose.load.quoting import listed
from diagnose.spark.cluster import Cluster, DataFrame, Rdd
from diagnose.spark.failures import cause_of, is_from_spark
from diagnose.spark.sources import Convert, FrameSource, LineSource


class ColumnarParts(FrameSource):
    """Spark reads a column that a part lacks as blank, so parts with a blank column are looked into."""

    def __init__(self, cluster: Cluster, frame: DataFrame, name: str, format: str) -> None:
        super().__init__(cluster, frame, name, format)
        self._saved_names = frame.columns
        self._keys = _folder_keys(frame.inputFiles())
        self._in_every_part: set[str] = set()

    def blocks(self, columns: Sequence[str], convert: Convert) -> Rdd:
        if unchecked := [name for name in columns if name not in self._in_every_part | self._keys]:
            self._require_in_every_part(unchecked)
            self._in_every_part.update(unchecked)
        return super().blocks(columns, convert)

    def _require_in_every_part(self, columns: Sequence[str]) -> None:
        from pyspark.sql import functions as f

        places = [self.names.index(name) for name in columns]
        fewest = f.array_min(f.array(*(f.count(f"c{at}") for at in places)))
        parts = self.frame.groupBy(f.input_file_name()).agg(fewest.alias("fewest"))
        for uri, _ in sorted(parts.where("fewest = 0").collect()):
            held = self.cluster.session.read.format(self.format).load(unquote(uri)).columns
            if missing := [self.names[at] for at in places if self._saved_names[at] not in held]:
                raise InputError(
                    f"{self.name}: {_name_of(unquote(uri))} lacks {listed(missing)}, which other parts have. "
                    "Save every part with the same columns."
                )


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
    except Exception as error:
        if not is_from_spark(error):
            raise
        raise InputError(
            f"{name}: Spark cannot open it: {cause_of(error)}. Correct diagnose.toml. A URI names Parquet, "
            ".orc or delimited files; give any other table to diagnose.check as a DataFrame."
        ) from error
    with cluster.jobs(f"reading {name}"):
        frame = _load(cluster.session, kind, uris, _folder_keys(files))
    if kind == "text":
        return LineSource(cluster, frame, name, "TSV" if file.suffix in (".tsv", ".tab") else "CSV")
    return ColumnarParts(cluster, frame, name, "ORC" if kind == "orc" else "Parquet")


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

    # Without merging, one part would decide which columns there are.
    frame = session.read.format(kind).load(list(uris), mergeSchema=True)
    if not keys & set(frame.columns):
        return frame
    keys = keys - set(session.read.format(kind).load(frame.inputFiles()[0]).columns)
    fields = [
        StructField(field.name, StringType()) if field.name in keys else field for field in frame.schema
    ]
    return session.read.format(kind).schema(StructType(fields)).load(list(uris))


def _name_of(uri: str) -> str:
    """The end of the path. The rest may hold a host or a password, which no report should."""
    steps = uri.partition("://")[2].rstrip("/").rpartition("@")[2].split("/")
    start = max((at for at, step in enumerate(steps) if not re.search(r"[=*]", step)), default=0)
    return "/".join(steps[start:])


def _folder_keys(files: Sequence[str]) -> set[str]:
    return set(re.findall(r"/([^/=]+)=", unquote(min(files, default=""))))
