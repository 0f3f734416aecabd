"""The gate's own promises. tests/embedding shows what they do for a host."""

import sys
from threading import Event, Thread, get_ident

import pytest

from nnapi_py.host.gate import ComputeGate
from tests.native import output_of

PATIENCE = 30
MOMENT = 0.05


@pytest.fixture
def gate():
    return ComputeGate()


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


def test_a_job_runs_on_the_calling_thread_if_no_other_can_start(gate, monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    threads = []
    monkeypatch.setattr(Thread, "start", refuse)
    gate.submit(lambda: threads.append(get_ident()))
    assert threads == [get_ident()]


def test_python_ends_only_when_nobody_is_inside_and_exit_handlers_have_run():
    script = """
import atexit, threading, time

def compute(entered):
    with gate:
        entered.set()
        time.sleep(0.1)
        print("left", flush=True)

@atexit.register
def start_computing():
    may_enter.set()
    entered.wait()

from nnapi_py.host.gate import gate

may_enter, entered = threading.Event(), threading.Event()
threading.Thread(target=lambda: may_enter.wait() and compute(entered), daemon=True).start()
"""
    assert output_of(sys.executable, "-c", script) == "left\n"
