"""Fitting keeps the results of random operations, at every level, and float32 ones all fit."""

import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode
from nnapi_py.fit.audit import lowest_level, obstacles
from nnapi_py.fit.fitting import fit
from nnapi_py.fit.target import FitTarget
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import Operand
from nnapi_py.kernels.decomposed import evaluate
from nnapi_py.ops import BY_NAME
from tests.ops import decomposition_cases as cases
from tests.ops.decomposition_cases import moving, pick, some_axis, some_tensor
from tests.ops.image_cases import IMAGE_CASES
from tests.support import run_op, tensor

DEEP = (5, 6)


def broadcasting(rng, kind):
    dims, dtype = cases.some_shape(rng, (0, *DEEP)), pick(rng, "float32", "int8", "int64")
    cut = int(rng.integers(len(dims) + 1))
    inputs = [
        some_tensor(rng, shape, dtype) for shape in (dims, (*dims[:cut], *[1] * (len(dims) - cut)))
    ]
    return kind(activation=pick(rng, FuseCode.NONE, FuseCode.RELU)), inputs, None


def deep(fields):
    def case(rng, kind):
        x = some_tensor(rng, cases.some_shape(rng, DEEP), pick(rng, "float32", "float32", "uint8"))
        return kind(**fields(rng, x.data.shape)), [x], None

    return case


def some_axes(rng, dims):
    axes = tuple(int(axis) for axis in rng.permutation(len(dims))[: rng.integers(1, len(dims) + 1)])
    return {"axes": axes, "keep_dims": pick(rng, False, True)}


def softmax(rng, kind):
    x = some_tensor(rng, cases.some_shape(rng, DEEP))
    return kind(axis=some_axis(rng, x.data.shape)), [x], None


def argmax(rng, kind):
    op, inputs, _ = softmax(rng, kind)
    return op, inputs, [tensor(0, "int32").type]


_OF_HIGH_RANK = {
    "ADD": broadcasting,
    "TRANSPOSE": moving(
        lambda rng, dims: {"axes": tuple(rng.permutation(len(dims)).tolist())}, DEEP
    ),
    "TILE": moving(lambda rng, dims: {"multiples": tuple(pick(rng, 1, 1, 2) for _ in dims)}, DEEP),
    "PAD": deep(lambda rng, dims: {"paddings": tuple((pick(rng, 0, 0, 1), 0) for _ in dims)}),
    "MEAN": deep(some_axes),
    "REDUCE_MAX": deep(some_axes),
    "SOFTMAX": softmax,
    "ARGMAX": argmax,
}
CASES = {kind: case for kind, case in cases.CASES.items() if kind.name != "FILL"} | {
    BY_NAME[name]: case for name, case in (IMAGE_CASES | _OF_HIGH_RANK).items()
}


def flat_model(op, inputs, outputs):
    """The operation, between inputs and outputs of rank 1."""
    b = ModelBuilder()
    flat = [x and Operand(x.type.with_shape((x.data.size,))) for x in inputs]
    tensors = [
        x and b.reshape(each, shape=x.data.shape) for each, x in zip(flat, inputs, strict=True)
    ]
    b.append(op, tensors, results := [Operand(each) for each in outputs])
    return b.finish([x for x in flat if x], [b.reshape(y, shape=(y.type.size,)) for y in results])


@pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.name)
def test_a_fitted_operation_gives_the_same_results(kind):
    for seed in range(12):
        op, inputs, declared = CASES[kind](np.random.default_rng(seed), kind)
        expected = run_op(op, *inputs, out=declared)
        expected = [expected] if op.has_one_output else expected
        given = [x for x in inputs if x]
        if any(x.type.channels for x in given):
            continue  # no model has those for its inputs
        spec = flat_model(op, inputs, declared or [given[0].type] * len(expected))
        level = (8, 3, 8, 1)[seed % 4]
        result = fit(spec, FitTarget(level))
        with np.errstate(all="ignore"):
            actual = evaluate(result.spec, [x.data.ravel() for x in given])
        for ours, truth, index in zip(actual, expected, spec.outputs, strict=True):
            out = spec.operands[index].type
            cases.assert_alike(ours, truth.ravel(), out, is_exact=result.is_exact)

        types = spec.types(spec.inputs + spec.outputs)
        if level > 1 and all(x.dtype == np.float32 and x.size for x in types):
            assert result.obstacles == [], (seed, op)
        if not result.obstacles:
            assert obstacles(result.spec) == []
            assert lowest_level(result.spec)[0] <= level
