"""Run a batch's tasks in other processes, so that one which crashes takes no other with it."""

import logging
import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from halocline.errors import InputError
from halocline.io.identity import code_identity
from halocline.io.writing.output import abandon_writing, provenance_columns
from halocline.parallel import usable_cores
from halocline.progress import silent
from halocline.results.loading import stored_header
from halocline_app.cli.batch.ledger import Assignment, Outcome
from halocline_app.cli.order import Order
from halocline_app.failures import explain

Outcomes = Generator[tuple[Assignment, Outcome], None, None]
_ANSWER_TIMEOUT_S = 10
_POLL_S = 1.0
_GRACE_S = 2.0


def run_locally(order: Order, tasks: Sequence[Assignment], workers: int) -> Outcomes:
    """Each worker is a pool of its own: when it dies, only its own task has failed."""
    waiting = deque(tasks)
    workers = min(workers, len(tasks))
    threads = max(1, usable_cores() // max(1, workers))
    context = multiprocessing.get_context("spawn")
    # Workers end when this pipe closes, which it does however this process ends.
    watched, lifeline = context.Pipe(duplex=False)
    others = set(multiprocessing.active_children())
    running: dict[Future[Outcome], tuple[Assignment, ProcessPoolExecutor]] = {}
    idle: list[ProcessPoolExecutor] = []
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                if not idle:
                    idle.append(ProcessPoolExecutor(1, context, _start_worker, (threads, watched)))
                task, pool = waiting.popleft(), idle.pop()
                running[pool.submit(_attempt, order, task, code_identity())] = task, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    pool.shutdown()
                    yield task, _died(task)
                else:
                    idle.append(pool)
                    yield task, future.result()
    finally:
        lifeline.close()
        deadline_s = time.monotonic() + _GRACE_S
        for worker in set(multiprocessing.active_children()) - others:
            worker.join(max(deadline_s - time.monotonic(), 0))
            worker.kill()
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown(cancel_futures=True)
        watched.close()


def run_on_cluster(
    order: Order, tasks: Sequence[Assignment], address: str, patience_s: float
) -> Outcomes:
    """Dask gives the task of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install Halocline with its `cluster` extra."
        ) from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say it more plainly
    try:
        client = Client(address, timeout=_ANSWER_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:  # the second, for an address that it cannot parse
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    resume = "Finished results are kept, and the same command takes up the rest."
    lost = InputError(f"The Dask scheduler at {address} no longer answers. {resume}")
    finished: SimpleQueue[Any] = SimpleQueue()
    try:
        code = code_identity()
        pending = {client.submit(_attempt, order, task, code, pure=False): task for task in tasks}
        for future in pending:
            future.add_done_callback(finished.put)
        staffed_s = time.monotonic()
        while pending:
            try:
                future = finished.get(timeout=_POLL_S)
            except Empty:
                if (count := _worker_count(client)) is None:
                    raise lost from None
                staffed_s = time.monotonic() if count else staffed_s
                if time.monotonic() - staffed_s > patience_s:
                    raise InputError(
                        f"The Dask cluster at {address} has had no workers for {patience_s:g} s. "
                        f"Start some, or raise --patience-s. {resume}"
                    ) from None
                continue
            if future.cancelled():
                raise lost
            task, staffed_s = pending.pop(future), time.monotonic()
            try:
                outcome = future.result(timeout=max(patience_s, _ANSWER_TIMEOUT_S))
            except KilledWorker:
                outcome = _died(task)
            except Exception as error:  # `_attempt` raises none, so it is the cluster's
                outcome = Outcome(error=f"{task.input}: the cluster could not run it ({error!r}).")
            yield task, outcome
    finally:
        with suppress(OSError):
            client.close(timeout=_GRACE_S)


def _worker_count(client: Any) -> int | None:
    """None if the scheduler does not answer."""
    if client.status != "running" or client.scheduler is None:
        return None
    try:
        return len(client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_TIMEOUT_S))
    except (OSError, RuntimeError):
        return None


def _attempt(order: Order, task: Assignment, code: str) -> Outcome:
    try:
        if code != code_identity():
            raise InputError("Its worker has another Halocline. Install the same one everywhere.")
        _clear_damaged(task)
        summary, settings = order.run([task.input], task.output, silent, task.whole)
        return Outcome(summary, digest=task.digest(), provenance=provenance_columns(*settings))
    except Exception as error:
        failure = explain(error)
        named = task.input.name in failure.message
        message = failure.message if named else f"{task.input}: {failure.message}"
        return Outcome(error=message, details=failure.details)


def _clear_damaged(task: Assignment) -> None:
    """A result that was cut short looks like a damaged recording, which is never replaced."""
    for path in filter(None, (task.output, task.whole)):
        try:
            stored_header(path)
        except OSError:
            path.unlink(missing_ok=True)


def _died(task: Assignment) -> Outcome:
    return Outcome(
        error=f"{task.input}: its worker died, perhaps for lack of memory. Run it alone."
    )


def _start_worker(threads: int, watched: Any) -> None:
    def end_with_the_batch() -> None:
        with suppress(EOFError, OSError):
            watched.recv()
        abandon_writing()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch hears it too, and closes the pipe
    Thread(target=end_with_the_batch, daemon=True).start()
    os.environ["HALOCLINE_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    threadpool_limits(threads)
