"""Finds the inputs that a run can update in place, such as a key-value cache."""

from collections import Counter
from collections.abc import Sequence

from nnapi_py.core.types import Array
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.execution.plan import Plan
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.indexing import DynamicUpdateSlice


def updated_inputs(spec: ModelSpec) -> dict[int, int]:
    """For each output that is an input with a part replaced, the position of that input.

    Nothing else reads such an input, so its old values are not needed again.
    """
    uses = spec.use_counts()
    return {
        spec.outputs.index(results[0]): spec.inputs.index(operands[0])
        for kind, operands, results in spec.operations
        if kind is DynamicUpdateSlice and uses[operands[0]] == 1
        if operands[0] in spec.inputs and results[0] in spec.outputs
    }


def reusable_arrays(
    plan: Plan, inputs: Sequence[Array], updated: dict[int, int]
) -> list[Array | None]:
    """For each output, the input array that it can be written to, or None."""
    outputs: list[Array | None] = [None] * len(plan.output_types)
    # Other devices are promised that their inputs and outputs never overlap.
    if all(step.device in (REFERENCE, JitDevice.name) for step in plan.steps):
        owners = Counter(id(x if x.base is None else x.base) for x in inputs)
        for position, x in ((position, inputs[source]) for position, source in updated.items()):
            if x.flags.owndata and x.flags.writeable and owners[id(x)] == 1:
                outputs[position] = x
    return outputs
