"""Generated graphs of every type, with loops and branches, give the reference's results."""

import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit import JitDevice
from nnapi_py.testing.expectation import Expectation
from nnapi_py.testing.generation import Generator
from tests.graphs import REFERENCE
from tests.jit.support import guarded, some_target

QUICK_CASES, ALL_CASES = 600, 12_000
GENERATOR = Generator(0, level=BEYOND_NNAPI)

pytestmark = pytest.mark.usefixtures("many_cores", "byte_dot_anywhere")


def check(number):
    case, rng = GENERATOR.case(number), np.random.default_rng(number)
    expectation = Expectation(case, exact=True)
    settings = Settings(threads=rng.choice([1, 1, 2, 3, 5]), cache_dir="off")
    # With the devices named, a failure of the JIT is not covered up by falling back.
    program = Program(case.spec, [JitDevice(some_target(rng)), REFERENCE], settings)
    plan = program.plan_for(case.input_types)
    for at_end, shift in (True, 0), (False, 0), (True, 1):
        inputs = [x if x is None else guarded(x, at_end=at_end, shift=shift) for x in case.inputs]
        outputs = [
            guarded(np.full_like(y, 77), at_end=at_end, shift=shift) if known.is_static else None
            for y, known in zip(expectation.outputs, plan.output_types, strict=True)
        ]
        assert expectation.complaint(plan.run(inputs, outputs)) is None


@pytest.mark.parametrize("number", range(QUICK_CASES))
def test_a_few(number):
    check(number)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(QUICK_CASES, ALL_CASES))
def test_many(number):
    check(number)
