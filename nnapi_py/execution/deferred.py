"""Steps for deferred nodes, whose shapes or parameters are known only at the run."""

from collections.abc import Callable, Hashable
from typing import cast

import numpy as np

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.types import Array
from nnapi_py.declare.resolution import Deferred
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.plan_cache import PlanCache
from nnapi_py.execution.steps import Arrays, Step, store_result, variables
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.kernels import TypedArray
from nnapi_py.kernels.evaluation import Evaluator


class DeferredStep(Step):
    """Resolves its node at each run, and computes it with the reference's kernel."""

    def __init__(self, node: Node) -> None:
        super().__init__([node])
        self._node, self._deferred = node, cast("Deferred", node.op)
        self._declared = [value.type for value in node.outputs]
        self._constants: dict[Value | None, TypedArray] = {
            value: TypedArray(value.data, value.type)
            for value in node.reads
            if value.data is not None
        }
        self._variables = variables(node)
        self._evaluator = Evaluator(self._deferred, self._declared)

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        tensors = self._constants.copy()
        for value, array in zip(self._variables, inputs, strict=True):
            tensors[value] = TypedArray(array, value.type.with_shape(array.shape))
        results = self.compute([tensors.get(value) for value in self._node.inputs], limits)
        for position, result in enumerate(results):
            store_result(result, outputs, position)

    @np.errstate(all="ignore")
    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        """Return the results, as new arrays."""
        return self._evaluator(operands)


class DeferredCompiledStep(DeferredStep):
    """Has a device compile its node as a graph, for each set of shapes and parameters.

    Once it has met `limit` such cases, the reference computes any other.
    """

    def __init__(
        self, node: Node, compile_graph: Callable[[Graph], Plan], limit: int | None
    ) -> None:
        super().__init__(node)
        self._compile_graph, self._limit = compile_graph, limit
        self._cases: set[Hashable] = set()
        self._plans = PlanCache()

    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        op, outputs = self._evaluator.resolve(operands)
        if op.sizes_depend_on_values:
            return super().compute(operands, limits)
        tensors = self._deferred.tensors(list(zip(self._node.inputs, operands, strict=True)))

        def compile_node() -> Plan:
            reads = [Value(x.type, value.data) if value and x else None for value, x in tensors]
            node = Node(op, reads, list(map(Value, outputs)), self._node.index, self.device)
            with limits.compiling():
                return self._compile_graph(Graph([node], variables(node), list(node.outputs)))

        key = op, *(x and x.data.shape for _, x in tensors)
        if self._limit is not None:
            if len(self._cases) < self._limit:
                self._cases.add(key)
            if key not in self._cases:
                return super().compute(operands, limits)
        arrays = [x.data for value, x in tensors if value and x and value.data is None]
        return self._plans.get(key, compile_node).run(arrays, None, limits)
