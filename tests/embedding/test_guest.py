"""The host keeps its signals and its state, and may fork or exit at any moment."""

import pytest

from tests.embedding.outcomes import FAILED, OK, complaint_of, lines_of

HOLD_THE_GIL = """
import threading
def spin():
    while True: pass
threading.Thread(target=spin, daemon=True).start()
"""


def test_signals_locale_and_variables_stay_as_they_were(c_host, devices):
    steps = "state", "compute", "python", "import signal, subprocess", "state"
    before, after = lines_of(c_host(*steps, NNAPI_DEVICES=devices, LANG="C.UTF-8"))
    assert after == before


def test_the_hosts_floating_point_traps_neither_fire_nor_change(c_host):
    steps = "trap_floating_point", "floating_point", "overflow", "floating_point"
    before, result, after = lines_of(c_host(*steps))
    assert (result, after) == ("inf", before)


def test_no_thread_of_the_library_takes_a_signal(c_host, devices):
    assert lines_of(c_host("compute", "sigwait", NNAPI_DEVICES=devices)) == ["received"]


def test_a_thread_is_never_cancelled_inside_the_library(c_host):
    assert lines_of(c_host("busy", "cancel_worker", "compute", "call")) == [OK]


def test_fork_while_another_thread_holds_the_gil(c_host):
    steps = "compute", "python", HOLD_THE_GIL, "fork"
    assert lines_of(c_host(*steps, NNAPI_DEVICES="nnapi-reference")) == ["forked"]


def test_fork_and_exit_while_another_thread_computes(c_host, devices):
    assert lines_of(c_host("busy", "fork", "compute", NNAPI_DEVICES=devices)) == ["forked"]


def test_fork_from_a_thread_that_python_never_saw(c_host):
    assert lines_of(c_host("compute", "on_new_thread", "fork")) == ["forked"]


def test_a_child_forked_during_the_first_call_is_refused(c_host):
    done = c_host("fork_during_first_call")
    line = complaint_of(done, *done.stdout.split())
    assert sorted(done.stdout.split()) == [OK, FAILED]
    assert line.endswith("the process forked during another thread's first call")


def test_a_python_host_forks_while_another_thread_computes(python_host):
    fork = "import os; child = os.fork(); print(os.waitpid(child, 0)[1] if child else os._exit(0))"
    steps = "join_worker_at_exit", "busy", "python", fork
    done = python_host(*steps, NNAPI_DEVICES="nnapi-reference", PYTHONWARNINGS="ignore")
    assert lines_of(done) == ["0", "joined"]


def test_an_exit_handler_may_join_a_computing_thread(c_host):
    assert lines_of(c_host("join_worker_at_exit", "busy")) == ["joined"]


def test_an_exit_handler_may_free_and_compile_after_llvm_is_gone(c_host):
    done = c_host("recompile_at_exit", "compute", NNAPI_CACHE_DIR="off")
    assert (done.returncode, done.stdout) == (0, "computed\n")
    assert "LLVM has been destroyed; falling back" in done.stderr


def test_exit_while_another_thread_compiles(c_host):
    assert lines_of(c_host("busy_compiling", NNAPI_LOG="off", NNAPI_CACHE_DIR="off")) == []


def test_the_hosts_destructor_may_make_the_first_call(c_host):
    assert lines_of(c_host("compute_in_destructor")) == ["computed"]


def test_a_run_after_the_librarys_destructor_is_refused(c_host):
    done = c_host("compute_after_destructors", "busy", NNAPI_DEVICES="nnapi-reference")
    assert "OP_FAILED: the process is exiting" in complaint_of(done, FAILED)


@pytest.mark.parametrize(("host", "ending"), [("c_host", []), ("python_host", ["finalise_python"])])
def test_a_host_may_end_with_runs_in_flight(request, host, ending):
    done = request.getfixturevalue(host)("abandon", *ending, NNAPI_DEVICES="nnapi-reference")
    assert lines_of(done) == []
