import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.ops.activation import Relu, Relu1, Relu6, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.padding import Pad, PadV2
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.window import Size
from tests.graphs import (
    REFERENCE,
    FakeDevice,
    add_convolution,
    assert_as_interpreted,
    compiled,
    convolution_chain,
    floats,
    kinds,
)
from tests.support import Builder, type_of

AROUND = (0, 0), (1, 1), (1, 0), (0, 0)
WINDOW = {"size": Size(3, 3), "stride": Size(2, 1)}
FLOAT, BYTES = floats(1, 6, 5, 3), type_of("uint8", (1, 6, 5, 3), 0.5, 100)


def left_of(spec, *devices):
    """The operations that are left, given that the results are the same."""
    program = compiled(spec, *devices)
    assert_as_interpreted(program)
    return kinds(program.lower().graph)


def test_constants_and_shapes_are_folded_and_dead_code_goes():
    builder = Builder()
    x = builder.input(floats(2))
    builder.add(Relu(), x)
    total = builder.add(Add(), x, builder.add(Tanh(), builder.constant([1.0, 2.0])))
    shape = builder.add(Shape(), total, out=type_of("int32"))
    assert left_of(builder.finish(total, shape)) == ["ADD"]


def test_only_the_first_clamp_after_an_operation_is_folded():
    assert left_of(convolution_chain(Relu(), Relu1(), Relu6())) == ["CONV_2D"] * 3
    builder = Builder()
    x = builder.input(FLOAT)
    clamped = builder.add(Relu1(), builder.add(Relu(), builder.add(Add(), x, x)))
    assert left_of(builder.finish(clamped)) == ["ADD", "RELU1"]


def test_a_clamp_stays_if_its_input_is_needed_or_it_requantises():
    builder = Builder()
    x = builder.input(BYTES)
    shown, hidden = builder.add(Add(), x, x), builder.add(Add(), x, x)
    rescaled = builder.add(Relu(), hidden, out=type_of("uint8", None, 0.3, 7))
    spec = builder.finish(shown, builder.add(Relu(), shown), rescaled)
    assert left_of(spec).count("RELU") == 2


def test_nothing_is_folded_across_devices():
    device = FakeDevice("convolver", {"CONV_2D"})
    assert left_of(convolution_chain(Relu()), device, REFERENCE) == ["CONV_2D", "RELU"]


@pytest.mark.parametrize(
    ("pad", "parameters", "folds"),
    [
        (Pad(paddings=AROUND), {"padding": PaddingCode.VALID}, True),
        (Pad(paddings=AROUND), {"stride": Size(2, 2)}, True),
        (Pad(paddings=((0, 0), (0, 0), (1, 0), (0, 1))), {"layout": Layout.NCHW}, True),
        (Pad(paddings=AROUND), {"layout": Layout.NCHW}, False),
        (Pad(paddings=AROUND), {"taps": 1}, False),
        (PadV2(paddings=AROUND, value=0), {}, True),
        (PadV2(paddings=AROUND, value=1), {}, False),
    ],
)
def test_a_pad_before_a_convolution(pad, parameters, folds):
    builder = Builder()
    result = add_convolution(builder, builder.add(pad, builder.input(FLOAT)), **parameters)
    assert len(left_of(builder.finish(result))) == 2 - folds


@pytest.mark.parametrize(
    ("image", "operations", "folds"),
    [
        (FLOAT, [Pad(paddings=AROUND), AveragePool2D(**WINDOW)], True),
        (BYTES, [Pad(paddings=AROUND), AveragePool2D(**WINDOW)], True),
        (FLOAT, [Pad(paddings=AROUND), AveragePool2D(padding=PaddingCode.SAME, **WINDOW)], False),
        (FLOAT, [Pad(paddings=AROUND), MaxPool2D(**WINDOW)], False),
        (BYTES, [Pad(paddings=AROUND), MaxPool2D(**WINDOW)], False),
        (FLOAT, [Relu(), Pad(paddings=AROUND), MaxPool2D(**WINDOW)], True),
        (FLOAT, [Relu1(), Pad(paddings=AROUND), MaxPool2D(**WINDOW)], False),
        (BYTES, [Pad(paddings=AROUND), MaxPool2D(activation=FuseCode.RELU, **WINDOW)], True),
        (FLOAT, [PadV2(paddings=AROUND, value=-np.inf), MaxPool2D(**WINDOW)], True),
        (FLOAT, [Pad(paddings=AROUND), L2Pool2D(**WINDOW)], False),
    ],
)
def test_a_pad_before_a_pool(image, operations, folds):
    builder = Builder()
    x = builder.input(image)
    for op in operations:
        x = builder.add(op, x)
    assert len(left_of(builder.finish(x))) == len(operations) - folds
