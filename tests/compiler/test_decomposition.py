"""A device that declines an operation is offered its parts."""

import numpy as np
import pytest

from nnapi_py.compiler.program import supported_operations
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.shapes import Dims
from nnapi_py.declare.decomposition import always, decomposition
from nnapi_py.declare.dtypes import FLOAT32, typings
from nnapi_py.declare.slots import INPUT, Form
from nnapi_py.devices.simulated import SimulatedDevice
from nnapi_py.ops import BY_NAME, Op
from nnapi_py.ops.activation import HardSwish
from nnapi_py.ops.arithmetic import SquaredDifference
from nnapi_py.ops.recurrent import Svdf
from nnapi_py.ops.unary import Square
from tests.graphs import REFERENCE, FakeDevice, compiled, floats, run
from tests.support import Builder, add_operation, type_of

X = np.float32([-4, -1, 0.5, 5])


class Power(Op):
    """x ** 3, negated if x[0] < 0. It has no kernel."""

    name = "TEST_POWER"
    forms = (Form((INPUT,)),)
    types = typings(FLOAT32)

    def infer(self, x) -> Dims:
        return x.dims

    @decomposition(exact=always)
    def as_loop(self, b, x, out):
        _, y = b.while_loop(
            lambda turn, _: b.less(turn, 2),
            lambda turn, y: [b.add(turn, 1), b.mul(y, x)],
            [b.constant([0]), x],
        )
        is_negative = b.less(b.slice(x, begin=(0,), size=(1,)), 0)
        return b.conditional(is_negative, lambda: [b.neg(y)], lambda: [y])[0]


def model(op, operand, count=1):
    builder = Builder()
    x, y = builder.input(operand), builder.spec.add_operand(operand)
    add_operation(builder.spec, op, [x] * count, [y])
    return builder.finish(y)


@pytest.mark.parametrize("size", [4, None])
def test_a_pinned_device_gets_the_parts(size):
    device = FakeDevice("parts", {"ADD", "RELU6", "MUL", "DIV"})
    spec = model(HardSwish(), floats(size))
    assert supported_operations(spec, [device]) == [True]
    (y,) = run(compiled(spec, device), X)
    np.testing.assert_allclose(y, X * (X + 3).clip(0, 6) / 6, rtol=1e-6)
    assert "MUL" in device.compiled[0]


def test_a_declined_part_is_decomposed_in_turn_and_keeps_its_origin():
    device = FakeDevice("parts", {"SUB", "MUL"})
    program = compiled(model(SquaredDifference(), floats(4), 2), device, REFERENCE)
    assert device.compiled == [["SUB", "MUL"]]
    assert {node.label for node in program.lower().graph.nodes} == {
        "operation 0 (SQUARED_DIFFERENCE)"
    }
    assert program.placements()[0].device == "parts"


def test_parts_that_would_round_otherwise_are_not_offered():
    spec = model(Square(), type_of("uint8", (4,), 0.5, 3))
    with pytest.raises(BadDataError, match=r"no device runs operation 0 \(SQUARE\)"):
        compiled(spec, FakeDevice("parts", {"MUL", "QUANTIZE", "DEQUANTIZE"}))


def test_a_simulated_device_is_offered_what_android_would_offer():
    device = SimulatedDevice(name="phone", feature_level=3)
    assert supported_operations(model(HardSwish(), floats(4)), [device]) == [False]


@pytest.mark.parametrize("executor", ["linear", "interpreter"])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_operation_with_a_decomposition_needs_no_kernel(executor, sign):
    (y,) = run(compiled(model(Power(), floats(4)), executor=executor), sign * X)
    assert y.tolist() == (-(X**3)).tolist()


def test_the_parts_inside_a_loop_count_too():
    outer = {"WHILE", "IF", "SLICE", "LESS", "ADD", "NEG"}
    spec = model(Power(), floats(4))
    assert supported_operations(spec, [FakeDevice("few", outer)]) == [False]
    (y,) = run(compiled(spec, FakeDevice("all", {*outer, "MUL"})), X)
    assert y.tolist() == (-(X**3)).tolist()


def test_an_optional_input_that_each_run_omits_does_not_hide_the_parts():
    builder = Builder()
    x, features, memory, state = (
        builder.input(floats(*dims)) for dims in ((1, 3), (2, 3), (2, 1), (1, 2))
    )
    bias = builder.input(floats(None))
    outputs = [builder.spec.add_operand(floats(1, 2)) for _ in range(2)]
    add_operation(builder.spec, Svdf(), [x, features, memory, bias, state], outputs)
    device = FakeDevice("parts", set(BY_NAME) - {"SVDF"})
    ones = [
        np.ones(each.dims, np.float32) for each in builder.spec.types((x, features, memory, state))
    ]
    assert run(compiled(builder.finish(*outputs), device), *ones, None)[1].tolist() == [[3, 3]]
