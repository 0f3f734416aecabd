import gc

import pytest

from nnapi_py.host.gate import gate
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import Memory
from tests.abi.client import add_model, floats
from tests.native import LINK, ROOT, build, output_of


@pytest.mark.parametrize("cycles", ["400", pytest.param("100000", marks=pytest.mark.slow)])
def test_memory_and_descriptors_stay_flat_in_a_c_program(tmp_path, cycles):
    program = build(tmp_path / "c_api", ROOT / "benchmarks/c_api.c", "-pthread", *LINK)
    assert output_of(program, cycles, timeout=1800).count("+0 descriptors") == 4


def test_a_failed_run_leaves_nothing_for_the_garbage_collector(c, refused):
    def alive():
        return sum(type(x) in (Compilation, *Memory.__subclasses__()) for x in gc.get_objects())

    gc.collect()
    before = alive()
    gc.disable()
    try:
        execution = c.execution(c.compile(add_model(c, fuse=999)), [floats(1, 2)] * 2, [])
        c.Execution_setOutputFromMemory(execution, 0, None, c.memory(floats(0, 0))[0], 0, 8)
        event = c.Execution_startCompute(execution)
        with refused("OP_FAILED"):
            c.Event_wait(event)
        c.close()
        gate.close(), gate.open()  # the worker has let go of its job
        assert alive() == before
    finally:
        gc.enable()
