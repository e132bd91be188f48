"""Find and read a run's artifacts into one `Run` a task, noting where each came from."""

from diagnose.load.assemble import Loaded, load
from diagnose.load.formats.source import RowSource
from diagnose.load.rows.all_rows import AllRows
from diagnose.load.rows.layout import Layout, apply_layout
from diagnose.load.rows.reader import LocalReader, RowReader
from diagnose.load.starter import write_settings

__all__ = [
    "AllRows",
    "Layout",
    "Loaded",
    "LocalReader",
    "RowReader",
    "RowSource",
    "apply_layout",
    "load",
    "write_settings",
]
