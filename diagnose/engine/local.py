"""The engine for rows that fit on one machine."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext

from diagnose.datatypes.table import Table, TableKey
from diagnose.engine.base import Item, Sums
from diagnose.engine.shard import Shard
from diagnose.engine.views import Splitter, View
from diagnose.stats.arrays import Floats
from diagnose.stats.sorted_classes import Order
from diagnose.stats.sums import total
from diagnose.support import threads

# Work often waits for a sort that other work has begun, so there are more threads than cores.
THREADS_A_CORE = 4


def scan(sums_of: Callable[[Table], Sums], table: Table) -> Sums:
    spans = threads.blocks(table.rows, 4 * threads.BLOCK_ROWS) or [slice(0)]
    return total(threads.parallel_map(lambda span: sums_of(table.take(span)), spans))


class LocalEngine:
    def __init__(self, tables: Mapping[TableKey, Table]) -> None:
        self._shard = Shard(tables)
        self._cores = threading.Semaphore(threads.WORKERS)

    def parallel_map(self, work: Callable[[Item], Sums], items: Iterable[Item]) -> list[Sums]:
        return threads.parallel_map(work, items, THREADS_A_CORE * threads.WORKERS)

    def in_file_order(self, table: TableKey) -> Table | None:
        return self._shard.tables[table]

    def scan(self, sums_of: Callable[[Table], Sums], table: TableKey) -> Sums:
        return scan(sums_of, self._shard.tables[table])

    def sum(self, sums_of: Callable[..., Sums], *views: View) -> Sums:
        return sums_of(*map(self._shard.rows, views))

    def sum_by(
        self,
        sums_of: Callable[..., Sums],
        splitter: Splitter,
        *views: View,
        codes: Sequence[int] | None = None,
    ) -> list[Sums]:
        def of_segment(code: int) -> Sums:
            # Each segment is a copy of its rows, so only a few are held at a time.
            with self._cores, threads.alone() if splitter.count > threads.WORKERS else nullcontext():
                return sums_of(*self._shard.each(views, (splitter, code)))

        self._shard.split(views[0], splitter)  # on every core, which no single segment has
        return threads.parallel_map(of_segment, range(splitter.count) if codes is None else codes)

    def sum_across(
        self,
        part_of: Callable[..., Item],
        sums_of: Callable[[list[Item]], Sums],
        splitter: Splitter,
        *views: View,
    ) -> Sums:
        return sums_of(self.sum_by(part_of, splitter, *views))

    def order(self, view: View) -> Order:
        return self._shard.rows(view).order

    def quantiles_by(self, levels: Sequence[float], splitter: Splitter, view: View) -> list[Floats]:
        return self.sum_by(lambda rows: rows.order_alone().quantiles(levels), splitter, view)
