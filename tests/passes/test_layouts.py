import numpy as np
import pytest

from nnapi_py.core.codes import Layout, PaddingCode
from nnapi_py.ops.activation import HardSwish, Logistic, Relu, Tanh
from nnapi_py.ops.arithmetic import Add, Mul
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.reshaping import Reshape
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
from tests.support import Builder


def lowered(spec, operations=None, layout=Layout.NCHW):
    program = compiled(spec, FakeDevice("picky", operations, layout), REFERENCE)
    assert_as_interpreted(program)
    return program.lower()


@pytest.mark.parametrize("operations", [None, {"CONV_2D"}, {"CONV_2D", "RELU", "TANH"}])
def test_a_chain_of_convolutions_and_activations_has_exactly_two_permutes(operations):
    spec = convolution_chain(Relu(), Tanh(), HardSwish(), Logistic())
    names = kinds(lowered(spec, operations).graph)
    assert names.count("PERMUTE") == 2
    assert names[0] == names[-1] == "PERMUTE"


def test_permutes_stand_in_the_partition_of_a_device_that_accepts_them():
    spec = convolution_chain(Tanh())
    assert [part.device for part in lowered(spec).partitions] == ["picky"]
    devices = [part.device for part in lowered(spec, {"CONV_2D", "TANH"}).partitions]
    assert devices == ["nnapi-reference", "picky", "nnapi-reference"]


def test_a_pinned_device_need_not_accept_permutes():
    device = FakeDevice("picky", {"CONV_2D", "TANH"}, Layout.NCHW)
    assert_as_interpreted(compiled(convolution_chain(Tanh()), device))


def test_a_model_in_the_devices_layout_has_no_permute():
    assert "PERMUTE" not in kinds(lowered(convolution_chain(Tanh()), layout=Layout.NHWC).graph)


def test_forks_joins_and_constants_adopt_the_layout():
    builder = Builder()
    x = builder.add(Tanh(), builder.input(floats(1, 6, 5, 4)))
    gain = builder.constant(np.arange(20, dtype=np.float32).reshape(5, 4))
    a, b = (builder.add(Mul(), add_convolution(builder, x), gain) for _ in range(2))
    joined = builder.add(Concatenation(axis=3), builder.add(Add(), a, x), b)
    graph = lowered(builder.finish(joined)).graph
    assert kinds(graph).count("PERMUTE") == 2
    first, second = (node.inputs[1] for node in graph.nodes if node.kind is Mul)
    assert first is second
    assert first.type.dims == (1, 4, 1, 5)


def test_a_reshape_of_a_single_pixel_needs_no_permute():
    builder = Builder()
    pixel = add_convolution(builder, builder.input(floats(2, 3, 3, 2)), padding=PaddingCode.VALID)
    spec = builder.finish(builder.add(Reshape(shape=(2, 4)), pixel))
    assert kinds(lowered(spec).graph) == ["PERMUTE", "CONV_2D", "RESHAPE"]
