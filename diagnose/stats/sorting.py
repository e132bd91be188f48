"""Fast exact orderings.

NumPy's plain `sort` is several times faster than `argsort`, so keys and row numbers are packed into one
64-bit word and sorted as plain values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from diagnose.stats.arrays import Bools, Ints, Reals, run_starts
from diagnose.support import threads
from diagnose.support.threads import blocks, parallel_map

Values = TypeVar("Values", bound=NDArray[Any])
PackedKeys = NDArray[np.uint64]
ROW_BITS = 31
MAX_ROWS = 1 << ROW_BITS


def sort_in_place(values: Values, workers: int | None = None) -> Values:
    workers = workers or threads.available()
    if workers < 2 or len(values) <= threads.BLOCK_ROWS:
        values.sort()
    else:
        middle = len(values) // 2
        values.partition(middle)
        parallel_map(lambda half: sort_in_place(half, workers // 2), [values[:middle], values[middle:]])
    return values


def build(length: int, dtype: Any, make: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
    """Fill an array block by block, which keeps temporaries in the cache."""
    built = np.empty(length, dtype)

    def fill(block: slice) -> None:
        built[block] = make(block)

    parallel_map(fill, blocks(length))
    return built


def gather(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    return build(len(rows), values.dtype, lambda block: values.take(rows[block]))


def split(values: NDArray[Any], marks: Bools) -> tuple[NDArray[Any], NDArray[Any]]:
    """The marked values and the others, in any order.

    Copying the head and filling its holes from the tail is faster than a mask over every row.
    """
    marked = np.flatnonzero(marks)
    count = len(values) - len(marked)
    others = build(count, values.dtype, lambda block: values[block])
    others[marked[: marked.searchsorted(count)]] = values[count:].compress(~marks[count:])
    return values.take(marked), others


def sort_with_rows(
    length: int, keys_of: Callable[[slice], NDArray[Any]], row_bits: int = ROW_BITS, rows: Ints | None = None
) -> PackedKeys:
    """Sorted words that hold each row's key above its row number, or above its entry in `rows`."""

    def pack(block: slice) -> PackedKeys:
        words = keys_of(block).astype(np.uint64, copy=False) << np.uint64(row_bits)
        words |= (
            np.arange(block.start, block.stop, dtype=np.uint64)
            if rows is None
            else rows[block].view(np.uint32)
        )
        return np.asarray(words)

    return sort_in_place(build(length, np.uint64, pack))


def rows_of(words: PackedKeys, row_bits: int = ROW_BITS) -> Ints:
    mask = np.uint64((1 << row_bits) - 1)
    return build(len(words), np.int32, lambda block: words[block] & mask)


def stable_order(keys: Ints) -> Ints:
    """`argsort` for non-negative keys of up to 33 bits."""
    return rows_of(sort_with_rows(len(keys), lambda block: keys[block]))


def _flip_negatives(bits: NDArray[Any]) -> NDArray[Any]:
    """Make a float's bits, read as a signed integer, order as the float does. It is its own inverse."""
    flips = bits >> (8 * bits.itemsize - 1)
    flips &= np.iinfo(bits.dtype).max
    flips ^= bits
    return np.asarray(flips)


def ordered_bits(scores: Reals) -> NDArray[Any]:
    """Unsigned integers that order and tie as the scores do."""
    signed = _flip_negatives((scores + 0.0).view(f"i{scores.itemsize}"))  # adding 0 turns -0.0 into 0.0
    signed ^= np.iinfo(signed.dtype).min
    return signed.view(f"u{scores.itemsize}")


def scores_from_bits(bits: NDArray[np.uint32]) -> NDArray[np.float32]:
    return _flip_negatives(bits.view(np.int32) ^ np.iinfo(np.int32).min).view(np.float32)


@dataclass(frozen=True)
class ScoreCodes:
    """32-bit codes that order and tie as the scores do: a float32's own bits, else dense ranks."""

    of: Callable[[slice], NDArray[np.uint32]]
    decode: Callable[[NDArray[np.uint32]], Reals]


def score_codes(scores: Reals) -> ScoreCodes:
    if scores.dtype == np.float32:
        return ScoreCodes(lambda block: ordered_bits(scores[block]), scores_from_bits)
    rows, rising = sort_wide(scores, ordered_bits)
    starts = run_starts(rising)
    rising_ranks = np.cumsum(starts, dtype=np.uint32)
    ranks = np.empty_like(rising_ranks)
    parallel_map(lambda block: ranks.put(rows[block], rising_ranks[block] - 1), blocks(len(rows)))
    return ScoreCodes(lambda block: ranks[block], rising[starts].take)


def sort_wide(
    values: NDArray[Any], bits_of: Callable[[Any], PackedKeys], bits: int = 64
) -> tuple[Ints, NDArray[Any]]:
    """`argsort` and the sorted values, for values that `bits_of` orders in this many bits.

    It sorts by as many leading bits as fit beside the row number, then settles rows that share them.
    """
    row_bits = len(values).bit_length()
    shift, dropped = np.uint64(row_bits), np.uint64(max(bits + row_bits - 64, 0))
    words = sort_with_rows(len(values), lambda block: bits_of(values[block]) >> dropped, row_bits)
    rows = rows_of(words, row_bits)
    rising = gather(values, rows)
    descents = np.flatnonzero(rising[1:] < rising[:-1])
    if len(descents):
        prefixes = words[descents] >> shift
        prefixes = prefixes[run_starts(prefixes)] << shift
        starts = words.searchsorted(prefixes)
        lengths = words.searchsorted(prefixes | np.uint64((1 << row_bits) - 1), "right") - starts
        unsettled = np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
        settled = unsettled[rising[unsettled].argsort()]
        rows[unsettled], rising[unsettled] = rows[settled], rising[settled]
    return rows, rising
