"""Read labels that have more than two values: grades, and classes of which some are indeterminate."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.datatypes.table import UNLABELLED
from diagnose.load.rows import cells
from diagnose.support import arrow

_COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    ">=": operator.ge,
    "≥": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "≤": operator.le,
    "<": operator.lt,
}
_CUT = re.compile(rf"\s*({'|'.join(_COMPARISONS)})\s*(-?\d+(?:\.\d+)?)\s*")


def is_upward_cut(positive: str | None) -> bool:
    """Say whether `--positive` takes the grades from some number up."""
    cut = _CUT.fullmatch(positive or "")
    return cut is not None and _COMPARISONS[cut[1]] in (operator.ge, operator.gt)


def labels(column: pa.ChunkedArray, positive: str, negative: str | None, is_graded: bool) -> NDArray[np.int8]:
    """With no `negative`, every other value is negative. With one, other values have no label."""
    positives, known = _rows_with(column, positive, is_graded)
    negatives = known & ~positives if negative is None else _rows_with(column, negative, is_graded)[0]
    if (both := positives & negatives).any():
        raise cells.BadCell(int(both.argmax()), "it fits both --positive and --negative. Change one.")
    return np.where(positives | negatives, positives, np.int8(UNLABELLED)).astype(np.int8)


def indeterminate(
    column: pa.ChunkedArray, positive: str, negative: str, is_graded: bool
) -> NDArray[np.bool_]:
    """Mark the rows whose label is known, and is neither positive nor negative."""
    known = _rows_with(column, positive, is_graded)[1]
    return np.asarray(known & (labels(column, positive, negative, is_graded) == UNLABELLED))


def gains(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """A blank or negative grade gains nothing."""
    return np.nan_to_num(cells.numbers(column).astype(np.float64), nan=0, posinf=0).clip(0)


def _rows_with(
    column: pa.ChunkedArray, wanted: str, is_graded: bool
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the rows that have a value or pass a cut, and those that are not blank."""
    if is_graded and (cut := _CUT.fullmatch(wanted)):
        grades = cells.numbers(column)
        return _COMPARISONS[cut[1]](grades, float(cut[2])), ~np.isnan(grades)
    distinct, places = arrow.encode(cells.class_column(column))
    spellings, value = [cells.spelling(one) for one in distinct], cells.spelling(wanted)
    known = np.array([text is not None for text in spellings], bool)
    return (known & np.array([text == value for text in spellings], bool))[places], known[places]
