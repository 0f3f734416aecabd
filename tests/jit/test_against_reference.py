"""Random layers and networks give the reference's results, on every target, between guard pages."""

from dataclasses import replace

import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.codegen.target import TARGETS
from nnapi_py.devices.jit.loader.kernels import object_code
from nnapi_py.devices.jit.loader.linker import LinkedCode
from nnapi_py.devices.jit.pipeline import schedule_graph
from nnapi_py.testing.generation import Generator
from tests.graphs import REFERENCE
from tests.jit import cases
from tests.jit.support import guarded, some_target

QUICK_SEEDS, ALL_SEEDS = 24, 400


def check(family, seed):
    case = cases.make(family, seed)
    expected = case.model.compile("nnapi-reference").run(*case.arrays)
    device = JitDevice(some_target(case.rng))
    settings = Settings(threads=case.pick(1, 1, 2, 3, 5), cache_dir="off")
    spec = replace(case.model._finished(), relaxed=case.pick(False, True))
    plan = Program(spec, [device], settings).plan
    for at_end, shift in (True, 0), (False, 0), (True, 1):
        inputs = [guarded(x, at_end=at_end, shift=shift) for x in case.arrays]
        outputs = [guarded(np.full_like(y, 77), at_end=at_end, shift=shift) for y in expected]
        for result, truth in zip(plan.run(inputs, outputs), expected, strict=True):
            if truth.dtype.kind == "f":
                largest = np.abs(truth[np.isfinite(truth)]).max(initial=1)
                share = 4e-3 if case.dtype == np.float16 else 2e-5
                np.testing.assert_allclose(result, truth, rtol=0, atol=share * float(largest))
            else:
                np.testing.assert_array_equal(result, truth)


@pytest.mark.usefixtures("many_cores", "byte_dot_anywhere")
@pytest.mark.parametrize("family", cases.FAMILIES)
class TestRandomModels:
    @pytest.mark.parametrize("seed", range(QUICK_SEEDS))
    def test_a_few(self, family, seed):
        check(family, seed)

    @pytest.mark.slow
    @pytest.mark.parametrize("seed", range(QUICK_SEEDS, ALL_SEEDS))
    def test_many(self, family, seed):
        check(family, seed)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 24))]
)
def test_every_target_compiles_and_links_on_any_machine(target, seed):
    machines = set()

    class CrossCompiler(JitDevice):
        def compile(self, graph, settings):
            kernels = schedule_graph(graph, target, 2, "first-fit").kernels
            objects = object_code(kernels, target, None)
            machines.update(code[18] for code in objects)
            LinkedCode(objects)
            return lambda inputs, outputs: None

    specs = [cases.make(family, seed).model._finished() for family in cases.FAMILIES]
    specs += [Generator(seed, BEYOND_NNAPI).case(number).spec for number in range(15)]
    for spec in specs:
        Program(spec, [CrossCompiler(), REFERENCE], Settings())
    assert machines == {{"x86_64": 62, "aarch64": 183}[target.machine]}
