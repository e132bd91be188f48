"""Excel workbooks: each sheet is a table."""

import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from diagnose.load import limits
from diagnose.load.folder import File, reading
from diagnose.load.formats.header import find_header
from diagnose.load.formats.source import MemoryTable, RowSource
from diagnose.support import arrow


def open_sheets(file: File) -> list[RowSource]:
    import openpyxl

    with reading(file.name, KeyError, SyntaxError, TypeError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        with zipfile.ZipFile(file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.require_sane_expansion(file.name, file.size, size)
        limits.require_memory(file.name, 4 * size)
        with file.path.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = {sheet.title: rows for sheet in book.worksheets if (rows := list(_rows(sheet)))}
    return [
        _table(file, f"{file.name}#{title}" if len(sheets) > 1 else file.name, rows)
        for title, rows in sheets.items()
    ]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for row in sheet.iter_rows(values_only=True):
        cells = ["" if value is None else str(value) for value in row]
        if "".join(cells).strip():
            yield cells


def _table(file: File, name: str, rows: list[list[str]]) -> RowSource:
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    names, first = find_header(rows[:200], width)
    columns = {name: arrow.texts([row[at] for row in rows[first:]]) for at, name in enumerate(names)}
    return MemoryTable(name, "Excel", arrow.table_of(columns), [file])
