"""IF and WHILE, which run the plans of other models."""

from collections.abc import Sequence
from typing import Protocol, cast

from nnapi_py.core import shapes
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.resolution import fit
from nnapi_py.execution.deferred import DeferredStep
from nnapi_py.execution.plan import Plan
from nnapi_py.ir.graph import Node
from nnapi_py.kernels import TypedArray
from nnapi_py.ops.control_flow import If, While

# Later shapes share one general plan, or a tensor that grows would be compiled for each length.
_SPECIALIZATIONS = 2


class Callee(Protocol):
    """A referenced model, compiled."""

    input_types: tuple[OperandType, ...]

    @property
    def plan(self) -> Plan:
        """The plan for inputs of any shape that the model declares."""

    def plan_for(self, input_types: Sequence[OperandType | None]) -> Plan:
        """The plan for inputs of just these types."""


class _ControlFlowStep(DeferredStep):
    roles: tuple[str, str]

    def __init__(self, node: Node, callees: Sequence[Callee]) -> None:
        super().__init__(node)
        self._callees = dict(zip(self.roles, callees, strict=True))
        self._specialized: set[tuple[Dims, ...]] = set()
        for callee in callees:
            if all(operand.is_static for operand in callee.input_types):
                callee.plan  # noqa: B018 - it compiles now, and not in the first run

    def _plan(self, role: str, arrays: list[Array], limits: RunLimits) -> Plan:
        callee, dims = self._callees[role], tuple(array.shape for array in arrays)
        types = _argument_types(role, callee, arrays)
        if len(self._specialized) < _SPECIALIZATIONS:
            self._specialized.add(dims)
        with limits.compiling():
            return callee.plan_for(types if dims in self._specialized else callee.input_types)

    def _arrays(self, operands: list[TypedArray | None]) -> list[Array]:
        """The data of every operand but the models."""
        arrays = []
        for position, (value, tensor) in enumerate(zip(self._node.inputs, operands, strict=True)):
            if tensor is not None:
                arrays.append(tensor.data)
            elif value is None:
                raise OpFailedError(f"input {position} is omitted; it is required")
        return arrays

    def _checked(self, results: list[Array]) -> list[Array]:
        for position, (declared, result) in enumerate(zip(self._declared, results, strict=True)):
            fit(position, declared, result.shape)
        return results


class IfStep(_ControlFlowStep):
    """Runs one of two models."""

    roles = ("then", "else")

    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        condition, *arguments = self._arrays(operands)
        role = "then" if _truth(condition) else "else"
        plan = self._plan(role, arguments, limits)
        return self._checked(_call(role, plan, arguments, limits))


class WhileStep(_ControlFlowStep):
    """Runs a body on its own results for as long as a condition holds."""

    roles = ("condition", "body")

    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        initial = self._arrays(operands)
        values = list(initial)
        seen = [array.shape for array in values]
        test, body = (self._plan(role, values, limits) for role in self.roles)
        # The loop of a decomposition is counted, and is no WHILE of the user's.
        in_loop = limits if self._node.origin else limits.in_loop()
        while _truth(_call("condition", test, values, limits)[0]):
            limits = in_loop  # a loop that never turns cannot time out
            limits.check()
            carried = _call("body", body, values, limits)
            values[: len(carried)] = carried
            if (current := [array.shape for array in values]) != seen:
                seen = current
                test, body = (self._plan(role, values, limits) for role in self.roles)
        results = values[: len(self._declared)]
        return self._checked([x.copy() for x in results] if values[0] is initial[0] else results)


STEPS = {If: IfStep, While: WhileStep}


def _argument_types(role: str, callee: Callee, arrays: list[Array]) -> list[OperandType]:
    types = []
    for position, (declared, array) in enumerate(zip(callee.input_types, arrays, strict=True)):
        if not shapes.agree(declared.shape, array.shape):
            raise OpFailedError(
                f"input {position} of the {role} model is declared as"
                f" {shapes.describe(declared.shape)} but is given {shapes.describe(array.shape)}"
            )
        types.append(declared.with_shape(array.shape))
    return types


def _call(role: str, plan: Plan, arrays: list[Array], limits: RunLimits) -> list[Array]:
    if limits.count_work:
        limits.count_work(plan.work)
    try:
        return plan.run(arrays, None, limits)
    except Error as error:
        if error.code is ResultCode.MISSED_DEADLINE_TRANSIENT:
            limits.check()  # raises it anew, without the step in which time happened to run out
        raise error.within(f"{role} model") from error.__cause__


def _truth(flag: Array) -> bool:
    if flag.size != 1:
        raise OpFailedError(f"the condition has {flag.size} elements; expected 1")
    return cast("bool", flag.item())
