"""Find the columns around the label and the score: group, item, row id, weight and time."""

import shlex
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import DateOrder
from diagnose.load.names import Words, families, family, has, without, words
from diagnose.load.quoting import quoted
from diagnose.load.rows import cells
from diagnose.load.rows.auction import find_bid, find_position
from diagnose.load.rows.columns import Column, role_words
from diagnose.load.rows.outcome import ambiguous, best, score_rank
from diagnose.load.rows.times import date_orders, times
from diagnose.support import arrow

_GROUPS = tuple(path for path in families("group") if path != "group.arms")
_ITEMS = ("item.plain", "item.thing")
_TIMES = ("time.plain", "time.day", "time.period")
_COUNTING = frozenset({"n", "num", "number", "nb", "count", "total", "new", "per", "last", "prev"})
_FEW_VALUES, _FEW_MODELS = 8, 50
_NEARLY_UNIQUE = 0.9
_NORMALISED = 0.02  # weights whose mean is this near to 1 were scaled to it
_ROW_ID_SHARE = 0.4  # below this share of distinct values, an `id` names something that has many rows


def entity_rank(name: Words, kinds: Sequence[str]) -> tuple[int, bool] | None:
    """Which of `kinds` a name identifies, and whether other words qualify it.

    `anon_user_id` is a user; `user_age` and `n_users` are not.
    """
    core = name
    while len(core) > 1 and (has(core[-1:], "common.identifier") or core[-1].isdigit()):
        core = core[:-1]
    if len(core) > 1 and core[0] in ("id", "sk"):
        core = core[1:]
    if len(core) == 2 and has(core[:1], "group.query") and has(core[1:], "common.wording"):
        core = core[:1]
    kind = next((at for at, path in enumerate(kinds) if has(core[-1:], path)), None)
    qualifiers = without(core[:-1], *kinds)
    if kind is None or not _COUNTING.isdisjoint(qualifiers) or has(qualifiers, "item.creator"):
        return None
    if kinds[kind] == "group.generic" and len(core) > 1:  # `age_group_id` is a feature
        return None
    is_said_to_be_id = core != name or core[-1] in ("uid", "qid")
    return (kind, len(core) > 1) if is_said_to_be_id or not qualifiers else None


def is_group_name(name: Words) -> bool:
    return entity_rank(name, _GROUPS) is not None


def _entities(columns: Sequence[Column], kinds: Sequence[str]) -> list[Column]:
    def rank(column: Column) -> tuple[int, bool, bool] | None:
        found = entity_rank(column.words, kinds)
        if found is None or pa.types.is_nested(column.values.type):
            return None
        if not has(column.words, "common.identifier") and _is_attribute(column):
            return None
        return *found, not column.is_named_as_id

    return best(columns, rank)


def _is_attribute(column: Column) -> bool:
    """Whether a column that is named for a person or a thing holds a flag, a count or a test's arm."""
    if column.has_fractions or (column.classes and column.classes <= family("group.arms", "split.test")):
        return True
    if has(column.words, "group.plain", "group.generic", "item.plain") and "is" not in words(column.name):
        return False
    # `device` may hold ios and android, and `visits` a count.
    few = _FEW_MODELS if has(column.words, "group.proxy") else _FEW_VALUES
    is_category = len(column.classes) <= few and column.distinct_share < 0.05
    is_count = column.name.lower().endswith("s") and column.matrix is not None and len(column.classes) < 30
    return column.is_boolean or is_category or is_count


def find_group(table: str, columns: Sequence[Column]) -> Column | None:
    found = _entities(columns, _GROUPS)
    partitions = {arrow.encode(column.values)[1].tobytes() for column in found} if len(found) > 1 else set()
    if len(partitions) > 1:
        raise ambiguous(table, "group", found)
    return next(iter(found), None)


def find_item(table: str, columns: Sequence[Column], kinds: Sequence[str] = _ITEMS) -> Column | None:
    """Choose the finest of several things shown, such as an ad and its creative."""
    return max(_entities(columns, kinds), key=lambda column: column.distinct_share, default=None)


def find_creator(table: str, columns: Sequence[Column]) -> Column | None:
    return find_item(table, columns, ("item.creator",))


def find_row_id(table: str, columns: Sequence[Column]) -> Column | None:
    return max(best(columns, _rank_as_row_id), key=lambda column: column.distinct_share, default=None)


def _rank_as_row_id(column: Column) -> int | None:
    name = column.words
    is_named = column.is_index or has(name, "common.identifier", "row_id.bare", "row_id.plain")
    if not is_named or column.has_fractions or pa.types.is_nested(column.values.type):
        return None
    kind = entity_rank(name, ("row_id.plain", "row_id.thing"))
    if kind == (0, False):
        return 0
    is_nearly_unique = column.distinct_share >= _NEARLY_UNIQUE
    if column.is_index or name in (("idx",), ("序号",)):
        # Row numbers that start again in every file identify nothing.
        return 3 if is_nearly_unique and not column.is_counter else None
    if len(name) == 1 and has(name, "row_id.bare"):
        return 2 if column.distinct_share >= _ROW_ID_SHARE else None
    return 1 if kind and is_nearly_unique else None


def find_weight(table: str, columns: Sequence[Column]) -> Column | None:
    def rank(column: Column) -> int | None:
        name = without(column.words, "weight.filler")
        if len(name) != 1 or not has(name, "weight.plain") or not column.is_mostly_numbers:
            return None
        return int(name == column.words)  # `sample_weight` is surer than `weight`

    found = best(columns, rank)
    if len({column.numbers.tobytes() for column in found}) > 1:
        raise ambiguous(table, "weight", found)
    return next(iter(found), None)


def refuse_physical_weight(table: str, weight: Column, others: Sequence[Column]) -> None:
    """Among other measurements, a bare `weight` may be a person's or a parcel's."""
    measures = [
        column
        for column in others
        if len(column.classes) > _FEW_VALUES and len(column.numbers) and score_rank(column.words) is None
        if not (column.is_named_as_id or column.is_index or column.is_counter)
    ]
    if len(weight.words) > 1 or not measures or not len(weight.numbers):
        return
    is_by_class = len(weight.classes) <= _FEW_VALUES and "1" in weight.classes
    if not (is_by_class or abs(np.nanmean(weight.numbers) - 1) < _NORMALISED):
        raise InputError(
            f"{table}: {weight.name!r} may hold row weights, or be an input as {measures[0].name!r} is. "
            f"Add --weight {shlex.quote(weight.name)} or --weight none."
        )


def time_rank(column: Column) -> tuple[int, int] | None:
    name = without(column.words, "time.filler") or column.words
    typed = pa.types.is_timestamp(column.values.type) or pa.types.is_date(column.values.type)
    kind = next((at for at, path in enumerate(_TIMES) if has(name, path)), 3 if typed else None)
    if kind is None or has(name, "time.never") or column.is_named_as_id:
        return None
    return int(bool(without(name, *_TIMES, "time.event"))), kind


def find_time(table: str, columns: Sequence[Column]) -> Column | None:
    return next(
        iter(best([c for c in columns if time_rank(c) is not None and _holds_dates(c)], time_rank)), None
    )


def _holds_dates(column: Column) -> bool:
    """Text is judged on a few rows from the middle, so that a damaged cell is reported and hides nothing."""
    values = pc.drop_null(column.values)
    if not len(column.numbers):
        values = values[len(values) // 2 :][:3]
    elif not (column.numbers > 1e5).any() and {"date", "datetime", "timestamp", "日期"}.isdisjoint(
        column.words
    ):
        return False  # small numbers are a spreadsheet's days only under such a name
    try:
        return not np.isnat(times(values, next(iter(date_orders(values)), None))).all()
    except (cells.BadCell, pa.ArrowException):
        return False


def settle_date_order(table: str, column: Column) -> DateOrder | None:
    orders = date_orders(column.values)
    if orders:
        orders = date_orders(column.rows.distinct([column.name])[column.name])
    if len(orders) > 1:
        raise InputError(
            f"{table}: time column {column.name!r}: {quoted([min(column.classes)])} may have the day or the "
            'month first. Write dates as 2026-03-09, or put date_order = "dmy" or "mdy" under [columns] '
            "in diagnose.toml."
        )
    return next(iter(orders), None)


def same_kind(first: str, second: str) -> bool:
    """Whether two names can mean the same ids: `uid` may be `user_id`, but `session_id` is not."""
    kinds = (*_GROUPS, *_ITEMS, "item.creator")
    found = {kinds[rank[0]] for name in (first, second) if (rank := entity_rank(role_words(name), kinds))}
    return len(found - {"group.generic"}) <= 1 or found in ({"group.plain", "group.person"}, set(_ITEMS))


def could_group(column: Column) -> bool:
    """Whether a column looks like ids, by its name or as text with many values."""
    if column.is_index or pa.types.is_nested(column.values.type):
        return False
    if column.is_named_as_id:
        return not column.has_fractions
    if is_group_name(column.words):
        return not _is_attribute(column)
    is_text = arrow.is_text(column.values.type) and not column.is_mostly_numbers and time_rank(column) is None
    return is_text and len(column.classes) >= 50 and column.distinct_share < 0.9


def named_as_row_id(columns: Sequence[Column]) -> list[Column]:
    """List the columns whose names identify a row, however often their values repeat."""
    return [
        column
        for column in columns
        if (len(column.words) == 1 and column.is_named_as_id)
        or (column.is_named_as_id and entity_rank(column.words, ("row_id.plain", "row_id.thing")))
    ]


# The roles that are found without a flag, in the order in which they take their columns.
FINDERS: Mapping[str, Callable[[str, Sequence[Column]], Column | None]] = {
    "group": find_group,
    "item": find_item,
    "id": find_row_id,
    "weight": find_weight,
    "time": find_time,
    "position": find_position,
    "bid": find_bid,
}
