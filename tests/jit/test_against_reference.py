"""Random models give the reference's results, on every target, between guard pages."""

import ctypes
import mmap
from dataclasses import replace

import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.codegen.target import TARGETS, host_targets
from nnapi_py.devices.jit.lowering.partition import generate
from tests.jit import cases

QUICK_SEEDS, ALL_SEEDS = 24, 400


def guarded(array, *, at_end, shift):
    """A copy that starts or ends `shift` bytes from a page that may not be touched."""
    size = array.nbytes + shift + -(array.nbytes + shift) % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for guard in pages, pages[-mmap.PAGESIZE :]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (size - array.nbytes - shift if at_end else shift)
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def some_target(case):
    """One that this CPU has, or the vectors and registers of any other in its instructions."""
    best, other = host_targets()[0], case.pick(*TARGETS)
    imitation = replace(other, machine=best.machine, features=best.features)
    target = case.pick(best, case.pick(*host_targets()), imitation, imitation)
    # A small cache makes small images run in bands.
    return replace(target, cache_bytes=case.pick(4096, 32768, target.cache_bytes))


def check(family, seed):
    case = cases.make(family, seed)
    expected = case.model.compile("nnapi-reference").run(*case.arrays)
    device, settings = JitDevice(some_target(case)), Settings(threads=case.pick(1, 1, 2, 3, 5))
    plan = Program(case.model._finished(), [device], settings).plan
    for at_end, shift in (True, 0), (False, 0), (True, 1):
        inputs = [guarded(x, at_end=at_end, shift=shift) for x in case.arrays]
        outputs = [guarded(np.full_like(y, 77), at_end=at_end, shift=shift) for y in expected]
        for result, truth in zip(plan.run(inputs, outputs), expected, strict=True):
            if truth.dtype.kind == "f":
                largest = np.abs(truth[np.isfinite(truth)]).max(initial=1)
                np.testing.assert_allclose(result, truth, rtol=0, atol=2e-5 * largest)
            else:
                steps = case.steps * (truth.dtype in (np.int8, np.uint8))
                np.testing.assert_allclose(result.astype(int), truth, rtol=0, atol=steps)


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
def test_every_target_compiles_on_any_machine(target, seed):
    for family in cases.FAMILIES:
        spec = cases.make(family, seed).model._finished()
        graph = Program(spec, [JitDevice()], Settings()).lower().graph
        elf_machine = {"x86_64": 62, "aarch64": 183}[target.machine]
        assert generate(graph, target, 2, "first-fit").code[18] == elf_machine
