"""The loader's operators, also with types and ranks that NNAPI lacks."""

import pytest

from nnapi_py.devices.jit import JitDevice
from tests.formats.flatbuffer import flatbuffer, load
from tests.formats.operator_cases import CASES, HYBRID_CASES
from tests.formats.test_operators import assert_same, first_operator
from tests.graphs import REFERENCE, compiled, run


@pytest.mark.parametrize("case", [*CASES, *HYBRID_CASES], ids=first_operator)
def test_an_operator_agrees_with_the_reference(tmp_path, case):
    spec = load(tmp_path, flatbuffer(*case))._finished()
    arrays = [*case[0].arrays, *spec.initial_state()]
    # With the devices named, a failure of the JIT is not covered up by falling back.
    assert_same(run(compiled(spec, JitDevice(), REFERENCE), *arrays), run(compiled(spec), *arrays))
