"""Parquet, ORC and Feather."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from diagnose.load import limits
from diagnose.load.folder import File, reading
from diagnose.load.formats.source import RowSource
from diagnose.support import arrow

FEW_VALUES = 500


class ParquetFile(RowSource):
    format = "Parquet"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, [file])

    def _open(self, coded: Sequence[str] = ()) -> pa.Table:
        from pyarrow import parquet

        return parquet.ParquetFile(
            self.files[0].for_arrow(),
            coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262, and later dates would wrap
            read_dictionary=coded,
            pre_buffer=False,
            buffer_size=limits.MEGABYTE,
            page_checksum_verification=True,
        )

    def estimate_rows(self) -> float:
        with reading(self.name), self._open() as parquet:
            return float(parquet.metadata.num_rows)

    def _head(self, rows: int) -> pa.Table:
        with reading(self.name), self._open() as parquet:
            batch = next(parquet.iter_batches(rows), None)
            return pa.Table.from_batches([batch] if batch else [], parquet.schema_arrow)

    def read(self, columns: Sequence[str]) -> pa.Table:
        """Text with few values stays coded as the file has it, which is several times faster."""
        texts = [name for name in columns if arrow.is_text(self.sample[name].type)]
        coded = [name for name in texts if len(self.sample[name].unique()) < FEW_VALUES < len(self.sample)]
        with reading(self.name), self._open(coded) as parquet:
            return parquet.read(columns)


class OrcFile(RowSource):
    format = "ORC"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, [file])

    def _open(self) -> Any:
        from pyarrow import orc

        return orc.ORCFile(self.files[0].for_arrow())

    def estimate_rows(self) -> float:
        with reading(self.name):
            return float(self._open().nrows)

    def _head(self, rows: int) -> pa.Table:
        with reading(self.name):
            orc = self._open()
            return (pa.Table.from_batches([orc.read_stripe(0)]) if orc.nstripes else orc.read()).slice(
                0, rows
            )

    def read(self, columns: Sequence[str]) -> pa.Table:
        with reading(self.name):
            return self._open().read([self.sample.column_names.index(name) for name in columns])


class FeatherFile(RowSource):
    """Arrow's file format, and the stream format that Hugging Face datasets are saved in."""

    format = "Feather"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, [file])

    @cached_property
    def _is_stream(self) -> bool:
        return self.files[0].head(4) == b"\xff" * 4

    def _open(self, fields: list[int] | None = None) -> pa.RecordBatchReader:
        opener = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        return opener(self.files[0].for_arrow(), options=pa.ipc.IpcReadOptions(included_fields=fields))

    def estimate_rows(self) -> float:
        return self.files[0].size / (8 * max(1, int(self.sample.num_columns)))

    def _head(self, rows: int) -> pa.Table:
        with reading(self.name), self._open() as reader:
            batches = reader if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))
            batch = next(filter(len, batches), None)
            return pa.Table.from_batches([batch] if batch else [], reader.schema).slice(0, rows)

    def read(self, columns: Sequence[str]) -> pa.Table:
        fields = [self.sample.column_names.index(name) for name in columns]
        with reading(self.name), self._open(sorted(fields)) as reader:
            return reader.read_all()
