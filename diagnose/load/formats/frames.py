"""Tables and columns that a caller holds in memory: pandas, Polars, Arrow, NumPy, tensors and lists."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load.formats.records import from_values
from diagnose.support import arrow


def frame_table(frame: Any, name: str) -> pa.Table:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        # A named index, such as `user_id`, is a column like any other.
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        columns = [(level, frame.index.get_level_values(level)) for level in levels] + list(frame.items())
    elif isinstance(frame, Mapping):
        columns = list(frame.items())
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        return pa.table(frame)
    else:
        raise InputError(
            f"{name}: a {type(frame).__name__} is not a table. Give a DataFrame or a dict of arrays."
        )
    arrays = [as_column(values, f"{name}: column {key!r}") for key, values in columns]
    for (key, _), array in zip(columns, arrays, strict=True):
        if len(array) != len(arrays[0]):
            raise InputError(
                f"{name}: {columns[0][0]!r} has {len(arrays[0])} rows but {key!r} has {len(array)}. "
                "Give them for the same rows, in the same order."
            )
    return pa.Table.from_arrays(arrays, names=[str(key) for key, _ in columns])


def as_column(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "detach"):  # a PyTorch tensor
        values = values.detach().cpu()
        values = values.float() if "bfloat" in str(values.dtype) else values
    elif hasattr(values, "isna") and values.ndim == 1:  # pandas
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
        return from_values([None if gap else value for value, gap in zip(values, values.isna(), strict=True)])
    elif hasattr(values, "__arrow_c_stream__") and hasattr(values, "dtype"):  # Polars
        return pa.chunked_array(values)
    if not hasattr(values, "__len__") or isinstance(values, str | Mapping):
        raise InputError(f"{name}: a {type(values).__name__} is not a column. Give one value for each row.")
    if isinstance(values, list | tuple) or (array := np.asarray(values)).dtype == object:
        return from_values([value.tolist() if hasattr(value, "tolist") else value for value in values])
    if array.ndim not in (1, 2):
        raise InputError(f"{name}: it has {array.ndim} dimensions. Give one value for each row.")
    return arrow.from_numpy(array[:, 0] if array.shape[1:] == (1,) else array)
