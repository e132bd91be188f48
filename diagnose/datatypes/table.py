"""The one table type, from the reader to the engines."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.datatypes.roles import ROLES
from diagnose.support import arrow

UNLABELLED = -1
NO_TIME = np.iinfo(np.int64).min


class Field(str):
    """A column's role, and the user's name for it where the role may have several.

    It is text, so that Arrow and Spark can carry it as a column's name.
    """

    __slots__ = ()

    @classmethod
    def of(cls, role: str, name: str = "") -> Field:
        return cls(f"{role}:{name}")

    @property
    def role(self) -> str:
        return self.partition(":")[0]

    @property
    def name(self) -> str:
        return self.partition(":")[2]

    @property
    def is_arrow(self) -> bool:
        return self.role in ROLES and ROLES[self.role].holds in ("ids", "categories", "features")


LABEL = Field.of("label")  # 1, 0 or UNLABELLED; every table has it
SCORE = Field.of("score")  # float32 or float64, with NaN for none
WEIGHT = Field.of("weight")
GAUC_WEIGHT = Field.of("gauc_weight")
TIME = Field.of("time")  # microseconds in UTC, or NO_TIME
CLOCK = Field.of("clock")
ROW_ID = Field.of("id")
GIVEN = Field.of("given")
POSITION = Field.of("position")
BID = Field.of("bid")
GRADE = Field.of("grade")
INDETERMINATE = Field.of("indeterminate")
ROW = Field.of("row")  # its place in the file, from 0
BUCKET = Field.of("bucket")  # only in a leaderboard; see stats/sketch.py


class TableKey(NamedTuple):
    """Says whose rows a table holds, and which."""

    model: str
    sample: str


VALIDATION = TableKey("current", "validation")
SAMPLED = TableKey("current", "sampled")
TRAINING = TableKey("current", "training")
SERVED = TableKey("current", "served")
BASELINE = TableKey("baseline", "validation")


class HeldTable(Protocol):
    """What is known of a table wherever its rows are held."""

    @property
    def name(self) -> str: ...
    @property
    def rows(self) -> int: ...
    @property
    def fields(self) -> Sequence[Field]: ...


Held = TypeVar("Held", bound=HeldTable)


def fields_of(table: HeldTable | None, *roles: str) -> list[Field]:
    """List a table's fields of these roles, in the order of the roles."""
    return [field for role in roles for field in (table.fields if table else ()) if field.role == role]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by field. Neither the table nor its columns are ever changed."""

    columns: Mapping[Field, Any]
    name: str = ""  # for messages
    part_rows: tuple[int, ...] = ()  # rows in each part file, where there are several

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Table:
        pairs = zip(map(Field, table.column_names), table.columns, strict=True)
        return cls({field: column if field.is_arrow else arrow.to_numpy(column) for field, column in pairs})

    def to_arrow(self) -> pa.Table:
        return arrow.table_of(
            {str(field): c if field.is_arrow else arrow.from_numpy(c) for field, c in self.columns.items()}
        )

    @property
    def rows(self) -> int:
        return len(self[LABEL])

    @property
    def fields(self) -> list[Field]:
        return list(self.columns)

    def __getitem__(self, field: Field) -> Any:
        return self.columns[field]

    def __contains__(self, field: Field) -> bool:
        return field in self.columns

    def with_columns(self, columns: Mapping[Field, Any]) -> Table:
        return replace(self, columns={**self.columns, **columns})

    def without(self, fields: Collection[Field]) -> Table:
        return replace(self, columns={field: self[field] for field in self.columns if field not in fields})

    def take(self, rows: slice | NDArray[np.integer[Any]]) -> Table:
        def part(field: Field) -> Any:
            by_arrow = field.is_arrow and not isinstance(rows, slice)
            return self[field].take(arrow.from_numpy(np.asarray(rows))) if by_arrow else self[field][rows]

        return Table({field: part(field) for field in self.columns}, self.name)

    def usable(self, labelled: bool = True) -> NDArray[np.bool_]:
        """Mark the rows with a score and a positive weight, and with a label if that is needed."""
        keep: NDArray[np.bool_] = self[SCORE] == self[SCORE] if SCORE in self else np.ones(self.rows, bool)
        if WEIGHT in self:
            keep &= self[WEIGHT] > 0
        if labelled:
            keep &= self[LABEL] != UNLABELLED
        return keep
