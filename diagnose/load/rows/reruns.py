"""Tell files that score the same rows again from the parts of one table."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnose.datatypes.errors import InputError
from diagnose.load.formats.source import RowSource
from diagnose.load.rows import cells
from diagnose.load.rows.all_rows import as_keys, as_text, count_combinations
from diagnose.load.rows.bundles import role_of
from diagnose.load.rows.columns import Column, columns_of
from diagnose.support import arrow

_ENOUGH_ROWS = 20
_ENOUGH_OF_EACH_CLASS = 8
_ENDS = 4  # files that are compared at each end of a set
_MOST_KEYS = 4
_DISTINCT = 0.95  # of a key's values, for it to name rows
_RELABELLED = 0.02  # as a share of the rarer class


def have_same_order(first: RowSource, second: RowSource) -> bool:
    """Whether two files start with rows that differ only in their scores."""
    one, other = first.sample, second.sample
    columns = [column for column in columns_of(one) if role_of(column.name) != "score"]
    names = [column.name for column in columns if len(column.classes) > 1 and not column.has_fractions]
    is_comparable = bool(names) and one.num_rows >= _ENOUGH_ROWS and one.column_names == other.column_names
    return is_comparable and one.select(names).equals(other.select(names))


def have_same_labels(first: RowSource, second: RowSource) -> bool:
    """Whether two files of labels and scores alone hold as many rows of each class."""
    label, score, keys = _roles(first)
    if not (label and score) or keys or label not in second.sample.column_names:
        return False
    one, other = (count_combinations(as_text(table.read([label]))) for table in (first, second))
    return one == other and one.total() >= _ENOUGH_ROWS


def find_rerun(tables: Sequence[RowSource], copies_count: bool) -> tuple[RowSource, RowSource] | None:
    """Find two files whose first rows share ids, and whose labels agree wherever they do.

    Ids that restart in each file, and users who come back, do not keep their labels. Rows that also keep
    their scores are copies, which count only with `copies_count`.
    """
    ends = list(dict.fromkeys([*tables[:_ENDS], *tables[-_ENDS:]]))
    with suppress(InputError, cells.BadCell, pa.ArrowException):  # reading names what is damaged
        label, score, keys = _roles(ends[0]) if len(ends) > 1 else (None, None, [])
        if not (label and score):
            return None
        for key in keys:
            names = [label, score, *key]
            texts = {
                table: as_text(table.sample.select(names))
                for table in ends
                if {*names} <= {*table.sample.column_names}
            }
            ids = {table: as_keys(rows.select(key)) for table, rows in texts.items()}
            named = [table for table in ids if len(pc.unique(ids[table])) > _DISTINCT * len(ids[table])]
            for at, later in enumerate(named):
                for earlier in named[:at]:
                    if _share_rows(texts[earlier], texts[later], ids[earlier], ids[later], copies_count):
                        return earlier, later
    return None


def _share_rows(
    one: pa.Table, other: pa.Table, ids: pa.ChunkedArray, other_ids: pa.ChunkedArray, copies_count: bool
) -> bool:
    """Each table starts with its label and its score."""
    places = pc.index_in(ids, value_set=other_ids.combine_chunks())
    one, other = one.filter(places.is_valid()), other.take(places.drop_null())
    classes = Counter(one[0].to_pylist())
    rarer = classes.total() - max(classes.values(), default=0)
    if rarer < _ENOUGH_OF_EACH_CLASS or len(one) < _ENOUGH_ROWS:
        return False
    relabelled, rescored = (
        np.count_nonzero(arrow.to_numpy(pc.not_equal(one[at], other[at]))) for at in (0, 1)
    )
    return bool(relabelled <= _RELABELLED * rarer and (copies_count or 2 * rescored > len(one)))


def _roles(table: RowSource) -> tuple[str | None, str | None, list[list[str]]]:
    """Name the label, the score, and each set of columns that may tell one row from another."""
    columns = [c for c in columns_of(table.sample) if not pa.types.is_nested(c.values.type) and not c.place]
    label, score = (next((c.name for c in columns if role_of(c.name) == r), None) for r in ("label", "score"))
    if not (label and score):
        return label, score, []
    ids = [column for column in columns if _may_be_id(column)]
    # Numbers that restart in each file meet equal labels wherever lists have one pattern, such as 1, 0, 0.
    alone = [
        [c.name]
        for c in ids
        if c.distinct_share > _DISTINCT and not (c.is_counter and _is_patterned(table, label))
    ]
    together = [column.name for column in ids if column.is_named_as_id or role_of(column.name) == "group"]
    return label, score, alone[:_MOST_KEYS] + [together] * (len(together) > 1)


def _may_be_id(column: Column) -> bool:
    return role_of(column.name) not in ("label", "score") and not column.has_fractions


def _is_patterned(table: RowSource, label: str) -> bool:
    """Whether the labels are sorted, or come in runs of a few fixed lengths."""
    places = arrow.encode(as_text(table.sample.select([label]))[0])[1]
    return len(np.unique(np.diff(np.flatnonzero(np.diff(places))))) <= 2
