"""Every decomposition gives its operation's results, as exactly as it says."""

import numpy as np
import pytest

from nnapi_py.ir.parts import trace
from nnapi_py.kernels import base
from nnapi_py.kernels.decomposed import decomposed, evaluate
from nnapi_py.ops import BY_NAME
from tests.ops.decomposition_cases import CASES, assert_alike
from tests.ops.image_cases import IMAGE_CASES
from tests.support import run_op


def has_own_kernel(kind):
    """The decomposition of any other operation defines it, and has tests like a kernel's."""
    return base._find(kind) is not decomposed


SEEDS = range(40)
DECOMPOSITIONS = {
    f"{kind.name} {decomposition.name}": (kind, decomposition)
    for kind in BY_NAME.values()
    for decomposition in kind.decompositions
    if not kind.name.endswith("_EX") and has_own_kernel(kind)
}


@pytest.mark.parametrize("name", DECOMPOSITIONS)
def test_a_decomposition_computes_its_operation(name):
    kind, decomposition = DECOMPOSITIONS[name]
    makers = [each for each in (IMAGE_CASES.get(kind.name), CASES.get(kind)) if each]
    applied = 0
    for seed in SEEDS:
        op, inputs, declared = makers[seed % len(makers)](np.random.default_rng(seed), kind)
        expected = run_op(op, *inputs, out=declared)
        expected = [expected] if op.has_one_output else expected
        declared = declared or [inputs[0].type] * len(expected)
        outputs = tuple(t.with_shape(y.shape) for t, y in zip(declared, expected, strict=True))
        types = tuple(x and x.type for x in inputs)
        if (model := trace(decomposition, op, types, outputs)) is None:
            continue
        applied += 1
        with np.errstate(all="ignore"):
            actual = evaluate(model, [x.data for x in inputs if x])
        is_exact = decomposition.is_exact([x for x in types if x], outputs)
        for each in zip(actual, expected, outputs, strict=True):
            assert_alike(*each, is_exact=is_exact)
    assert applied, "it applies to none of the cases"
