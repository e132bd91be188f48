"""Answer many questions with one pass over the shards.

Work that asks runs in threads, which are counted. A pass starts when every one of them is waiting.
"""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from diagnose.datatypes.table import TableKey
from diagnose.engine.base import Item, Sums
from diagnose.engine.shard import Grids, Shard
from diagnose.spark.cluster import Cluster
from diagnose.spark.failures import JobFailed
from diagnose.spark.shards import Shards, tables_of
from diagnose.support.threads import parallel_map

MOST_EDGES_A_PASS = 3 << 20  # bounds what one pass sends and brings back


@dataclass(frozen=True)
class Question:
    sums_of: Callable[[Shard], Any]
    grids: Grids = field(default_factory=dict)
    edges: int = 0  # in what it carries besides grids, or in its answer


@dataclass(frozen=True, eq=False)
class _Waiting:
    shards: Shards
    question: Question
    answer: Future[Any] = field(default_factory=Future)


class Passes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._lock = threading.Lock()
        self._running = 1  # threads that may yet ask before the next pass; at first, the caller
        self._waiting: list[_Waiting] = []
        self._shared: dict[Hashable, Future[Any]] = {}
        self._sharers: Counter[Hashable] = Counter()
        self._failure: BaseException | None = None

    def ask(self, shards: Shards, question: Question) -> Any:
        waiting = _Waiting(shards, question)
        with self._lock:
            self._waiting.append(waiting)
        self._pause()
        return waiting.answer.result()

    def parallel_map(self, work: Callable[[Item], Sums], items: Sequence[Item]) -> list[Sums]:
        """The items run in the caller's place, and the last to finish hands that place back."""
        unfinished = len(items)

        def counted(item: Item) -> Sums:
            nonlocal unfinished
            try:
                return work(item)
            finally:
                with self._lock:
                    unfinished -= 1
                    is_last = not unfinished
                if not is_last:
                    self._pause()

        with self._lock:
            self._running += max(len(items) - 1, 0)
        return parallel_map(counted, items, workers=len(items))

    def shared(self, key: Hashable, compute: Callable[[], Sums]) -> Sums:
        """Compute a value once. Others that need it meanwhile count as waiting."""
        with self._lock:
            is_first, value = key not in self._shared, self._shared.setdefault(key, Future())
            waits = not (is_first or value.done())
            self._sharers[key] += waits
        if waits:
            self._pause()
        elif is_first:
            try:
                settle = partial(value.set_result, compute())
            except BaseException as error:
                settle = partial(value.set_exception, error)
            with self._lock:
                self._running += self._sharers.pop(key)
                settle()
        result: Sums = value.result()
        return result

    def _pause(self) -> None:
        """The last thread to stop running makes the pass."""
        with self._lock:
            self._running -= 1
            batch = [] if self._running else self._next_batch()
            self._running += len(batch)
        if not batch:
            return
        try:
            if self._failure:  # the run is lost, so no other question need start a job
                raise self._failure
            answers = self._run(batch[0].shards, [waiting.question for waiting in batch])
        except BaseException as error:
            self._failure = error
            for waiting in batch:
                waiting.answer.set_exception(error)
        else:
            for waiting, answer in zip(batch, answers, strict=True):
                waiting.answer.set_result(answer)

    def _next_batch(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        for waiting in self._waiting:
            room = max(MOST_EDGES_A_PASS, _edges(batch))
            if not batch or (waiting.shards is batch[0].shards and _edges([*batch, waiting]) <= room):
                batch.append(waiting)
        self._waiting = [waiting for waiting in self._waiting if waiting not in batch]
        return batch

    def _run(self, shards: Shards, questions: Sequence[Question]) -> list[Any]:
        with self._cluster.jobs("measuring"):
            sent = self._cluster.context.broadcast(questions)
            try:
                answer = partial(_answer, schemas=shards.schemas, sent=sent)
                rows, *answers = self._cluster.total(shards.rdd, answer, "measuring")
            finally:
                sent.destroy()
        if rows != shards.rows:
            raise JobFailed(
                f"Spark gave {shards.rows:,} rows at first and {rows:,} later. No report was made. "
                "Save the rows first if they are drawn at random, or if their source is still changing."
            )
        return answers


def _edges(batch: Sequence[_Waiting]) -> int:
    questions = [waiting.question for waiting in batch]
    grids = {id(grid): len(grid.edges) for question in questions for grid in question.grids.values()}
    return sum(grids.values()) + sum(question.edges for question in questions)


def _answer(
    blocks: Iterator[tuple[TableKey, bytes]], schemas: Mapping[TableKey, pa.Schema], sent: Any
) -> list[Any]:
    tables, questions = tables_of(blocks, schemas), sent.value
    shard = Shard(tables, {key: grid for question in questions for key, grid in question.grids.items()})
    return [
        sum(table.rows for table in tables.values()),
        *(question.sums_of(shard) for question in questions),
    ]
