"""A `Layout` says which column plays which role; `apply_layout` reads any batch of rows by it."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import DateOrder
from diagnose.datatypes.roles import ROLES, Holds
from diagnose.datatypes.sample import SampleKind
from diagnose.datatypes.table import GRADE, LABEL, SCORE, UNLABELLED, Field, Table
from diagnose.load import limits
from diagnose.load.quoting import quoted, requoted
from diagnose.load.rows import cells, grades
from diagnose.load.rows.columns import Place
from diagnose.load.rows.times import clock_times, times
from diagnose.support import arrow

CONDITION = Field.of("condition")


@dataclass(frozen=True)
class Selection:
    """The rows where a column has one of these values."""

    column: str
    values: tuple[str, ...]
    kind: SampleKind | None = None  # of the sample that they are


@dataclass(frozen=True)
class Layout:
    name: str  # of the table, for messages
    fields: Mapping[Field, str] = field(default_factory=dict)  # each with this table's name for its column
    places: Mapping[str, Place] = field(default_factory=dict)  # of those that are entries of a list
    positive: str | None = None  # as the user gave it
    negative: str | None = None
    score_against: str | None = None  # the other class's logit, to subtract
    score_place: Literal[0, 1] = 1  # the positive class's place, where a row holds a pair of scores
    scores_are_logits: bool = False
    date_order: DateOrder | None = None
    whole_floats: frozenset[str] = frozenset()  # text ids written as 12.0
    sample: Selection | None = None  # the rows to take, where the table holds several samples
    other_samples: tuple[Selection, ...] = ()
    task: Selection | None = None  # the rows to take, where the table stacks several tasks
    step: Selection | None = None  # the rows to take, where the table stacks several steps
    rival_scores: tuple[str, ...] = ()  # other columns that a model may have written
    notes: tuple[Note, ...] = ()

    @property
    def roles(self) -> tuple[tuple[str, str], ...]:
        """List each choice that users can make, as a role and its column."""
        listed = [role.name for role in ROLES.values() if role.help]
        return tuple(
            (role, column) for role in listed for key, column in self.fields.items() if key.role == role
        )

    @property
    def selections(self) -> tuple[Selection, ...]:
        return tuple(selection for selection in (self.sample, self.task, self.step) if selection)

    @property
    def columns(self) -> list[str]:
        """List the saved columns that `apply_layout` needs."""
        needed = [
            *self.fields.values(),
            self.score_against,
            *(selection.column for selection in self.selections),
        ]
        return list(dict.fromkeys(self.places[c].column if c in self.places else c for c in needed if c))

    def keeping(self, wanted: Callable[[Field, str], bool]) -> "Layout":
        fields = {key: column for key, column in self.fields.items() if wanted(key, column)}
        return replace(self, fields=fields, score_against=self.score_against if SCORE in fields else None)


def apply_layout(
    table: pa.Table,
    layout: Layout,
    locate: Callable[[int], str] | None = None,
    converted: dict[Hashable, Any] | None = None,
) -> Table:
    """Sort a batch of rows into roles.

    `locate` names a row's place in a message. Layouts of one table share their work through `converted`.
    """
    converted, kept = {} if converted is None else converted, _kept_rows(table, layout.selections)

    def read(key: Field, column: str, condition: Any = None) -> Any:
        role, place = ROLES[key.role], layout.places.get(column)
        how = (key.role, column, layout.selections)
        try:
            if how not in converted:
                values = cells.entry(table[place.column], place.entry) if place else table[column]
                values = values if kept is None else pc.take(values, arrow.from_numpy(kept))
                if key == LABEL and condition is not None:
                    numbers, is_outside = cells.numbers(values), condition != 1
                    values = pa.chunked_array(
                        [arrow.from_numpy(np.where(is_outside & (numbers == -1), 0, numbers))]
                    )
                converted[how] = _CONVERTERS[role.holds](values, layout, key)
        except (cells.BadCell, pa.ArrowException) as error:
            row = getattr(error, "row", None)
            if row is not None and kept is not None:
                row = int(kept[row])
            where = locate(row) if locate and row is not None else layout.name
            cause = error if isinstance(error, cells.BadCell) else requoted(str(error))
            raise InputError(f"{where}: {key.role.replace('_', ' ')} column {column!r}: {cause}") from None
        return converted[how]

    # If `read` called itself, the cycle would keep the whole file in memory until the next collection.
    condition = read(CONDITION, layout.fields[CONDITION]) if CONDITION in layout.fields else None
    columns = {key: read(key, column, condition) for key, column in layout.fields.items()}
    if layout.score_against:
        columns[SCORE] = _difference(columns[SCORE], read(SCORE, layout.score_against))
    if LABEL not in columns:
        columns[LABEL] = np.full(table.num_rows if kept is None else len(kept), UNLABELLED, np.int8)
    return Table(columns, layout.name)


def _kept_rows(table: pa.Table, selections: tuple[Selection, ...]) -> NDArray[np.intp] | None:
    marks = [
        arrow.among(
            cells.ids(table[selection.column], whole_floats=False).cast(pa.string()), selection.values
        )
        for selection in selections
    ]
    return np.flatnonzero(np.all(marks, axis=0)) if marks else None


def _labels(column: pa.ChunkedArray, layout: Layout, key: Field) -> NDArray[np.int8]:
    positive, is_graded = layout.positive if key == LABEL else None, GRADE in layout.fields
    if positive is None or not (is_graded or layout.negative is not None):
        return cells.labels(column, positive)
    return grades.labels(column, positive, layout.negative, is_graded)


def _scores(column: pa.ChunkedArray, layout: Layout, key: Field) -> NDArray[np.floating[Any]]:
    matrix = cells.vectors(column)
    if matrix is None:
        return cells.exact_numbers(column)
    if matrix.shape[1] == 1:
        return matrix[:, 0]
    positive, other = matrix[:, layout.score_place], matrix[:, 1 - layout.score_place]
    return _difference(positive, other) if layout.scores_are_logits else np.ascontiguousarray(positive)


def _difference(positive: NDArray[np.floating[Any]], other: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """Give the log-odds that a softmax over two logits stands for."""
    with np.errstate(invalid="ignore"):
        return positive.astype(np.float64) - other.astype(np.float64)


def _weights(column: pa.ChunkedArray, layout: Layout, key: Field) -> NDArray[np.float64]:
    values = cells.numbers(column).astype(np.float64, copy=False)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        row = int(bad.argmax())
        shown = "a blank" if np.isnan(values[row]) else quoted([f"{values[row]:g}"])
        raise cells.BadCell(
            row, f"{shown} is not a weight. Give every row a number of 0 or more, or add --weight none."
        )
    return values


def _ids(column: pa.ChunkedArray, layout: Layout, key: Field) -> pa.ChunkedArray:
    return cells.exact_ids(column, layout.fields[key] in layout.whole_floats)


def _feature(column: pa.ChunkedArray, layout: Layout, key: Field) -> pa.ChunkedArray:
    """Give floats or text, with null for blank. No cell of a feature may stop the run."""
    if key.role == "identifier":
        with suppress(cells.BadCell):
            return cells.ids(column, whole_floats=False)
    if pa.types.is_dictionary(column.type) and len(column):  # each value is converted once
        coded = column.unify_dictionaries().chunks
        values = _feature(pa.chunked_array([coded[0].dictionary]), layout, key)
        return values.take(pa.chunked_array([chunk.indices for chunk in coded]))
    column = arrow.plain(column)
    if not (arrow.is_number(column.type) or pa.types.is_boolean(column.type)):
        column = column.cast(pa.string())
        with suppress(pa.ArrowInvalid):
            column = cells.cast_text(column, pa.float64())
    if arrow.is_text(column.type):
        column = cells.tidy(column)
        with suppress(pa.ArrowInvalid):  # one file may hold True where another holds 1
            column = cells.cast_text(column, pa.bool_())
    try:
        cells.number_column(column[: limits.SAMPLE_ROWS])  # most text fails here, at no cost
        column = cells.number_column(column)
    except cells.BadCell:
        return column
    return arrow.blanked(column, arrow.to_numpy(pc.is_nan(column)))


_CONVERTERS: Mapping[Holds, Callable[[pa.ChunkedArray, Layout, Field], Any]] = {
    "labels": _labels,
    "gains": lambda column, layout, key: grades.gains(column),
    "marks": lambda column, layout, _: grades.indeterminate(
        column, layout.positive or "", layout.negative or "", GRADE in layout.fields
    ),
    "scores": _scores,
    "weights": _weights,
    "times": lambda column, layout, _: times(column, layout.date_order).view(np.int64),
    "clock": lambda column, layout, _: clock_times(column, layout.date_order).view(np.int64),
    "ids": _ids,
    "categories": lambda column, layout, key: cells.categories(
        column, layout.fields[key] in layout.whole_floats
    ),
    "features": _feature,
}
