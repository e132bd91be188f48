"""The engine for rows that stay on a Spark cluster."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from diagnose.datatypes.table import VALIDATION, Table, TableKey, fields_of
from diagnose.engine.base import Item, Sums
from diagnose.engine.shard import SAME_GROUPS, Shard
from diagnose.engine.views import Segment, Splitter, View
from diagnose.spark.blocks import Blocks
from diagnose.spark.cluster import Cluster
from diagnose.spark.grid import Grid, Step, build_grids
from diagnose.spark.passes import Passes, Question
from diagnose.spark.shards import Shards, shuffle
from diagnose.stats.arrays import Floats
from diagnose.stats.sorted_classes import Order

Job = tuple[Callable[..., Any], Segment | None]  # a function of rows, and the segment that it is over


class SparkEngine:
    def __init__(self, cluster: Cluster, tables: Mapping[TableKey, Blocks]) -> None:
        self._cluster, self._tables, self._passes = cluster, tables, Passes(cluster)
        self._first_group = next(iter(fields_of(tables.get(VALIDATION), "group")), None)

    def parallel_map(self, work: Callable[[Item], Sums], items: Iterable[Item]) -> list[Sums]:
        return self._passes.parallel_map(work, list(items))

    def in_file_order(self, table: TableKey) -> Table | None:
        return None

    def scan(self, sums_of: Callable[[Table], Sums], table: TableKey) -> Sums:
        sums: Sums = self._passes.ask(self._shards(View(table)), Question(partial(_of_table, sums_of, table)))
        return sums

    def sum(self, sums_of: Callable[..., Sums], *views: View) -> Sums:
        sums: Sums = self._ask(sums_of, views, [None], lambda view: [self._grid(view)])[0]
        return sums

    def sum_by(
        self,
        sums_of: Callable[..., Sums],
        splitter: Splitter,
        *views: View,
        codes: Sequence[int] | None = None,
    ) -> list[Sums]:
        segments = [(splitter, code) for code in (range(splitter.count) if codes is None else codes)]
        return list(self._ask(sums_of, views, segments, lambda view: self._grids(view, segments, False)))

    def sum_across(
        self,
        part_of: Callable[..., Item],
        sums_of: Callable[[list[Item]], Sums],
        splitter: Splitter,
        *views: View,
    ) -> Sums:
        segments = [(splitter, code) for code in range(splitter.count)]
        sums: Sums = self._ask(
            part_of, views, segments, lambda view: self._grids(view, segments, False), sums_of
        )
        return sums

    def order(self, view: View) -> Order:
        return self._grid(view).order

    def quantiles_by(self, levels: Sequence[float], splitter: Splitter, view: View) -> list[Floats]:
        grids = self._grids(view, [(splitter, code) for code in range(splitter.count)], True)
        return [grid.order.quantiles(levels) for grid in grids]

    def _ask(
        self,
        sums_of: Callable[..., Any],
        views: Sequence[View],
        segments: Sequence[Segment | None],
        grids_of: Callable[[View], list[Grid]],
        join: Callable[[list[Any]], Any] = list,
    ) -> Any:
        sent = {
            (view, segment): grid.histogram
            for view, grids in zip(views, self.parallel_map(grids_of, views), strict=True)
            for segment, grid in zip(segments, grids, strict=True)
        }
        jobs = [(sums_of, segment) for segment in segments]
        return self._passes.ask(
            self._shards(views[0]), Question(partial(_of_rows, jobs, views, join=join), sent)
        )

    def _grid(self, view: View) -> Grid:
        return self._passes.shared(replace(view, group=None), lambda: self._grids(view, [None], True)[0])

    def _grids(self, view: View, segments: Sequence[Segment | None], for_quantiles: bool) -> list[Grid]:
        """Groups play no part in a grid. A splitter's segments share one budget of edges."""
        view, splitter = (
            replace(view, group=None),
            next((segment[0] for segment in segments if segment), None),
        )

        def totals(steps: Mapping[int, Step]) -> list[Any]:
            jobs = [(step.sums_of, segments[at]) for at, step in steps.items()]
            question = Question(
                partial(_of_rows, jobs, [view]), edges=sum(step.edges for step in steps.values())
            )
            return list(self._passes.ask(self._shards(view), question))

        budget = self._cluster.sizes.grid_edges // (splitter.count if splitter else 1)
        return build_grids(totals, len(segments), budget, splitter is not None, for_quantiles)

    def _shards(self, view: View) -> Shards:
        """Tables that are compared group by group are shuffled together."""
        group = view.group or self._first_group
        keys: tuple[TableKey, ...] = (view.table,)
        if view.table in SAME_GROUPS and group == self._first_group:
            keys = tuple(key for key in SAME_GROUPS if key in self._tables)

        def shuffled() -> Shards:
            with self._cluster.jobs("shuffling the rows"):
                return shuffle(self._cluster, {key: self._tables[key] for key in keys}, group)

        return self._passes.shared((keys, group), shuffled)


def _of_table(sums_of: Callable[[Table], Sums], table: TableKey, shard: Shard) -> Sums:
    return sums_of(shard.tables[table])


def _of_rows(
    jobs: Sequence[Job], views: Sequence[View], shard: Shard, join: Callable[[list[Any]], Any] = list
) -> Any:
    return join([sums_of(*shard.each(views, segment)) for sums_of, segment in jobs])
