"""Tables and columns that a caller holds in memory: pandas, Polars, Arrow, NumPy, tensors and lists."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load.formats.records import from_values
from diagnose.support import arrow
from diagnose.support.columns import require_same_index, without_tensor


def frame_table(frame: Any, name: str) -> pa.Table:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        # A named index, such as `user_id`, is a column like any other.
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        columns = [(level, frame.index.get_level_values(level)) for level in levels] + list(frame.items())
    elif isinstance(frame, Mapping):
        require_same_index({repr(key): values for key, values in frame.items()}, f"{name}: ")
        columns = list(frame.items())
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        table = pa.table(frame)
        arrays = list(map(arrow.without_views, table.columns))
        return pa.Table.from_arrays(arrays, table.column_names, metadata=table.schema.metadata)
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
        return arrow.without_views(values)
    values = without_tensor(values)
    if hasattr(values, "to_flat_index"):  # a pandas index, perhaps of several levels
        values = values.to_flat_index()
    if hasattr(values, "isna") and values.ndim == 1:  # pandas
        if re.search("interval|period", str(getattr(values.dtype, "categories", values).dtype)):
            return arrow.blanked(
                arrow.texts(list(map(str, values))), np.asarray(values.isna())
            )  # as from pd.cut
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
        return from_values([None if gap else value for value, gap in zip(values, values.isna(), strict=True)])
    if hasattr(values, "__arrow_c_stream__") and hasattr(values, "dtype"):  # Polars
        return arrow.without_views(pa.chunked_array(values))
    if not hasattr(values, "__len__") or isinstance(values, str | Mapping):
        raise InputError(f"{name}: a {type(values).__name__} is not a column. Give one value for each row.")
    if isinstance(values, list | tuple) or (array := np.asarray(values)).dtype == object:
        values = values.tolist() if np.ma.is_masked(values) else values
        return from_values([value.tolist() if hasattr(value, "tolist") else value for value in values])
    if array.ndim not in (1, 2):
        raise InputError(f"{name}: it has {array.ndim} dimensions. Give one value for each row.")
    column = arrow.from_numpy(array.reshape(-1))
    if np.ma.is_masked(values):
        column = arrow.blanked(column, np.ma.getmaskarray(values).reshape(-1))
    return column if len(column) == len(array) else pa.FixedSizeListArray.from_arrays(column, array.shape[1])
