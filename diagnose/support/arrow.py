"""Move data between Arrow and NumPy through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which costs more than loading most runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def storage(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Unwrap an extension type, such as a tensor, to the ordinary type that holds its values."""
    return column.cast(column.type.storage_type) if isinstance(column.type, pa.BaseExtensionType) else column


def without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars hands over text and categories as views, which Arrow can neither take from nor write."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    return column.cast(pa.string()) if pa.types.is_string_view(kind) else column


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column without dictionary encoding, and with bytes and views as ordinary text."""
    column = without_views(column)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    column = storage(column)
    kind = column.type
    if pa.types.is_null(kind) or pa.types.is_binary(kind):
        return column.cast(pa.string())
    return column.cast(pa.float32()) if pa.types.is_float16(kind) else column  # few kernels take halves


def to_numpy(column: pa.ChunkedArray | pa.Array, blank: float = 0) -> NDArray[Any]:
    """A column of integers, floats or booleans, with `blank` for null. One whole chunk is not copied."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.int8()), blank).view(np.bool_)
    kind = (
        "f" if pa.types.is_floating(column.type) else "i" if pa.types.is_signed_integer(column.type) else "u"
    )
    dtype = np.dtype(f"{kind}{column.type.byte_width}")
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    parts = [
        np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * dtype.itemsize)
        for chunk in chunks
        if len(chunk)
    ]
    values = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
    return np.where(to_numpy(column.is_null()), dtype.type(blank), values) if column.null_count else values


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """A column from a vector, or a column of lists from a matrix."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(from_numpy(values.reshape(-1)), values.shape[1])
    if values.dtype.kind == "b":
        return from_numpy(values.view(np.int8)).cast(pa.bool_())
    if values.dtype.kind == "M":
        return pa.array(values.astype("datetime64[us]"))
    if values.dtype.kind not in "iuf":
        return pa.array(values)
    native = np.float64 if values.dtype.itemsize > 8 else values.dtype.newbyteorder("=")
    values = np.ascontiguousarray(values, native)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def texts(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def among(column: pa.ChunkedArray, values: Sequence[str]) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(column, value_set=texts(values).cast(column.type)))


def matches(column: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(column, pattern))


def blanked(column: pa.ChunkedArray, where: NDArray[np.bool_]) -> pa.ChunkedArray:
    return pc.if_else(from_numpy(where), pa.nulls(1, column.type)[0], column) if where.any() else column


def encode(column: pa.ChunkedArray) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct values, null among them as None, and each row's place in that list."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    if not encoded.num_chunks:
        return [], np.empty(0, np.int32)
    places = pa.chunked_array([chunk.indices for chunk in encoded.chunks])
    return encoded.chunks[-1].dictionary.to_pylist(), to_numpy(places)


def table_of(columns: dict[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))
