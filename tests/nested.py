"""A device that takes IF and WHILE whole, and interprets them with the reference's kernels."""

import numpy as np

from nnapi_py.ir.control_flow import Branch, Loop, Nested
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ir.verifier import verify
from nnapi_py.passes.propagation import evaluate
from tests.graphs import FakeDevice


class NestingDevice(FakeDevice):
    """It keeps the graphs that it compiles, and holds them to what such a device is promised."""

    runs_control_flow = True

    def __init__(self, operations=None):
        super().__init__("nesting", operations)
        self.graphs = []

    def compile(self, graph, settings):
        self.graphs.append(graph)
        _check(graph)

        def run(inputs, outputs):
            for output, result in zip(outputs, _interpret(graph, inputs), strict=True):
                assert (output.shape, output.dtype) == (result.shape, result.dtype)
                output[...] = result

        return run


def inner_graphs(graph):
    for node in graph.nodes:
        for inner in node.op.graphs.values() if isinstance(node.op, Nested) else ():
            yield inner
            yield from inner_graphs(inner)


def _check(graph):
    for inner in inner_graphs(graph):
        verify(inner)
        assert all(node.is_resolved and node.device == "nesting" for node in inner.nodes)
        assert len(set(inner.outputs) & set(inner.producers())) == len(inner.outputs)
        assert not any(value.is_constant for value in inner.inputs)


@np.errstate(all="ignore")
def _interpret(graph, inputs):
    assert [x.shape for x in inputs] == [value.type.dims for value in graph.inputs]
    arrays = {value: value.data for value in graph.values()}
    arrays.update(zip(graph.inputs, inputs, strict=True))
    for node in graph.nodes:
        op, values = node.op, [arrays[value] for value in node.reads]
        if isinstance(op, Branch):
            results = _interpret(op.then if values[0].item() else op.otherwise, values[1:])
        elif isinstance(op, Loop):
            while _interpret(op.condition, values)[0].item():
                values[: len(node.outputs)] = _interpret(op.body, values)
            results = values[: len(node.outputs)]
        else:
            constants = [value and Value(value.type, arrays[value]) for value in node.inputs]
            results = evaluate(Node(op, constants, node.outputs, node.index))
        arrays.update(zip(node.outputs, results, strict=True))
    return [arrays[value] for value in graph.outputs]
