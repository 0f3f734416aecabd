"""`nnapi-reference`: every operation and type, in numpy, with Android's rounding."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device, Executable
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.kernels import Tensor, compute, has_kernel
from nnapi_py.ops.control_flow import ControlFlow

REFERENCE = "nnapi-reference"


class ReferenceDevice(Device):
    """Runs the kernels. Simulated devices and plug-ins can build on it."""

    name = REFERENCE
    fuses = False

    def decline(self, node: Node) -> str | None:
        if has_kernel(node.kind) or issubclass(node.kind, ControlFlow):
            return None
        return "it has no kernel for this operation"

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        return KernelCalls(graph)


class KernelCalls:
    """Computes a resolved graph, one kernel after another."""

    def __init__(self, graph: Graph) -> None:
        self._ends = (*graph.inputs, *graph.outputs)
        self._nodes = [
            node for node in graph.nodes if any(value.type.size for value in node.outputs)
        ]
        # A constant keeps its Tensor, and with it what the kernels derive from it.
        self._constants: dict[Value | None, Tensor | None] = {None: None}
        self._temporaries = []
        ends = set(self._ends)
        for value in graph.values():
            if value.data is not None:
                self._constants[value] = Tensor(value.data, value.type)
            elif value not in ends:
                self._temporaries.append(value)

    @np.errstate(all="ignore")
    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        arrays = zip(self._ends, (*inputs, *outputs), strict=True)
        tensors = {value: Tensor(array, value.type) for value, array in arrays}
        for value in self._temporaries:
            tensors[value] = Tensor.empty(value.type)
        known = self._constants
        for node in self._nodes:
            operands = [known[value] if value in known else tensors[value] for value in node.inputs]  # type: ignore[index]
            compute(node.op, operands, [tensors[value] for value in node.outputs])
