"""Opaque ids as small integer codes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from diagnose.stats.arrays import Ints, run_starts
from diagnose.stats.sorting import build, gather, stable_order
from diagnose.support import arrow, threads
from diagnose.support.threads import blocks, parallel_map

BLANK = -1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Codes:
    """Equal ids share a code under `count`; blank ids have `BLANK`. Some codes may go unused."""

    values: NDArray[np.int32]
    count: int


def encode_integers(ids: Ints) -> Codes:
    """Number a compact range directly; hash the rest into slots, and go round again for collisions."""
    if not len(ids):
        return Codes(np.zeros(0, np.int32), 0)
    if ids.itemsize < 8:
        ids = ids.astype(np.int64)
    ends = parallel_map(lambda block: (ids[block].min(), ids[block].max()), blocks(len(ids)))
    lowest = min(low for low, _ in ends)
    span = int(max(high for _, high in ends)) - int(lowest) + 1
    if span <= len(ids):
        return Codes(build(len(ids), np.int32, lambda block: ids[block] - lowest), span)
    return _encode_by_hash(ids.view(np.uint64), _GOLDEN_RATIO)


def _encode_by_hash(ids: NDArray[np.uint64], multiplier: np.uint64) -> Codes:
    probe = np.sort(ids[:: max(1, len(ids) >> 16)])
    mostly_distinct = np.count_nonzero(run_starts(probe)) > 0.98 * len(probe)
    # A small table stays in the cache, and suits ids that repeat.
    bits = len(ids).bit_length() + 1 if mostly_distinct else max(8, len(ids).bit_length() - 3)
    bits = min(bits, 30)
    owners = np.zeros(1 << bits, np.uint64)

    def claim(block: slice) -> NDArray[Any]:
        slots = ((ids[block] * multiplier) >> np.uint64(64 - bits)).view(np.int64)
        owners[slots] = ids[block]
        return slots

    slots = np.empty(len(ids), np.int32)
    for block in blocks(len(ids)):  # in order, so that the same id wins a slot on every run
        slots[block] = claim(block)
    claimed = owners != 0
    claimed[0] = True  # the id 0 hashes here, and looks like an empty slot
    numbers = np.cumsum(claimed, dtype=np.int32) - 1

    def settle(block: slice) -> Ints:
        claimed_slots = slots[block].astype(np.int64)
        slots[block] = numbers.take(claimed_slots)
        return np.flatnonzero(owners.take(claimed_slots) != ids[block]) + int(block.start)

    collided = np.concatenate(parallel_map(settle, blocks(len(ids))))
    count = int(numbers[-1]) + 1
    if len(collided):
        others = _encode_by_hash(ids[collided], np.uint64(int(multiplier) * int(_GOLDEN_RATIO) % 2**64))
        slots[collided] = others.values + count
        count += others.count
    return Codes(slots, count)


def blanks_of(column: pa.ChunkedArray) -> Ints:
    return np.flatnonzero(arrow.to_numpy(column.is_null())) if column.null_count else np.zeros(0, np.int64)


def texts_of(column: pa.ChunkedArray | pa.Array) -> Any:
    return column.cast(pa.string())


def encode(column: pa.ChunkedArray) -> Codes:
    if not pa.types.is_integer(column.type):
        return dictionary(column)[0]
    codes = encode_integers(arrow.to_numpy(column))
    codes.values[blanks_of(column)] = BLANK
    return codes


def dictionary(column: pa.ChunkedArray) -> tuple[Codes, pa.Array]:
    """Codes, and the value that each stands for. Each core encodes a piece; the pieces are then merged."""
    if not len(column):
        return Codes(np.zeros(0, np.int32), 0), pa.nulls(0, pa.string())
    if pa.types.is_dictionary(column.type):
        pieces = [(chunk.indices.cast(pa.int32()), chunk.dictionary) for chunk in column.chunks]
    else:
        spans = blocks(len(column), max(threads.BLOCK_ROWS, len(column) // threads.WORKERS + 1))
        pieces = parallel_map(lambda span: _indices_and_values(column[span]), spans)
    merged, values = _indices_and_values(pa.chunked_array([piece_values for _, piece_values in pieces]))
    numbers, start, parts = arrow.to_numpy(merged, BLANK), 0, []
    for indices, piece_values in pieces:
        renumbering = np.append(numbers[start : start + len(piece_values)], np.int32(BLANK))
        parts.append(gather(renumbering, arrow.to_numpy(indices, BLANK)))
        start += len(piece_values)
    return Codes(np.concatenate(parts), len(values)), values


def _indices_and_values(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.Array]:
    chunks = column.dictionary_encode().chunks  # which share one dictionary
    values = chunks[-1].dictionary if chunks else pa.nulls(0, column.type)
    return pa.chunked_array([chunk.indices for chunk in chunks], pa.int32()), values


@dataclass(frozen=True)
class Groups:
    """Each row's cluster. Codes under `named` are groups; a row with a blank group is a cluster alone."""

    codes: NDArray[np.int32]
    count: int
    named: int
    origins: NDArray[np.int32] | None = None  # once renumbered, the code that each had before

    @classmethod
    def of(cls, codes: Codes) -> Groups:
        values = codes.values
        if not len(values) or values.min() > BLANK:
            return cls(values, codes.count, codes.count)
        blanks, values = np.flatnonzero(values == BLANK), values.copy()
        values[blanks] = codes.count + np.arange(len(blanks))
        return cls(values, codes.count + len(blanks), codes.count)

    def take(self, rows: Ints | slice) -> Groups:
        return Groups(self.codes[rows], self.count, self.named, self.origins)

    def compact(self) -> Groups:
        """Renumber when most codes are unused, so that work by cluster follows the number of rows."""
        if self.count <= len(self.codes):
            return self
        order = stable_order(self.codes)
        rising = self.codes[order]
        starts = run_starts(rising)
        codes = np.empty_like(rising)
        codes[order] = np.cumsum(starts, dtype=np.int32) - 1
        distinct = rising[starts]
        return Groups(codes, len(distinct), int(distinct.searchsorted(self.named)), distinct)
