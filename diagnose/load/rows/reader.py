"""How rows are read once their layout is known: in memory here, or elsewhere by another engine."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.roles import ROLES
from diagnose.datatypes.table import SCORE, Table
from diagnose.load import limits
from diagnose.load.formats.frames import frame_table
from diagnose.load.formats.source import MemoryTable, RowSource
from diagnose.load.rows.all_rows import AllRows, RowsInReach
from diagnose.load.rows.cells import narrowed
from diagnose.load.rows.layout import Layout, apply_layout

Held_co = TypeVar("Held_co", covariant=True)


class RowReader(Protocol[Held_co]):
    """All that touches more than a table's first rows."""

    def open_frame(self, frame: Any, name: str) -> RowSource: ...

    def open_uri(self, *uris: str) -> RowSource: ...

    def all_rows(self, source: RowSource) -> AllRows: ...

    def read(self, source: RowSource, columns: Sequence[str]) -> Callable[[Layout], Held_co]:
        """Get ready to read the table by several layouts, which need these columns between them."""


class LocalReader:
    def open_frame(self, frame: Any, name: str) -> RowSource:
        return MemoryTable(name, "DataFrame", frame_table(frame, name))

    def open_uri(self, *uris: str) -> RowSource:
        scheme = uris[0].partition(":")[0]
        raise InputError(
            f"diagnose.toml: rows at {scheme}:// are read only by Spark. Add --engine spark, or copy them "
            "into the run folder."
        )

    def all_rows(self, source: RowSource) -> AllRows:
        limits.require_memory(source.name, limits.BYTES_PER_CELL * source.estimate_rows())
        return RowsInReach(source.read)

    def read(self, source: RowSource, columns: Sequence[str]) -> Callable[[Layout], Table]:
        row_bytes = max(limits.BYTES_PER_CELL * len(columns), limits.BYTES_PER_ROW)
        limits.require_memory(source.name, row_bytes * source.estimate_rows())
        saved = source.read(columns)
        converted: dict[Hashable, Any] = {}

        def by_layout(layout: Layout) -> Table:
            table = apply_layout(saved, layout, source.locate, converted)
            narrow = {}
            for key in table.fields:
                if ROLES[key.role].holds in ("ids", "features"):
                    how = ("narrowed", key.role, layout.fields[key], layout.selections)
                    narrow[key] = converted[how] = (
                        converted[how] if how in converted else narrowed(table[key])
                    )
            if SCORE in table:
                limits.require_memory(source.name, limits.WORKING_COPIES * _measured_bytes(table))
            is_in_parts = len(source.part_rows) > 1 and not layout.selections
            return replace(table.with_columns(narrow), part_rows=source.part_rows if is_in_parts else ())

        return by_layout


def _measured_bytes(table: Table) -> int:
    """Count the bytes that are sorted and joined. Ids become integers, and features are only sampled."""
    keys = [key for key in table.fields if ROLES[key.role].holds != "features"]
    return sum(min(table[key].nbytes, 8 * table.rows) for key in keys)
