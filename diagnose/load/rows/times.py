"""Turn a column of dates, in any usual spelling, into UTC microseconds."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.options import DateOrder
from diagnose.load.quoting import quoted
from diagnose.load.rows.cells import BadCell, cast_text, first_failure, numbers, tidy
from diagnose.support import arrow

Times = NDArray[np.datetime64]

_NOT_A_TIME = np.iinfo(np.int64).min
_YEAR_LAST = r"^(?P<first>\d{1,2})[-/.](?P<second>\d{1,2})[-/.](?P<year>\d{4}|\d{2})\b"
_OFFSET = r"(:\d\d(?:\.\d+)?(?: [AP]M)?) ?[+-]\d\d(?::?\d\d)?\s*$"
_REMEDY = "Write dates as 2026-03-09 14:30:00 or as epoch seconds, or name another column with --time."
_CALENDAR_DIGITS = (6, 8, 10, 12, 14)  # from 202603 to 20260309143000
_EPOCH_SECONDS = (1e8, 5e9)  # 1973 to 2128
_REAL_TIMES = np.array(["1900-01-02", "2200-01-01"], "datetime64[us]")
_NEVER = (999912, 99991231, 29991231, 19000101, 99991231235959)
_EXCEL_DAYS = (25_569, 73_050)  # 1970 to 2099


def date_orders(column: pa.ChunkedArray) -> list[DateOrder]:
    """The orders in which dates such as 03/09/2026 can be read. Empty if there are no such dates."""
    column = arrow.plain(column)
    if not arrow.is_text(column.type):
        return []
    found = pc.drop_null(pc.extract_regex(tidy(column), _YEAR_LAST))
    if not len(found):
        return []
    first, second = (numbers(pc.struct_field(found, name)) for name in ("first", "second"))
    if (first == second).all() or (arrow.matches(column, r"^\s*\d+\.\d+\.").any() and second.max() <= 12):
        return ["dmy"]  # no country puts the month first and uses dots
    orders: dict[DateOrder, bool] = {"dmy": second.max() <= 12, "mdy": first.max() <= 12}
    return [order for order, fits in orders.items() if fits] or ["dmy"]


def times(column: pa.ChunkedArray, order: DateOrder | None) -> Times:
    """Dates that databases use for "never" or "unknown", such as 9999-12-31 and 1900-01-01, are blank."""
    stamps = _as_saved(column, order)
    is_placeholder = (stamps < _REAL_TIMES[0]) | (stamps >= _REAL_TIMES[1])
    return np.where(is_placeholder, np.datetime64("NaT", "us"), stamps) if is_placeholder.any() else stamps


def _as_saved(column: pa.ChunkedArray, order: DateOrder | None) -> Times:
    column = arrow.plain(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _microseconds(column)
    if arrow.is_text(column.type):
        column = tidy(column)
        if not arrow.matches(pc.drop_null(column)[:100], r"^\d+([.,]\d+)?([eE]\+?\d+)?$").all():
            return _from_text(column, order)
    return _from_numbers(numbers(column).astype(np.float64, copy=False))


def has_zone(column: pa.ChunkedArray) -> bool:
    """Whether these times say which zone's clock they were read from."""
    if pa.types.is_timestamp(column.type):
        return column.type.tz not in (None, "UTC")
    return arrow.is_text(column.type) and bool(arrow.matches(column, _OFFSET).any())


def clock_times(column: pa.ChunkedArray, order: DateOrder | None) -> Times:
    """What the clock showed: 09:00+08:00 gives 09:00."""
    column = arrow.plain(column)
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column)
    elif arrow.is_text(column.type):
        column = pc.replace_substring_regex(column, _OFFSET, r"\1")
    return times(column, order)


def _microseconds(column: pa.ChunkedArray) -> Times:
    stamps = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
    return arrow.to_numpy(stamps.cast(pa.int64()), _NOT_A_TIME).view("datetime64[us]")


def _from_numbers(values: NDArray[np.float64]) -> Times:
    known = (values > 0) & ~np.isin(values, _NEVER)  # 0 and -1 stand for "unknown"
    result = np.full(len(values), _NOT_A_TIME).view("datetime64[us]")
    if len(present := values[known]):
        low, high = present.min(), present.max()
        converted = _from_calendar(present, low, high)
        if converted is None:
            scales = [
                s for s in (1, 1e3, 1e6, 1e9) if _EPOCH_SECONDS[0] * s <= low <= high < _EPOCH_SECONDS[1] * s
            ]
            if scales:
                microseconds = present * (1e6 / scales[0])
            elif _EXCEL_DAYS[0] <= low <= high < _EXCEL_DAYS[1]:
                microseconds = np.rint((present - _EXCEL_DAYS[0]) * 86_400) * 1e6
            else:
                raise BadCell(
                    None, f"numbers such as {quoted([f'{low:g}', f'{high:g}'])} are not dates. {_REMEDY}"
                )
            converted = np.rint(microseconds).astype(np.int64).view("datetime64[us]")
        result[known] = converted
    return result


def _from_calendar(values: NDArray[np.float64], low: float, high: float) -> Times | None:
    """Read numbers such as 20260309, or give None if any is not a calendar date."""
    for digits in _CALENDAR_DIGITS:
        if 1970 <= low / 10 ** (digits - 4) <= high / 10 ** (digits - 4) < 2100:
            stamp = values.astype(np.int64) * 10 ** (14 - digits) + (10**6 if digits == 6 else 0)
            month, day, hour, minute, second = (stamp // 10**power % 100 for power in (8, 6, 4, 2, 0))
            if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (hour < 24) & (minute < 60)).all():
                months = ((stamp // 10**10 - 1970) * 12 + month - 1).view("datetime64[M]")
                seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second
                return np.asarray(months.astype("datetime64[us]") + seconds.view("timedelta64[s]"))
    return None


def _from_iso(text: pa.ChunkedArray) -> Times:
    with suppress(pa.ArrowInvalid):
        return _microseconds(cast_text(text, pa.timestamp("ns")))
    return _microseconds(cast_text(text, pa.timestamp("ns", "UTC")))


def _from_text(column: pa.ChunkedArray, order: DateOrder | None) -> Times:
    with suppress(pa.ArrowInvalid):
        return _from_iso(column)
    distinct = pa.chunked_array([pc.unique(column)])
    places = arrow.to_numpy(pc.index_in(column, value_set=distinct.chunk(0)))
    text = distinct
    for pattern, replacement in (
        (_YEAR_LAST, {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}[order or "ymd"]),
        (r"^([0-6]\d)-(\d+-\d)", r"20\1-\2"),
        (r"^([7-9]\d)-(\d+-\d)", r"19\1-\2"),
        (r"^(\d{4})\s*[/.年]\s*(\d+)\s*[/.月]\s*(\d+)日?,?\s*", r"\1-\2-\3 "),
        (r"^(\d{4})[-/.年](\d{1,2})月?$", r"\1-\2-01"),
        (r"^([A-Za-z]{3,9})[- ](\d{4})$", r"1 \1 \2"),
        (r"(\d+)[时点](\d+)分(\d+)秒", r"\1:\2:\3"),
        (r"上午\s*(.*)", r"\1 AM"),
        (r"下午\s*(.*)", r"\1 PM"),
        (r"^(\d{4})-(\d)-", r"\1-0\2-"),
        (r"^(\d{4}-\d\d)-(\d)\b", r"\1-0\2"),
        (r" (\d):", r" 0\1:"),
        (r" UTC$", "Z"),
        (r" $", ""),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    text = arrow.blanked(text, arrow.matches(text, r"^(000[01]|[2-9]999|4712)-\d\d-\d\d"))
    with suppress(pa.ArrowInvalid):
        return np.take(_from_iso(text), places)
    try:
        return np.take(_from_words(text), places)
    except ValueError:
        at = first_failure(text, _from_words)
        cause = f"{quoted([distinct[at].as_py()])} is not a date. {_REMEDY}"
        raise BadCell(int((places == at).argmax()), cause) from None


def _from_words(text: pa.ChunkedArray) -> Times:
    """Month names, AM and PM, and mixed time zones."""
    import pandas as pd

    # pandas would fill in today's date for a bare time, and swap an impossible month with the day.
    dated = arrow.matches(text, r"^\d{4}-(0\d|1[0-2])-|^\d{8}|\d.*[A-Za-z]{3}.*\d|[A-Za-z]{3}.*\d\D+\d")
    if not (dated | arrow.to_numpy(text.is_null())).all():
        raise ValueError("not a date")
    stamps = pd.to_datetime(text.to_pylist(), format="mixed", utc=True)
    return np.asarray(stamps.tz_localize(None), "datetime64[us]")
