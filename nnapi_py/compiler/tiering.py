"""Decides whether a model is so small that it starts without the devices that compile slowly."""

from functools import partial

from nnapi_py.compiler.pipeline import InputTypes, Pipeline
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.tiering import TieredPlan
from nnapi_py.ir.builder import value_of
from nnapi_py.ir.graph import NODE_WORK, Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate

# In the unit of `Node.work`: about a millisecond on the reference.
SMALL_WORK = 1_000_000


def compile_in_tiers(
    spec: ModelSpec, cold: Pipeline, hot: Pipeline, input_types: InputTypes
) -> Plan:
    """Return the plan from `hot`, or for a small model one that starts with that from `cold`."""
    if not _is_small(spec, input_types):
        return hot.compile(input_types)
    is_pure = all(x.kind.is_pure for model in spec.walk() for x in model.operations)
    compile_hot = partial(hot.compile, input_types)
    return TieredPlan(cold.compile(input_types), compile_hot, may_restart=is_pure)


def _is_small(spec: ModelSpec, input_types: InputTypes) -> bool:
    # Counting first spares a large model's weights from being folded twice.
    models = list(spec.walk())
    constants = (value_of(operand) for model in models for operand in model.operands)
    elements = sum(array.size for array in constants if array is not None)
    if max(elements, NODE_WORK * sum(len(model.operations) for model in models)) >= SMALL_WORK:
        return False
    graph = Graph.from_spec(spec, input_types)
    propagate(graph)
    read = sum(value.type.size for value in graph.inputs if value.type.is_static)
    return read + sum(node.work for node in graph.nodes) < SMALL_WORK
