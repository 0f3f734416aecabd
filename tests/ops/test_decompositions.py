"""Every decomposition gives its operation's results, as exactly as it says."""

import numpy as np
import pytest

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import INT32
from nnapi_py.declare.slots import W
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.parts import exact_parts, trace
from nnapi_py.ir.spec import Operand
from nnapi_py.kernels import TypedArray, base, compute
from nnapi_py.kernels.decomposed import decomposed, evaluate
from nnapi_py.ops import BY_NAME
from nnapi_py.passes.decomposition import decompose
from nnapi_py.passes.propagation import propagate
from nnapi_py.testing.generation import Generator, variants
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


@pytest.mark.parametrize(
    "kind", {kind: None for kind, _ in DECOMPOSITIONS.values()}, ids=lambda kind: kind.name
)
def test_an_exact_decomposition_holds_in_every_type(kind):
    menu = variants(BEYOND_NNAPI, [kind.name])
    # The generator makes no packed weights.
    menu = [each for each in menu if not OperandType(each.typing.codes[W]).is_packed]
    generator = Generator(0, BEYOND_NNAPI, menu, elements=200)
    for spec, arrays in filter(None, map(generator.sample, menu)):
        graph = Graph.from_spec(
            spec,
            [
                x if x is None else t.with_shape(x.shape)
                for t, x in zip(spec.types(spec.inputs), arrays, strict=True)
            ],
        )
        propagate(graph)
        given = dict(zip(graph.inputs, arrays, strict=True))
        for node in graph.nodes[:1] if graph.nodes and graph.nodes[0].is_resolved else ():
            inputs = [x and TypedArray(given.get(x, x.data), x.type) for x in node.inputs]
            outputs = [TypedArray.empty(y.type) for y in node.outputs]
            with np.errstate(all="ignore"):
                compute(node.op, inputs, outputs)
                types = [x and x.type for x in inputs], [y.type for y in outputs]
                for model in exact_parts(node.op, *types):
                    for actual, y in zip(
                        evaluate(model, [x.data for x in inputs if x]), outputs, strict=True
                    ):
                        assert_alike(actual, y.data, y.type, is_exact=True)


@pytest.mark.parametrize(("depth", "has_parts"), [(5, True), (2**24 + 1, False)])
def test_an_operation_that_makes_a_huge_axis_stays_whole(depth, has_parts):
    b, indices = ModelBuilder(), Operand(OperandType(INT32, (1,)))
    graph = Graph.from_spec(b.finish([indices], [b.one_hot(indices, depth=depth)]))
    propagate(graph)
    parts = decompose(graph.nodes[0], graph, lambda *_: True)
    assert (parts is not None) == has_parts


@pytest.mark.filterwarnings("error")
def test_a_parameter_that_its_constant_cannot_hold_gives_no_warning():
    indices, out = OperandType(INT32, (1,)), OperandType(INT32, (1, 2))
    assert list(exact_parts(BY_NAME["ONE_HOT"](depth=2, on=2.0**40), [indices], [out]))
