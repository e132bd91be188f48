"""Choose the reader for a file."""

from dataclasses import replace
from functools import partial

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import FEATHER, JSON_LINES, ORC, PARQUET, PICKLES, File
from diagnose.load.formats import arrays, columnar, excel, records
from diagnose.load.formats.arrays import Array
from diagnose.load.formats.delimited import DelimitedFile
from diagnose.load.formats.source import RowSource


def open_table(file: File) -> RowSource:
    """A file that holds one table, without reading it yet."""
    if file.suffix in PARQUET or (file.suffix == ".part" and file.head(4) == b"PAR1"):
        return columnar.ParquetFile(file)
    if file.suffix in ORC or (file.suffix == ".part" and file.head(3) == b"ORC"):
        return columnar.OrcFile(file)
    if file.suffix in FEATHER:
        return columnar.FeatherFile(file)
    return records.JsonLinesFile(file) if file.suffix in JSON_LINES | {".json"} else DelimitedFile(file)


def open_file(file: File) -> list[RowSource] | list[Array]:
    """The tables in a file, or else the single columns in it."""
    if file.suffix in PICKLES:
        raise InputError(
            f"{file.name}: pickles are never loaded, because loading one can run code. Export it with "
            "frame.to_parquet('val.parquet'), or diagnose.save_run(folder, labels=..., scores=...)."
        )
    if file.suffix == ".xls":
        raise InputError(f"{file.name}: the old Excel format is not read. Save it as .xlsx or CSV.")
    if file.suffix in (".xlsx", ".xlsm"):
        return excel.open_sheets(file)
    if file.suffix in (".npy", ".npz"):
        return arrays.open_npy(file) if file.suffix == ".npy" else arrays.open_npz(file)
    if file.suffix == ".json" and not is_json_lines(file):
        return [
            arrays.in_memory(file, key, "JSON", partial(records.from_values, values))
            for key, values in records.json_columns(file.document).items()
        ]
    table = open_table(file)
    columns = arrays.columns_in(table)
    if len(columns) != 1 or table.sample.num_columns > 2:
        return [table]
    return [replace(columns[0], key="")] if columns[0].key in ("column 1", "0", "x") else columns


def is_json_lines(file: File) -> bool:
    if file.suffix in JSON_LINES:
        return True
    first, _, rest = file.text(1 << 16).lstrip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")
