import gc
import threading
import weakref
from functools import partial

import pytest

from tests.support.serving import PATIENCE_SECONDS
from toolnexus_runtime.capacity.threads import Threads


def test_one_owner_cannot_take_every_thread():
    threads, gate = Threads("test", 2, 1), threading.Event()
    stuck = [threads.submit(gate.wait, "greedy") for _ in range(3)]
    assert threads.submit(lambda: "done", "other").result(PATIENCE_SECONDS) == "done"
    assert sum(one.running() for one in stuck) == 1
    gate.set()
    assert all(one.result(PATIENCE_SECONDS) for one in stuck)


def test_owners_take_turns():
    threads, gate, order = Threads("test", 1), threading.Event(), []
    threads.submit(gate.wait, "a")
    jobs = [threads.submit(lambda who=who: order.append(who), who) for who in "aaabb"]
    gate.set()
    for job in jobs:
        job.result(PATIENCE_SECONDS)
    assert "".join(order) == "babaa"


def test_a_cancelled_job_is_forgotten_at_once():
    threads, gate = Threads("test", 1), threading.Event()
    threads.submit(gate.wait)
    data = threading.Event()
    remembered = weakref.ref(data)
    assert threads.submit(data.set).cancel()
    del data
    assert remembered() is None
    gate.set()


def test_an_error_goes_to_whoever_waits_and_the_thread_goes_on():
    threads = Threads("test", 1)
    with pytest.raises(ZeroDivisionError):
        threads.submit(lambda: 1 / 0).result(PATIENCE_SECONDS)
    assert threads.submit(lambda: 1).result(PATIENCE_SECONDS) == 1


def test_a_failed_jobs_data_is_freed_without_the_collector():
    def fail(data):
        raise ValueError

    threads, data = Threads("test", 1), threading.Event()
    remembered = weakref.ref(data)
    gc.disable()
    try:
        assert threads.submit(partial(fail, data)).exception(PATIENCE_SECONDS)
        threads.submit(int).result(PATIENCE_SECONDS)
        del data
        assert remembered() is None
    finally:
        gc.enable()
