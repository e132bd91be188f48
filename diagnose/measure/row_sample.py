"""A bounded sample of a table's rows with all their fields, for searches that cannot afford every row."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.datatypes.table import LABEL, UNLABELLED, WEIGHT, Field, Table, fields_of
from diagnose.stats.arrays import Bools, Floats, Ints, run_starts
from diagnose.stats.ids import dictionary, texts_of
from diagnose.support import arrow

ROWS_A_CLASS = 50_000
DRAW = Field.of("draw")
Hashes = NDArray[np.uint64]
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HASHED = ("label", "score", "weight", "time", "bid", "position", "slice", "feature", "group", "item")
_CLASSES = (UNLABELLED, 0, 1)


def _lowest_draws(labels: Ints, draws: Hashes) -> Ints:
    kept = []
    for label in _CLASSES:
        rows = np.flatnonzero(labels == label)
        kept.append(
            rows[draws[rows].argpartition(ROWS_A_CLASS)[:ROWS_A_CLASS]] if len(rows) > ROWS_A_CLASS else rows
        )
    rows = np.concatenate(kept)
    return rows[draws[rows].argsort()]


def _merged(parts: Sequence[Table]) -> Table:
    def joined(key: Field) -> Any:
        if not key.is_arrow:
            return np.concatenate([part[key] for part in parts])
        return pa.chunked_array([chunk for part in parts for chunk in part[key].chunks], parts[0][key].type)

    table = Table({key: joined(key) for key in parts[0].fields}, parts[0].name)
    return table.take(_lowest_draws(table[LABEL], table[DRAW]))


@dataclass(frozen=True)
class RowSample:
    """Up to `ROWS_A_CLASS` usable rows of each class, so that rare positives are all kept.

    Rows are drawn and ordered by a hash of their values. Use `weights` for any share, rate or mean.
    """

    table: Table = field(metadata={"merge": _merged})
    class_rows: Ints  # in the whole table: unlabelled, negative, positive

    @classmethod
    def of(cls, table: Table) -> "RowSample":
        usable = np.flatnonzero(table.usable(labelled=False))
        labels, draws = table[LABEL][usable], _draws(_hashes(table)[usable])
        kept = _lowest_draws(labels, draws)
        drawn = table.take(usable[kept]).with_columns({DRAW: draws[kept]})
        return cls(drawn, np.bincount(labels + 1, minlength=len(_CLASSES)))

    @property
    def all_rows(self) -> int:
        return int(self.class_rows.sum())

    @property
    def is_whole(self) -> bool:
        return self.table.rows == self.all_rows

    @property
    def stands_for(self) -> Floats:
        """Give the number of the table's rows that each row stands for."""
        return np.asarray(np.maximum(self.class_rows / ROWS_A_CLASS, 1)[self.table[LABEL] + 1])

    @property
    def weights(self) -> Floats:
        return self.stands_for * self.table[WEIGHT] if WEIGHT in self.table else self.stands_for

    @property
    def plain(self) -> Bools:
        """Mark the largest part that is a plain random sample, in which the classes keep their shares."""
        draws, fullest = self.table[DRAW], int(self.class_rows.argmax()) + UNLABELLED
        return (
            np.ones(len(draws), bool) if self.is_whole else draws <= draws[self.table[LABEL] == fullest].max()
        )

    @property
    def half(self) -> Bools:
        """Mark a random half of the rows, to search on one half and confirm on the other."""
        return np.asarray(self.table[DRAW] & np.uint64(1) == 1)


def _mix(hashes: Hashes, values: Any) -> Hashes:
    hashes ^= values
    hashes *= _ODD
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _hashes(table: Table) -> Hashes:
    """Ids in text are left out, since hashing them costs more than all else."""
    hashes = np.full(table.rows, _ODD)
    for key in fields_of(table, *_HASHED):
        column = table[key]
        if not key.is_arrow or arrow.is_number(column.type):
            values = arrow.to_numpy(column, 1) if key.is_arrow else column
            _mix(hashes, values.astype(np.float64, copy=False).view(np.uint64))
        elif key.role in ("slice", "feature"):
            codes, texts = dictionary(column)
            of_text = [zlib.crc32((text or "").encode()) for text in texts_of(texts).to_pylist()]
            _mix(hashes, np.array([*of_text, 0], np.uint64)[codes.values])
    return hashes


def _draws(hashes: Hashes) -> Hashes:
    """Number the copies of each row, or coarse rows would be drawn all together or not at all."""
    copies = np.zeros(len(hashes), np.uint64)
    if not (starts := run_starts(np.sort(hashes))).all():
        places = np.arange(len(hashes))
        copies[hashes.argsort()] = places - np.maximum.accumulate(np.where(starts, places, 0))
    return _mix(_mix(hashes, copies), _ODD)
