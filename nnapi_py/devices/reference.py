"""`nnapi-reference`: every operation and type, in numpy, with Android's rounding."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device, Executable
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.kernels import TypedArray, compute, has_kernel
from nnapi_py.ops.custom import Opaque

REFERENCE = "nnapi-reference"


class ReferenceDevice(Device):
    """Runs the kernels. Simulated devices and plug-ins can build on it."""

    name = REFERENCE
    fuses = False

    def decline(self, node: Node) -> str | None:
        # Any other operation has a kernel or parts, so the kernels need not be imported to tell.
        if not issubclass(node.kind, Opaque) or has_kernel(node.kind):
            return None
        return "it has no kernel for this operation"

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        return KernelCalls(graph)


class KernelCalls:
    """Computes a resolved graph, one kernel after another."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @np.errstate(all="ignore")
    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        graph = self._graph
        arrays = {value: value.data for value in graph.values() if value.data is not None}
        arrays.update(zip((*graph.inputs, *graph.outputs), (*inputs, *outputs), strict=True))
        for node in graph.nodes:
            for value in node.outputs:
                if value not in arrays:
                    arrays[value] = np.empty(value.type.dims, value.type.dtype)
            reads = [value and TypedArray(arrays[value], value.type) for value in node.inputs]
            writes = [TypedArray(arrays[value], value.type) for value in node.outputs]
            compute(node.op, reads, writes)
