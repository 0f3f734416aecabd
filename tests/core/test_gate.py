"""The gate's own promises. tests/embedding shows what they do for a host."""

from threading import Event, Thread, get_ident

import pytest

from nnapi_py.core.gate import Gate

PATIENCE = 30
MOMENT = 0.05


@pytest.fixture
def gate():
    return Gate()


def in_background(action):
    """Start an action. The event tells when it has ended."""
    ended = Event()
    Thread(target=lambda: (action(), ended.set()), daemon=True).start()
    return ended


def pass_through(gate):
    with gate:
        pass


def test_closing_waits_for_those_inside_who_may_enter_again(gate):
    with gate:
        closed = in_background(gate.close)
        assert not closed.wait(MOMENT)
        pass_through(gate)
    assert closed.wait(PATIENCE)


def test_a_closed_gate_holds_back_all_but_the_thread_that_closed_it(gate):
    gate.close()
    passed = in_background(lambda: pass_through(gate))
    pass_through(gate)
    assert not passed.wait(MOMENT)
    gate.open()
    assert passed.wait(PATIENCE)


def test_a_job_is_inside_from_the_moment_that_it_is_submitted(gate):
    may_end = Event()
    gate.submit(may_end.wait)
    closed = in_background(gate.close)
    assert not closed.wait(MOMENT)
    may_end.set()
    assert closed.wait(PATIENCE)


def test_jobs_run_in_the_background_until_the_process_exits(gate):
    threads = []
    gate.submit(lambda: threads.append(get_ident()))
    gate.finish_jobs()
    gate.submit(lambda: threads.append(get_ident()))
    assert [thread == get_ident() for thread in threads] == [False, True]
