from queue import SimpleQueue
from threading import Event

import numpy as np
import pytest

from halocline.io.setups import SoundSetup
from halocline_app.shell.jobs import Job


@pytest.fixture
def calls():
    return SimpleQueue()


@pytest.fixture
def job(calls):
    yield (made := Job("Working", calls.put))
    made.close()


def run_until_idle(job, calls):
    while job.busy:
        calls.get(timeout=10)()


def test_a_result_that_was_on_its_way_is_dropped_for_a_newer_request(job, calls):
    results = []
    job.submit(lambda _: "old", results.append)
    on_its_way = calls.get(timeout=10)
    job.submit(lambda _: "new", results.append)
    on_its_way()
    run_until_idle(job, calls)
    assert results == ["new"]
    assert not job.state.value.stale


def test_cancelling_stops_the_work_at_its_next_report_and_leaves_the_result_stale(job, calls):
    started, cancelled, steps = Event(), Event(), []

    def work(progress):
        started.set()
        cancelled.wait(10)
        progress(0.5)
        steps.append("past the report")

    job.submit(work, steps.append)
    started.wait(10)
    job.cancel()
    cancelled.set()
    job.close()
    while not calls.empty():
        calls.get()()
    assert steps == []
    assert job.state.value.stale and not job.busy


def test_partial_results_arrive_in_order_before_the_last(job, calls):
    seen = []
    job.submit(
        lambda reporter: [reporter.publish(n) for n in range(3)] and "end", seen.append, seen.append
    )
    run_until_idle(job, calls)
    assert seen == [0, 1, 2, "end"]


def test_a_job_started_by_a_result_keeps_the_worker_busy(job, calls):
    seen = []
    job.submit(lambda _: 1, lambda _: job.submit(lambda _: 2, seen.append))
    run_until_idle(job, calls)
    assert seen == [2]


@pytest.mark.parametrize(
    ("work", "ours"),
    [
        (lambda _: SoundSetup(sample_rate_hz=0), False),
        (lambda _: np.ones(2) + np.ones(3), True),  # a ValueError, but not the user's
        (lambda _: {}[0], True),
    ],
)
def test_only_our_own_faults_come_with_a_traceback(job, calls, work, ours):
    job.submit(work, print)
    run_until_idle(job, calls)
    assert ("Traceback" in job.state.value.failure.details) == ours
