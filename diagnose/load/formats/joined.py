"""Predictions in one file and labels in another, set side by side by their ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from diagnose.load.formats.source import RowSource
from diagnose.support import arrow


@dataclass(frozen=True)
class Side:
    source: RowSource
    columns: Mapping[str, str]  # each under its name in the joined table
    rows: pa.Array  # the source's row for each joined row, or null

    def take(self, names: Sequence[str], count: int | None = None) -> dict[str, pa.ChunkedArray]:
        saved = {name: self.columns[name] for name in names if name in self.columns}
        rows, table = self.rows[:count], self.source.sample
        if saved and (count is None or arrow.to_numpy(rows).max(initial=0) >= table.num_rows):
            table = self.source.read(list(saved.values()))
        return {name: arrow.without_views(table[column]).take(rows) for name, column in saved.items()}


class JoinedTable(RowSource):
    def __init__(self, predictions: Side, labelled: Side) -> None:
        self.sides = (predictions, labelled)
        files = [file for side in self.sides for file in side.source.files]
        super().__init__(" + ".join(side.source.name for side in self.sides), files)
        self.format = predictions.source.format

    def _columns(self, names: Sequence[str], count: int | None) -> pa.Table:
        first, second = (side.take(names, count) for side in self.sides)
        return arrow.table_of(first | second).select(names)

    def _head(self, rows: int) -> pa.Table:
        return self._columns([name for side in reversed(self.sides) for name in side.columns], rows)

    def read(self, columns: Sequence[str]) -> pa.Table:
        return self._columns(columns, None)

    def estimate_rows(self) -> float:
        return len(self.sides[0].rows)

    def locate(self, row: int) -> str:
        places = ((side.source, side.rows[row].as_py()) for side in self.sides)
        return " + ".join(source.locate(place) for source, place in places if place is not None)
