"""Simulated devices: the reference, with the limits of a phone's accelerator."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nnapi_py.core.codes import DeviceTypeCode, Layout, OperandCode
from nnapi_py.core.levels import LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.declare.resolution import Deferred
from nnapi_py.devices.base import Executable
from nnapi_py.devices.reference import KernelCalls, ReferenceDevice
from nnapi_py.ir.graph import Graph, Node, Value


@dataclass(kw_only=True, eq=False, repr=False)
class SimulatedDevice(ReferenceDevice):
    """None for `operations` or `operand_types` means all. `speed` is relative to the reference."""

    name: str
    type: DeviceTypeCode = DeviceTypeCode.ACCELERATOR
    feature_level: int = LATEST
    operations: frozenset[str] | None = None
    operand_types: frozenset[OperandCode] | None = None
    layout: Layout | None = None
    precision: str = "float32"
    speed: float = 1.0

    extends_nnapi = False

    def decline(self, node: Node) -> str | None:
        if self.operations is not None and node.kind.name not in self.operations:
            return "it does not have this operation"
        inputs = node.op.tensors(node.inputs) if isinstance(node.op, Deferred) else node.inputs
        for value in (*inputs, *node.outputs) if self.operand_types is not None else ():
            if value and value.type.is_tensor and value.type.code not in (self.operand_types or ()):
                return f"it does not have the type {value.type.code.name}"
        return super().decline(node)

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        (node,) = graph.nodes
        compute = _in_float16(graph) if self.precision == "float16" else KernelCalls(graph)
        return _Paced(compute, self.speed, node.index)


class _Paced:
    """A slow device takes its time. A fast one cannot beat numpy, and can only report its own."""

    def __init__(self, compute: Executable, speed: float, operation: int) -> None:
        self._compute, self._speed, self._operation = compute, speed, operation

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        ((_, seconds),) = self.profile(inputs, outputs)
        if self._speed < 1:
            time.sleep(seconds * (1 - self._speed))

    def profile(
        self, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> list[tuple[list[int], float]]:
        start = time.perf_counter()
        self._compute(inputs, outputs)
        return [([self._operation], (time.perf_counter() - start) / self._speed)]


def _in_float16(graph: Graph) -> Executable:
    """Rounds each float32 tensor that an operation reads or writes."""
    (node,) = graph.nodes

    def held(value: Value | None) -> Value | None:
        return (
            replace(value, data=_rounded(value.data)) if value and value.data is not None else value
        )

    rounded = replace(node, inputs=list(map(held, node.inputs)))
    compute = KernelCalls(Graph([rounded], graph.inputs, graph.outputs))

    def run(inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        compute(list(map(_rounded, inputs)), outputs)
        for output in outputs:
            output[...] = _rounded(output)

    return run


@np.errstate(over="ignore")
def _rounded(array: Array) -> Array:
    return array.astype(np.float16).astype(np.float32) if array.dtype == np.float32 else array
