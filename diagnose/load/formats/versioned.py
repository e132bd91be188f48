"""Table formats whose files keep replaced and deleted rows. Only their logs tell which rows count."""

import re

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import File

# What shows each format, as a pattern under the table's own folder.
MARKS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
# The steps of a path below that folder.
INSIDE_TABLE = re.compile(r"[=*]|^data$|\.parquet$")


def stale_rows(name: str, format: str) -> InputError:
    return InputError(
        f"{name}: the files of this {format} table may hold rows that were replaced or deleted. Open the "
        "table with its own reader or Spark, and give the DataFrame to diagnose.check."
    )


def refuse_versioned(name: str, file: File) -> None:
    for folder in file.path.absolute().parents:
        for format, mark in MARKS.items():
            if any(folder.glob(mark)):
                raise stale_rows(name, format)
        if not INSIDE_TABLE.search(folder.name):
            return
