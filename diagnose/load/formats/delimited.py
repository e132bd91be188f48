"""CSV, TSV and one-number-a-line text. Every cell is read as text, so that ids stay as written."""

import csv
import io
import mmap
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.load.folder import File, reading
from diagnose.load.formats import quotes
from diagnose.load.formats.header import find_header, is_number
from diagnose.load.formats.source import RowSource
from diagnose.support import arrow

_DELIMITERS = "\t;,|\x01， "
_HEAD_BYTES = limits.MEGABYTE // 2
_SNIFFED_LINES = 200


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str  # a space stands for any run of blanks
    columns: tuple[str, ...]
    skipped_lines: int  # the header and all above it


class DelimitedFile(RowSource):
    def __init__(self, file: File) -> None:
        super().__init__(file.name, [file])
        self._file = file
        self.format = "TSV" if file.suffix in (".tsv", ".tab") else "CSV"

    @cached_property
    def _lines(self) -> list[str]:
        """The first whole lines."""
        lines = io.StringIO(self._file.text(_HEAD_BYTES), newline="").readlines()
        if not any(line.strip() for line in lines):
            raise InputError(f"{self.name}: the file is empty. Save it again.")
        return lines[:-1] if len(lines) > 1 and len(self._file.head(_HEAD_BYTES + 1)) > _HEAD_BYTES else lines

    @cached_property
    def dialect(self) -> Dialect:
        lines = self._lines[:_SNIFFED_LINES]
        with reading(self.name, csv.Error):
            delimiter, width = _sniff(lines)
            reader = _rows(lines, delimiter)
            rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        columns, first = find_header(rows, width)
        if first and 1 < len(header := rows[first - 1]) < width and any(any(r[len(header) :]) for r in rows):
            if delimiter == ",":
                raise InputError(
                    f"{self.name}: its rows have {width} cells under a header of {len(header)}. "
                    "If numbers have decimal commas, save it with semicolons or decimal points."
                )
            columns = ["Unnamed: 0", *columns[:-1]]  # R writes no name above its row names
        return Dialect(self._file.encoding, delimiter, tuple(columns), ends[first - 1] if first else 0)

    def estimate_rows(self) -> float:
        return self._file.size * len(self._lines) / sum(map(len, self._lines))

    def _head(self, rows: int) -> pa.Table:
        text = "".join(self._lines[self.dialect.skipped_lines :][:rows])
        return self._parse(self._encode(text), 0, self.dialect.columns, strict=False)

    def read(self, columns: Sequence[str], cut_off_ok: bool = False) -> pa.Table:
        """`cut_off_ok` drops a last line that a killed job left short of cells."""
        dialect, file = self.dialect, self._file
        limits.require_memory(self.name, file.size * (0.5 + len(columns) / len(dialect.columns)))
        above = "".join(self._lines[: dialect.skipped_lines])
        if dialect.encoding != "utf_8" or dialect.delimiter in " ，" or cut_off_ok:
            text = file.text()[len(above) :]
            whole, newline, last = text.rpartition("\n")
            if cut_off_ok and newline and last.count(dialect.delimiter) < len(dialect.columns) - 1:
                text = whole
            return self._parse(self._encode(text), 0, columns)
        offset = len(above.encode()) + 3 * file.head(3).startswith(b"\xef\xbb\xbf")
        return self._parse(file.content() if file.compression else None, offset, columns)

    def locate(self, row: int) -> str:
        lines = io.StringIO(self._file.text(), newline="")
        reader = _rows(islice(lines, self.dialect.skipped_lines, None), self.dialect.delimiter)
        with reading(self.name, csv.Error):
            next(islice((cells for cells in reader if "".join(cells).strip()), row, None), None)
        return f"{self.name}, row {row + 1} (line {self.dialect.skipped_lines + reader.line_num})"

    def _encode(self, text: str) -> bytes:
        if self.dialect.delimiter == " ":
            text = re.sub(r"[ \t]+", " ", re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", text))
        return (text.replace("，", ",") if self.dialect.delimiter == "，" else text).encode()

    def _parse(
        self, data: bytes | None, offset: int, columns: Sequence[str], strict: bool = True
    ) -> pa.Table:
        """Parse `data`, or else the file itself, from `offset` on."""
        if (self._file.size if data is None else len(data)) <= offset:
            return arrow.table_of(dict.fromkeys(columns, arrow.texts([])))
        delimiter = self.dialect.delimiter.replace("，", ",")
        with reading(self.name):
            text = self._mapped() if data is None else data
        if rewritten := quotes.with_doubled_quotes(text, delimiter, offset):
            text = data = rewritten
        table = self._cells(data, offset, columns, strict)
        if strict and (line := quotes.runaway_line(text, delimiter, offset, table.num_rows)):
            raise InputError(
                f"{self.name}, line {self.dialect.skipped_lines + line}: a quotation mark opens a cell and "
                "does not close it, which hides the rows after it. Remove the mark, or quote the cell."
            )
        return _without_filler_rows(table)

    def _mapped(self) -> mmap.mmap:
        with self._file.path.open("rb") as stream:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)

    def _cells(self, data: bytes | None, offset: int, columns: Sequence[str], strict: bool) -> pa.Table:
        dialect = self.dialect
        ragged: list[Any] = []

        def on_ragged(row: Any) -> str:
            if not strict or not row.text.strip(f" \t\x1a{dialect.delimiter}") or row.text.startswith("#"):
                return "skip"
            ragged.append(row)
            return "error"

        def parse(careful: bool) -> pa.Table:
            with self._file.for_arrow() if data is None else pa.BufferReader(data) as stream:
                stream.seek(offset)
                return arrow_csv.read_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        column_names=dialect.columns, use_threads=not careful, block_size=4 * limits.MEGABYTE
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=dialect.delimiter.replace("，", ","),
                        newlines_in_values=careful or any('"' in line for line in self._lines),
                        invalid_row_handler=on_ragged if careful else None,
                    ),
                    arrow_csv.ConvertOptions(
                        include_columns=columns, column_types=dict.fromkeys(columns, pa.string())
                    ),
                )

        with reading(self.name):
            try:
                return parse(careful=False)
            except pa.ArrowInvalid:
                pass  # only a single thread can tell which row is at fault
            try:
                return parse(careful=True)
            except pa.ArrowInvalid as error:
                if not ragged:
                    raise
                row = ragged[0]
                raise InputError(
                    f"{self.locate(row.number - 1)}: expected {row.expected_columns} cells and found "
                    f"{row.actual_columns}. Mend or remove the row; the file may have been cut short."
                ) from error


def _rows(lines: Any, delimiter: str) -> Any:
    lines = list(lines)
    if rewritten := quotes.with_doubled_quotes("".join(lines).encode(), delimiter.replace("，", ",")):
        lines = io.StringIO(rewritten.decode(), newline="")
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=delimiter)


def _sniff(lines: list[str]) -> tuple[str, int]:
    """The delimiter that cuts the most rows into the same number of cells, and that number.

    `csv.Sniffer` fails on title rows and takes decimal commas for delimiters.
    """
    filled = [line for line in lines if line.strip()]
    best, most = (";", 1), 0.49
    for delimiter in _DELIMITERS:
        widths = [len(row) for row in _rows(filled, delimiter)]
        width, count = Counter(reversed(widths)).most_common(1)[0]
        if width > 1 and count / len(widths) > most and (best[1] == 1 or delimiter == ","):
            # Decimal commas are in every row but the header, so a comma must fit clearly better.
            best, most = (delimiter, width), count / len(widths) + 0.25
    one_column = "," not in filled[0] or all(re.fullmatch(r"-?0,\d{2,}\s*", line) for line in filled)
    if best == (",", 2) and one_column and all(map(is_number, filled[1:])):
        return ";", 1
    return best


def _without_filler_rows(table: pa.Table) -> pa.Table:
    """Drop rows of empty cells, and the header where files were joined end to end."""
    filler = np.ones(table.num_rows, bool)
    for name, column in zip(table.column_names, table.columns, strict=True):
        filler &= arrow.among(column, ["", " ", name])
        if not filler.any():
            return table
    return table if table.num_columns == 1 else pc.filter(table, arrow.from_numpy(~filler))
