"""Columns that were saved one by one: npy files, the members of an npz file, and lists in text or JSON."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.load.folder import File, reading
from diagnose.load.formats.source import RowSource
from diagnose.load.limits import MOST_TASKS
from diagnose.load.names import has, words
from diagnose.support import arrow


@dataclass(frozen=True)
class Array:
    """One column. `load` gives its first rows, or all of them for None."""

    file: File
    key: str  # empty where the file holds nothing else
    format: str
    load: Callable[[int | None], pa.Array | pa.ChunkedArray]
    count: Callable[[], int]
    refusal: InputError | None = None  # why it cannot be loaded

    @property
    def column(self) -> str:
        return self.key or self.file.stem

    @property
    def name(self) -> str:
        return f"{self.file.name}#{self.key}" if self.key else self.file.name


class ArraySet(RowSource):
    """Arrays that describe the same rows. Those in `unused` were set aside, with the reason."""

    def __init__(self, arrays: Sequence[Array], unused: Sequence[InputError] = ()) -> None:
        self.unused = unused
        self.arrays: dict[str, Array] = {}
        self._twins: list[tuple[Array, Array]] = []
        for array in sorted(arrays, key=lambda array: array.format != "NumPy"):
            first = self.arrays.setdefault(array.column, array)
            if first.file.stem != array.file.stem:
                self._twins.append((first, array))
        files = list(dict.fromkeys(array.file for array in self.arrays.values()))
        super().__init__(" + ".join(file.name for file in files), files)
        self.format = arrays[0].format

    def only(self, columns: Sequence[str]) -> "ArraySet":
        wanted = [self.arrays[name] for name in columns]
        files = {array.file for array in wanted}
        shared = [
            pair for pair in self._twins if pair[0].column in columns or {a.file for a in pair} <= files
        ]
        narrowed = ArraySet(wanted, self.unused)
        narrowed._twins = shared
        return narrowed

    def estimate_rows(self) -> float:
        return min((array.count() for array in self.arrays.values() if array.format == "NumPy"), default=0)

    def _head(self, rows: int) -> pa.Table:
        heads = {name: array.load(rows) for name, array in self.arrays.items()}
        longest = max(map(len, heads.values()))
        for name, head in heads.items():
            chunks = head.chunks if isinstance(head, pa.ChunkedArray) else [head]
            heads[name] = pa.chunked_array([*chunks, pa.nulls(longest - len(head), head.type)])
        return arrow.table_of(heads)

    def read(self, columns: Sequence[str]) -> pa.Table:
        first, *others = (self.arrays[name] for name in columns)
        for other in others:
            if other.count() != first.count():
                raise _misaligned(
                    f"{first.name} has {first.count()} rows but {other.name} has {other.count()}"
                )
        for one, other in self._twins:
            if one.load(None).cast(pa.string()).to_pylist() != other.load(None).cast(pa.string()).to_pylist():
                raise _misaligned(
                    f"{one.file.name} and {other.file.name} both have {one.column!r}, and it differs"
                )
        return arrow.table_of({name: self.arrays[name].load(None) for name in columns})


def _misaligned(cause: str) -> InputError:
    return InputError(f"{cause}. Save them from the same rows, in the same order.")


def columns_in(source: RowSource) -> list[Array]:
    """A table's columns, to be set beside arrays from other files."""

    def column(name: str) -> Array:
        whole = cache(lambda: source.read([name])[name])
        return Array(
            source.files[0],
            name,
            source.format,
            lambda rows: whole() if rows is None else source.sample[name][:rows],
            lambda: len(whole()),
        )

    return [column(name) for name in source.sample.column_names if not name.startswith("Unnamed: ")]


def in_memory(file: File, key: str, format: str, build: Callable[[], Any]) -> Array:
    """An array whose values are all built the first time that any is needed."""
    column = cache(build)
    return Array(file, key, format, lambda rows: column().slice(0, rows), lambda: len(column()))


def open_npy(file: File) -> list[Array]:
    values = partial(np.load, file.path, mmap_mode="r")
    with reading(file.name, SyntaxError), file.path.open("rb") as stream:
        shape, dtype = _header(stream)
        label = _label_place(values()) if shape[1:] == (2,) and dtype.kind == "f" else None
    if label is None:
        return _arrays(file, "", shape, dtype, values)
    return [
        *_arrays(file, "label", shape[:1], dtype, lambda: values()[:, label]),
        *_arrays(file, "score", shape[:1], dtype, lambda: values()[:, 1 - label]),
    ]


def _label_place(pairs: NDArray[Any]) -> int | None:
    """Where the label is, if these are labels stacked with scores and not a score for each class."""
    is_binary = np.isin(pairs[: limits.SAMPLE_ROWS], (-1, 0, 1)).all(axis=0)
    place = int(is_binary.argmax())
    return place if is_binary.sum() == 1 and pairs[:, place].any() else None


def open_npz(file: File) -> list[Array]:
    def load(key: str) -> Any:
        with np.load(file.path) as members:
            return members[key]

    arrays = []
    with reading(file.name, SyntaxError), zipfile.ZipFile(file.path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.require_sane_expansion(
            file.name, file.size, max((m.file_size for m in members), default=0) // 8
        )
        for member in members:
            with archive.open(member) as stream:
                shape, dtype = _header(stream)
            key = member.filename.removesuffix(".npy")
            shown = "" if key == "arr_0" and len(members) == 1 else key
            arrays += _arrays(file, shown, shape, dtype, cache(partial(load, key)))
    return arrays


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    version = npy.read_magic(stream)
    shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(stream)
    if version == (3, 0) and dtype.names:  # this differs from format 2 only in that its names are UTF-8
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    return shape, dtype


def _arrays(
    file: File, key: str, shape: tuple[int, ...], dtype: np.dtype[Any], values: Callable[[], NDArray[Any]]
) -> list[Array]:
    """The columns in one NumPy array: none if it is a matrix of features or weights."""
    sides = [side for side in shape if side != 1] or [1]
    is_outcome = has(words(key or file.stem), "label.plain", "label.truth", "file.predictions")
    widest = MOST_TASKS if is_outcome else 2  # there may be a label and a score for each task
    if not shape or len(sides) > 2 or max(sides[1:], default=1) > widest or dtype.kind == "c":
        return []

    pickled = InputError(
        f"{file.name}: {key or 'it'} holds Python objects, and pickles are never loaded. "
        "Save it with a plain type, as in np.asarray(values, dtype=str) or dtype=float."
    )

    def load(field: str | None, rows: int | None) -> pa.Array:
        if dtype.hasobject:
            raise pickled
        limits.require_memory(file.name, sides[0] * dtype.itemsize)
        with reading(file.name):
            column = values().reshape(sides)[:rows]
            return arrow.from_numpy(np.array(column[field] if field else column))

    refusal = pickled if dtype.hasobject else None
    fields = dtype.names or (None,)
    return [Array(file, f or key, "NumPy", partial(load, f), lambda: sides[0], refusal) for f in fields]
