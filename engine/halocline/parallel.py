"""Blocks of work on a thread pool, in order and with bounded memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from threading import RLock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Result = TypeVar("Result")


def usable_cores() -> int:
    """All that this process may run on, unless HALOCLINE_THREADS sets another number."""
    if threads := os.environ.get("HALOCLINE_THREADS"):
        return max(1, int(threads))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_blocks(
    work: Callable[[Block], Result], blocks: Iterable[Block], *, workers: int | None = None
) -> Iterator[Result]:
    """Yield `work(block)` in order. Only one block more than there are workers is ever held.

    `work` gains from the threads only while it releases the GIL, as NumPy, SciPy's FFT, torch and
    `nogil` kernels do. Leaving the loop early drops the blocks that have not started.
    """
    workers = workers or usable_cores()
    if workers == 1:
        yield from map(work, blocks)
        return
    pending: deque[Future[Result]] = deque()
    with SINGLE_THREADED_BLAS:
        pool = ThreadPoolExecutor(workers, thread_name_prefix="block")
        try:
            for block in blocks:
                pending.append(pool.submit(work, block))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class _SingleThreadedBlas:
    """While blocks fill the cores, BLAS's own threads only spin against them.

    The limit is the whole process's, so the first pool sets it and the last one lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._pools = RLock(), 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._pools == 0:
                self._limit.enter_context(_blas(len(sys.modules)).limit(limits=1))
            self._pools += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._pools -= 1
            if self._pools == 0:
                self._limit.close()


SINGLE_THREADED_BLAS = _SingleThreadedBlas()


@lru_cache(maxsize=1)
def _blas(_modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring another."""
    return ThreadpoolController().select(user_api="blas")
