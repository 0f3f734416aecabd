"""Computes an operation straight from its operand list."""

from collections.abc import Hashable, Sequence

from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.op import Op
from nnapi_py.declare.resolution import Deferred, fit
from nnapi_py.kernels.base import TypedArray, compute

_KEPT_CASES = 256


class Evaluator:
    """For one node's inputs, whose types differ only in having the shapes of their data."""

    def __init__(self, deferred: Deferred, declared: Sequence[OperandType]) -> None:
        self._deferred, self._declared = deferred, declared
        self._cases: dict[Hashable, tuple[Op, list[OperandType]]] = {}

    def resolve(self, inputs: Sequence[TypedArray | None]) -> tuple[Op, list[OperandType]]:
        """The typed operation and its output types. Loops meet the same few, so they are kept."""
        slots = zip(self._deferred.signature.inputs, inputs, strict=True)
        case = tuple(x and (x.data.shape, slot.parameter and x.data.tobytes()) for slot, x in slots)
        if (resolved := self._cases.get(case)) is None:
            types, values = [x and x.type for x in inputs], [x and x.data for x in inputs]
            resolved = self._deferred.resolve(types, values, self._declared)
            if len(self._cases) >= _KEPT_CASES:
                self._cases.clear()
            self._cases[case] = resolved
        return resolved

    def __call__(self, inputs: Sequence[TypedArray | None]) -> list[Array]:
        """The outputs, in new arrays."""
        op, types = self.resolve(inputs)
        make = TypedArray.unallocated if op.sizes_depend_on_values else TypedArray.empty
        outputs = [make(output) for output in types]
        compute(op, self._deferred.tensors(inputs), outputs)
        if op.sizes_depend_on_values:
            for position, output in enumerate(outputs):
                fit(position, output.type, output.data.shape)
        return [output.data for output in outputs]
