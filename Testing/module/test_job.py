"""Long work in a thread."""

import threading

import pytest

from NoduleTypeClassifierLib.scene.job import Job


def test_results_arrive_in_order_in_the_thread_that_polls():
    taken = []

    def take(value):
        taken.append((value, threading.current_thread()))

    Job("Work", lambda job: job.deliver(take, "part") or "whole", take).wait()
    assert taken == [("part", threading.main_thread()), ("whole", threading.main_thread())]


@pytest.mark.parametrize(("stop", "expected"), [(Job.cancel, ["part"]), (Job.abandon, [])])
def test_stopped_work_ends_at_its_next_report_and_is_not_done(stop, expected):
    taken, started = [], threading.Event()

    def work(job):
        job.deliver(taken.append, "part")
        started.set()
        while True:
            job.report(1, 2)

    job = Job("Work", work, taken.append)
    started.wait()
    stop(job)
    job.wait()
    assert taken == expected


def test_an_error_is_raised_where_the_job_is_polled():
    with pytest.raises(ZeroDivisionError):
        Job("Work", lambda job: 1 / 0).wait()
