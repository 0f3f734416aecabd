"""`nnapi-reference`: every operation and type, in numpy, with Android's rounding."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device, Executable
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.kernels import TypedArray, compute, has_kernel
from nnapi_py.kernels.tape import NO_RECORDING, Tape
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
        ends = dict.fromkeys((*graph.inputs, *graph.outputs))
        inner = [value for value in graph.values() if value not in ends]
        temporaries = [value for value in inner if value.data is None]
        constants = {value: value.data for value in inner if value.data is not None}
        self._end_types = [value.type for value in ends]
        self._temporary_types = [value.type for value in temporaries]
        # A constant keeps its TypedArray, and with it what the kernels derive from it.
        self._constants = [TypedArray(data, value.type) for value, data in constants.items()]
        places = {value: i for i, value in enumerate((None, *ends, *constants, *temporaries))}
        self.is_one_kernel = len(graph.nodes) == 1 and not temporaries
        self._calls = [
            (node.op, [places[v] for v in node.inputs], [places[v] for v in node.outputs])
            for node in graph.nodes
        ]

    @np.errstate(all="ignore")
    def __call__(
        self, inputs: Sequence[Array], outputs: Sequence[Array], /, tape: Tape = NO_RECORDING
    ) -> None:
        ends = map(TypedArray, (*inputs, *outputs), self._end_types, repeat(tape))
        tensors: list[Any] = [None, *ends, *self._constants]
        tensors += map(TypedArray.empty, self._temporary_types)
        for op, reads, writes in self._calls:
            compute(op, [tensors[place] for place in reads], [tensors[place] for place in writes])
