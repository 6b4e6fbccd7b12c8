"""Background work in which the latest request wins. Free of Qt, so that models can own jobs."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from halocline.progress import Cancelled, Progress
from halocline_app.failures import Failure, explain
from halocline_app.shell.value import Value

T = TypeVar("T")
Post = Callable[[Callable[[], None]], None]
"""Runs a function on the window's thread, soon and in order."""
Write = Callable[[Path, Progress], object]
"""An export, ready to run on a worker."""

THREAD_PREFIX = "Job: "
_PROGRESS_INTERVAL_S = 0.05
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobState:
    busy: bool = False
    fraction: float | None = None
    stale: bool = False  # what was last delivered answers an older request
    failure: Failure | None = None


class Reporter:
    """The work's link to the window. It is a `Progress`, and can also hand over partial results."""

    def __init__(
        self, stop: Event, show: Callable[[float], None], publish: Callable[[Any], None]
    ) -> None:
        self._stop, self._show, self._publish = stop, show, publish
        self._shown_at_s = 0.0

    def __call__(self, fraction: float) -> None:
        self.check()
        if (now_s := time.monotonic()) - self._shown_at_s > _PROGRESS_INTERVAL_S:
            self._shown_at_s = now_s
            self._show(fraction)

    def check(self) -> None:
        if self._stop.is_set():
            raise Cancelled

    def publish(self, partial: Any) -> None:
        """Every partial result is delivered, in order. Do not change one after publishing it."""
        self.check()
        self._publish(partial)


class Job:
    """One worker thread. A new request stops the one before, whose results are then dropped."""

    def __init__(self, title: str, post: Post) -> None:
        self.title = title  # for the status bar, such as "Deconvolving"
        self.state = Value(JobState())
        self._post = post
        self._pool = ThreadPoolExecutor(1, thread_name_prefix=THREAD_PREFIX + title)
        self._stop = Event()
        self._closed = False

    @property
    def busy(self) -> bool:
        return self.state.value.busy

    def submit(
        self,
        work: Callable[[Reporter], T],
        done: Callable[[T], object],
        partial: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], bool] | None = None,
    ) -> None:
        """Run `work` on the worker; the other three run on the window's thread.

        `work` must touch no widget and no `Value`: read what it needs beforehand. An error is shown
        in the tab unless `failed` returns True to say that it dealt with it.
        """
        if self._closed:
            return
        self._stop.set()
        stop = self._stop = Event()

        def deliver(action: Callable[[], object]) -> None:
            def unless_stopped() -> None:
                if not stop.is_set():  # judged on the window's thread: nothing stale slips through
                    action()

            self._post(unless_stopped)

        def take_partial(result: Any) -> None:
            self._update(stale=False)
            if partial is not None:
                partial(result)

        def finish(handle: Callable[[], JobState]) -> None:
            state = JobState(stale=True)
            try:
                state = handle()  # first, so that a job which it starts leaves no idle moment
            finally:
                if self._stop is stop:
                    self.state.set(state)

        def succeed(result: T) -> JobState:
            done(result)
            return JobState()

        def fail(error: Exception) -> JobState:
            if failed is not None and failed(error):
                return JobState(stale=True)
            failure = explain(error)
            _log.log(logging.ERROR if failure.details else logging.INFO, self.title, exc_info=error)
            return JobState(stale=True, failure=failure)

        def run() -> None:
            reporter = Reporter(
                stop,
                lambda fraction: deliver(lambda: self._update(fraction=fraction)),
                lambda result: deliver(lambda: take_partial(result)),
            )
            try:
                reporter.check()
                result = work(reporter)
            except Cancelled:
                deliver(self.cancel)
            except Exception as raised:
                error = raised
                deliver(lambda: finish(lambda: fail(error)))
            else:
                deliver(lambda: finish(lambda: succeed(result)))

        self.state.set(JobState(busy=True, stale=True))
        self._pool.submit(run)

    def cancel(self) -> None:
        """Stop the work. What is on screen stays, and looks stale."""
        self._stop.set()
        if self.busy:
            self.state.set(JobState(stale=True))

    def reset(self) -> None:
        """Stop the work and forget any failure, when its result is no longer wanted at all."""
        self._stop.set()
        self.state.set(JobState())

    def close(self, *, wait: bool = True) -> None:
        self._closed = True
        self._stop.set()
        self._pool.shutdown(wait=wait, cancel_futures=True)

    def _update(self, **changes: Any) -> None:
        self.state.set(replace(self.state.value, **changes))


NewJob = Callable[[str], Job]
"""What a model is given to make its jobs: `Tab.new_job`."""


class JobPool:
    """For requests that must each run to their end, such as exports: none stops another."""

    def __init__(self, title: str, new_job: NewJob) -> None:
        self.jobs: list[Job] = []
        self._title, self._new_job = title, new_job

    def idle_job(self) -> Job:
        if all(job.busy for job in self.jobs):
            self.jobs.append(self._new_job(self._title))
        return next(job for job in self.jobs if not job.busy)
