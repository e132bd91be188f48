"""Joins and counts on tables that fit on one machine."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.table import LABEL, ROW, SCORE, TIME, UNLABELLED, Field, Table, TableKey
from diagnose.engine.base import Sums, label_field, popularity_field, rows_field
from diagnose.engine.keys import combine, encode_together
from diagnose.engine.local import LocalEngine, scan
from diagnose.stats.arrays import Bools, Ints, share
from diagnose.stats.ids import BLANK, Codes, dictionary, texts_of
from diagnose.stats.sorting import gather
from diagnose.stats.sums import SumsByKey
from diagnose.support import threads


class LocalBackend:
    def engine(self, tables: Mapping[TableKey, Table]) -> LocalEngine:
        return LocalEngine(tables)

    def scan(self, sums_of: Callable[[Table], Sums], table: Table) -> Sums:
        return scan(sums_of, table)

    def transform(self, table: Table, change: Callable[[Table], Table]) -> Table:
        return change(table)

    def numbered(self, table: Table) -> Table:
        return table.with_columns({ROW: np.arange(table.rows, dtype=np.int32)})

    def filter(self, table: Table, keep: Callable[[Table], Bools]) -> Table:
        return table.take(np.flatnonzero(keep(table)))

    def count_distinct(self, table: Table, keys: Sequence[Field]) -> tuple[int, int]:
        codes = _encode([table], keys)
        return int(np.count_nonzero(codes.values != BLANK)), int(
            _present(codes.values, codes.count)[:-1].sum()
        )

    def commonest(self, table: Table, field: Field, limit: int) -> tuple[list[str | None], int]:
        codes, values = dictionary(table[field])
        counts = np.bincount(codes.values[table.usable()] + 1, minlength=codes.count + 1)
        fewest = max(np.sort(counts)[-limit:][0], 1)
        texts = [None, *texts_of(values).to_pylist()]
        ranked = sorted(np.flatnonzero(counts >= fewest), key=lambda i: (-counts[i], i > 0, texts[i] or ""))
        return [texts[i] for i in ranked[:limit]], int(np.count_nonzero(counts))

    def same_order(self, left: Table, right: Table, keys: Sequence[Field]) -> bool:
        if left.rows != right.rows:
            return False
        known = (left[LABEL] != UNLABELLED) & (right[LABEL] != UNLABELLED)
        if ((left[LABEL] != right[LABEL]) & known).any() or not (known.any() or keys):
            return False
        return all(_equal(left[key], right[key]) for key in keys)

    def mark(self, left: Table, right: Table, new: Field, keys: Sequence[Field]) -> Table:
        # Each key rules out rows on the right, so that the next has fewer to encode.
        kept: Ints | None = None
        if TIME in keys:
            kept = np.flatnonzero((right[TIME] >= left[TIME].min()) & (right[TIME] <= left[TIME].max()))
        codes = None
        for key in keys:
            if kept is not None and not len(kept):
                return left.with_columns({new: np.zeros(left.rows, dtype=bool)})
            column = right[key] if kept is None else right[key].take(kept)
            of_key = encode_together([left[key], _distinct(column) if len(keys) == 1 else column])
            codes = of_key if codes is None else combine(codes, of_key)
            if key != keys[-1]:
                alive = _present(codes.values[: left.rows], codes.count)[codes.values]
                kept = np.flatnonzero(alive[left.rows :]) if kept is None else kept[alive[left.rows :]]
                codes = Codes(codes.values[alive], codes.count)
        assert codes is not None
        return left.with_columns(
            {new: _present(codes.values[left.rows :], codes.count)[codes.values[: left.rows]]}
        )

    def match(self, left: Table, right: Table, new: Field, keys: Sequence[Field] | None) -> Table:
        if keys is None:
            return left.with_columns({new: right[SCORE], label_field(new): right[LABEL]})
        codes = _encode([left, right], keys)

        def copy(field: Field, pick: np.ufunc, absent: float) -> Any:
            by_key = np.full(codes.count + 1, absent, right[field].dtype)
            pick.at(by_key, codes.values[left.rows :], right[field])
            by_key[BLANK] = absent
            return gather(by_key, codes.values[: left.rows])

        return left.with_columns(
            {new: copy(SCORE, np.fmin, np.nan), label_field(new): copy(LABEL, np.maximum, UNLABELLED)}
        )

    def count_by(self, table: Table, key: Field) -> tuple[Table, SumsByKey]:
        codes = _encode([table], [key])
        counted = table.usable() & (codes.values != BLANK)
        rows, positives = (
            np.bincount(codes.values[chosen], minlength=codes.count + 1)
            for chosen in (counted, counted & (table[LABEL] == 1))
        )
        added = {
            rows_field(key): gather(rows.astype(np.int32), codes.values),
            popularity_field(key): gather(share(positives, rows - positives), codes.values),
        }
        return table.with_columns(added), SumsByKey.of(rows[rows > 0], None)


def _encode(tables: Sequence[Table], keys: Sequence[Field]) -> Codes:
    """Number the rows of the tables, laid end to end. A row is blank if its first key is."""
    parts = [encode_together([table[key] for table in tables]) for key in keys]
    codes = reduce(combine, parts)
    codes.values[parts[0].values == BLANK] = BLANK
    return codes


def _equal(left: object, right: object) -> bool:
    if isinstance(left, np.ndarray):
        return bool(np.array_equal(left, np.asarray(right)))
    if left == right:
        return True
    first, second = np.split(encode_together([left, right]).values, 2)
    return bool(np.array_equal(first, second))


def _present(values: Ints, count: int) -> Any:
    """Mark the codes that occur. `BLANK` indexes the extra last place."""
    present = np.zeros(count + 1, dtype=bool)
    present[values] = True
    return present


def _distinct(column: Any) -> Any:
    """Give fewer rows that hold the same values."""
    if isinstance(column, np.ndarray) or not len(column):
        return column
    spans = threads.blocks(len(column), len(column) // threads.WORKERS + 1)
    return pa.chunked_array(threads.parallel_map(lambda span: column[span].unique(), spans))
