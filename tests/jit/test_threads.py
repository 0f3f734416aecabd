"""The native thread pool."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.jit import cases

PRELUDE = """
import os, time
import numpy as np
import nnapi_py as nn

def workers():
    return set(os.listdir("/proc/self/task")) - before

def compiled(threads):
    model = nn.Model()
    model.output(model.fully_connected(model.input(x.shape), np.ones((256, 256), np.float32)))
    return model.compile("nnapi-jit", threads)

x = np.ones((64, 256), np.float32)
before = set(os.listdir("/proc/self/task"))
"""
FOUR_CORES = "os.sched_getaffinity = lambda _: range(4)\n"


def output_of(script):
    command = sys.executable, "-c", PRELUDE + script
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("seed", range(4))
def test_the_number_of_threads_changes_no_bit(seed):
    case = cases.make(cases.network, seed)
    alone, shared = (case.model.compile("nnapi-jit", count).run(*case.arrays) for count in (1, 3))
    np.testing.assert_equal(shared, alone)


@pytest.mark.usefixtures("many_cores")
def test_callers_can_share_a_compilation():
    case = cases.make(cases.winograd, 0)
    run = case.model.compile("nnapi-jit", 2).run
    images = [case.arrays[0] * factor for factor in range(40)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(run, images)), [run(image) for image in images])


def test_workers_are_as_many_as_asked_for_and_as_the_affinity_allows():
    script = f"""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
compiled(3).run(x)
print(len(workers()))
{FOUR_CORES}
compiled(3).run(x)
print(len(workers()))
"""
    assert output_of(script).split() == ["0", "2"]


def test_idle_workers_fall_asleep_and_wake_again():
    script = """
run = compiled(2).run
run(x)
(worker,) = workers()
while open(f"/proc/self/task/{worker}/stat").read().rpartition(") ")[2][0] != "S":
    time.sleep(0.01)
print(run(x)[0].min())
"""
    assert output_of(FOUR_CORES + script) == "256.0\n"


def test_a_child_of_fork_gets_workers_of_its_own():
    script = """
run = compiled(2).run
run(x)
if not os.fork():
    before = {str(os.getpid())}
    print(run(x)[0].min(), len(workers()), flush=True)
    os._exit(0)
print(os.wait()[1], run(x)[0].min())
"""
    assert output_of(FOUR_CORES + script) == "256.0 1\n0 256.0\n"
