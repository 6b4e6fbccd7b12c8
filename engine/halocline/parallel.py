"""Blocks of work on a thread pool, in order and with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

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
