"""Work in cache-sized blocks on every core. NumPy releases the GIL, so threads suffice."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

BLOCK_ROWS = 1 << 18
WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


_thread = threading.local()


def available() -> int:
    """The threads that this thread's work may spread over."""
    return 1 if getattr(_thread, "alone", False) else WORKERS


@contextmanager
def alone() -> Iterator[None]:
    """Keep this job to one thread, since many such jobs fill the cores between them."""
    _thread.alone = True
    try:
        yield
    finally:
        _thread.alone = False


def blocks(length: int, size: int | None = None) -> list[slice]:
    """Cuts depend on the length alone, so results do not depend on the number of threads."""
    size = size or BLOCK_ROWS
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def parallel_map(work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> list[R]:
    """Work as `map` does, in threads."""
    items, workers = list(items), workers or available()
    if len(items) < 2 or workers < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class locked_cached_property(Generic[R]):
    """A cached property that makes other threads wait, on this instance alone, rather than repeat work."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> R:
        if instance is None:
            return self  # type: ignore[return-value]
        name, cache = self.compute.__name__, vars(instance)
        with cache.setdefault(f"{name} lock", threading.Lock()):
            if name not in cache:
                cache[name] = self.compute(instance)
        cache.pop(f"{name} lock", None)  # a lock cannot be sent to another process
        value: R = cache[name]
        return value


class Memo:
    """Values by key, each computed once while the other threads that need it wait."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, compute: Callable[[], R]) -> R:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = compute()
        value: R = self._values[key]
        return value
