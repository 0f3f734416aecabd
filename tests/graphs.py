"""Models and devices for the tests of the compiler."""

import numpy as np

from nnapi_py.compiler.program import Program
from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.settings import Settings
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.ir.graph import Graph
from nnapi_py.ops import activation, arithmetic, blocks, convolution, pooling
from nnapi_py.ops.joining import Concatenation, Split
from nnapi_py.ops.padding import Pad
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.resize import ResizeBilinear
from nnapi_py.ops.window import ImageOp, Size
from nnapi_py.passes.propagation import propagate
from tests.support import Builder, type_of

REFERENCE = ReferenceDevice()


class FakeDevice(ReferenceDevice):
    """The kernels under another name. It notes what it compiles, and insists on its layout."""

    def __init__(self, name, operations=None, layout=None, *, fuses=True):
        self.name, self.operations, self.layout, self.fuses = name, operations, layout, fuses
        self.compiled = []

    def decline(self, node):
        if self.operations is None or node.kind.name in self.operations:
            return None
        return "it lacks this operation"

    def compile(self, graph, settings):
        for node in graph.nodes:
            assert node.is_resolved
            assert self.decline(node) is None
            assert not isinstance(node.op, ImageOp) or self.layout in (None, node.op.layout)
            assert all(v.data is None or v.data.flags.c_contiguous for v in node.reads)
        self.compiled.append(kinds(graph))
        return super().compile(graph, settings)


def floats(*shape):
    return type_of("float32", shape)


def kinds(graph):
    return [node.kind.name for node in graph.nodes]


def resolved(spec):
    graph = Graph.from_spec(spec)
    propagate(graph)
    return graph


def compiled(spec, *devices, **settings):
    """A program on just these devices; by default on the reference."""
    return Program(spec, devices or [REFERENCE], Settings(**settings))


def run(program, *inputs):
    pairs = zip(program.input_types, inputs, strict=True)
    types = [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]
    return program.plan_for(types).run(inputs)


def random_inputs(spec, seed=0):
    rng = np.random.default_rng(seed)
    return [
        (rng.integers(0, 256, t.dims) if t.is_quantized else rng.normal(size=t.dims)).astype(
            t.dtype
        )
        for t in spec.types(spec.inputs)
    ]


def assert_as_interpreted(program, tolerance=1e-5):
    inputs = random_inputs(program.spec)
    expected = run(compiled(program.spec, executor="interpreter"), *inputs)
    for result, truth in zip(run(program, *inputs), expected, strict=True):
        np.testing.assert_allclose(result, truth, rtol=tolerance, atol=tolerance, strict=True)


def add_convolution(builder, x, depth=4, taps=3, **parameters):
    parameters = {"padding": PaddingCode.SAME} | parameters
    op = convolution.Conv2D(**parameters)
    rng = np.random.default_rng(len(builder.spec.operands))
    weights = rng.normal(0, 0.3, (depth, taps, taps, op.image(builder.type(x))[3]))
    constants = (builder.constant(np.float32(c)) for c in (weights, rng.normal(size=depth)))
    return builder.add(op, x, *constants)


def convolution_chain(*activations):
    """A convolution before each activation."""
    builder = Builder()
    x = builder.input(floats(1, 6, 5, 3))
    for op in activations:
        x = builder.add(op, add_convolution(builder, x))
    return builder.finish(x)


def random_model(rng, length=14):
    """Images in both layouts, with forks, joins, broadcasts, dead ends and several outputs."""
    builder = Builder()
    images = [builder.input(floats(int(rng.integers(1, 3)), 4, 6, 2)) for _ in range(2)]
    for _ in range(length):
        x = images[-1 - int(rng.integers(min(4, len(images))))]
        alike = [y for y in images if builder.type(y).dims == builder.type(x).dims]
        made = _random_step(rng, builder, x, alike[rng.integers(len(alike))])
        images += [y for y in np.atleast_1d(made).tolist() if builder.type(y).size < 2000]
    return builder.finish(*dict.fromkeys([images[-1], *map(int, rng.choice(images, 2))]))


def _random_step(rng, builder, x, alike):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def constant(*shape):
        return builder.constant(rng.normal(size=shape).astype(np.float32))

    dims, layout, axis = builder.type(x).dims, pick(*Layout), int(rng.integers(4))
    depth = dims[3 if layout is Layout.NHWC else 1]
    window = {"padding": PaddingCode.SAME, "layout": layout, "activation": pick(*FuseCode)}
    margins = ((0, 0), (0, 0), (1, 0), (0, 0)), ((0, 0), (1, 1), (0, 1), (0, 0))
    pool = pick(pooling.MaxPool2D, pooling.AveragePool2D)(size=Size(3, 3), **window)
    transposed = convolution.TransposeConv2D(output_shape=dims, **window)
    add = builder.add
    return pick(
        lambda: add_convolution(builder, x, pick(2, 3), layout=layout),
        lambda: add_convolution(builder, x, depth, **window),
        lambda: add(transposed, x, constant(depth, 1, 1, depth), constant(depth)),
        lambda: add(pool, x),
        lambda: add(ResizeBilinear(size=Size(3, 2), layout=layout), x),
        lambda: add(blocks.SpaceToDepth(block_size=1, layout=layout), x),
        lambda: add(pick(activation.Relu, activation.Relu6, activation.Tanh)(), x),
        lambda: add(pick(arithmetic.Add, arithmetic.Sub, arithmetic.Maximum)(), x, alike),
        lambda: add(arithmetic.Mul(), constant(*dims[axis:]), x),
        lambda: add(Concatenation(axis=axis), x, *pick([alike], [constant(*dims), x])),
        lambda: add(Pad(paddings=pick(*margins)), x),
        lambda: add(Reshape(shape=pick(dims[::-1], (dims[0], 1, 1, -1))), x),
        lambda: add(Split(axis=axis, count=2 - dims[axis] % 2), x),
    )()
