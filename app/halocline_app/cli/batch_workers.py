"""Run a batch's tasks in other processes, so that one which crashes takes no other with it."""

import multiprocessing
import os
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from threadpoolctl import threadpool_limits

from halocline.errors import InputError
from halocline.parallel import usable_cores
from halocline.progress import silent
from halocline_app.cli.batch_ledger import Outcome, Task
from halocline_app.cli.order import Order
from halocline_app.failures import explain

Outcomes = Generator[tuple[Task, Outcome], None, None]
_CONNECT_TIMEOUT_S = 10


def run_locally(order: Order, tasks: Sequence[Task], workers: int) -> Outcomes:
    """Each worker is a pool of its own: when it dies, only its own task has failed."""
    waiting = deque(tasks)
    workers = min(workers, len(tasks))
    threads = max(1, usable_cores() // max(1, workers))
    context = multiprocessing.get_context("spawn")
    running: dict[Future[Outcome], tuple[Task, ProcessPoolExecutor]] = {}
    idle: list[ProcessPoolExecutor] = []
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                pool = (
                    idle.pop()
                    if idle
                    else ProcessPoolExecutor(1, context, _limit_threads, (threads,))
                )
                task = waiting.popleft()
                running[pool.submit(_attempt, order, task)] = task, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    pool.shutdown()
                    yield task, _died(task)
                else:
                    idle.append(pool)
                    yield task, future.result()
    finally:
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown(cancel_futures=True)


def run_on_cluster(order: Order, tasks: Sequence[Task], address: str) -> Outcomes:
    """Dask gives the task of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install Halocline with its `cluster` extra."
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except OSError as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        futures = {client.submit(_attempt, order, task, pure=False): task for task in tasks}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except KilledWorker:
                yield futures[future], _died(futures[future])


def _attempt(order: Order, task: Task) -> Outcome:
    try:
        return Outcome(summary=order.run([task.input], task.output, silent))
    except Exception as error:
        message = explain(error).message
        return Outcome(error=message if task.input.name in message else f"{task.input}: {message}")


def _died(task: Task) -> Outcome:
    return Outcome(
        error=f"{task.input}: its worker died, perhaps for lack of memory. Run it alone."
    )


def _limit_threads(threads: int) -> None:
    os.environ["HALOCLINE_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    threadpool_limits(threads)
