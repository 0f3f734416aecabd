"""A model under construction, with the value that each operand has in its one run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from nnapi_py.core.errors import Error
from nnapi_py.core.types import Array, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import PER_CHANNEL
from nnapi_py.declare.slots import B, Slot
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operation
from nnapi_py.ops import Op
from nnapi_py.testing.case import Case
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.goal import DrawnOperand, DrawnOperation
from nnapi_py.testing.generation.tensors import is_weights
from nnapi_py.testing.generation.values import has_free_values


class Draft:
    """`pool` has the tensors that further operations may read, the newest last.

    A closed draft takes no more inputs: its operations' new operands are all constants.
    """

    def __init__(self, dice: Dice, *, android_rules: bool, is_closed: bool = False) -> None:
        self.spec = ModelSpec(android_rules=android_rules)
        self.pool: list[DrawnOperand] = []
        self._dice, self._is_closed = dice, is_closed
        self._arrays: list[Array | None] = []

    def input(self, tensor: DrawnOperand) -> DrawnOperand:
        """Add a model input."""
        number = self.spec.add_operand(tensor.type)
        self.spec.inputs += (number,)
        self._arrays.append(tensor.array)
        return tensor._replace(number=number)

    def constant(self, tensor: DrawnOperand) -> DrawnOperand:
        """Add a constant, or an omitted operand."""
        value = OMITTED if tensor.array is None else tensor.array
        return tensor._replace(number=self.spec.add_operand(tensor.type, value))

    def source(self, tensor: DrawnOperand) -> DrawnOperand:
        """Add a model input, or now and then a constant."""
        return self.constant(tensor) if self._dice.chance(0.2) else self.input(tensor)

    def add(self, drawn: DrawnOperation) -> list[DrawnOperand]:
        """Add an operation with its new operands, and return its results."""
        needs_input = all(self._is_constant(tensor) for tensor in drawn.inputs)
        order = sorted(range(len(drawn.slots)), key=lambda i: drawn.slots[i].parameter is not None)
        style = self._dice.random()
        inputs = list(drawn.inputs)
        for position in order:
            slot, tensor = drawn.slots[position], inputs[position]
            if tensor.number is not None:
                continue
            is_free = tensor.array is not None and not _is_only_for_constants(tensor.type)
            is_input = is_free and not self._is_closed
            is_input = is_input and (needs_input or self._is_input(slot, style))
            needs_input = needs_input and not is_input
            inputs[position] = self.input(tensor) if is_input else self.constant(tensor)
            if is_free and has_free_values(slot):
                self.pool.insert(0, inputs[position])
        results = self.apply(drawn.kind, inputs, drawn.outputs)
        if drawn.kind.is_pure:
            self.pool += [x for x in reversed(results) if x.type.is_tensor and x.type.is_static]
        return results

    def apply(
        self, kind: type[Op], inputs: Sequence[DrawnOperand], results: Sequence[DrawnOperand]
    ) -> list[DrawnOperand]:
        """Add an operation on operands that are in the model, and return its results."""
        results = [each._replace(number=self.spec.add_operand(each.type)) for each in results]
        reads, writes = (tuple(each.number or 0 for each in side) for side in (inputs, results))
        self.spec.operations.append(Operation(kind, reads, writes))
        return results

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """Take back all that the block adds, if it raises."""
        spec = self.spec
        operands, operations, inputs = len(spec.operands), len(spec.operations), len(spec.inputs)
        try:
            yield
        except Error:
            del spec.operands[operands:], spec.operations[operations:], self._arrays[inputs:]
            spec.inputs = spec.inputs[:inputs]
            raise

    def finish(self) -> Case:
        """Return the case. Its outputs are what nothing reads, and now and then what is read."""
        spec = self.spec
        read = {number for operation in spec.operations for number in operation.inputs}
        written = [number for operation in spec.operations for number in operation.outputs]
        outputs = [n for n in written if n not in read or self._dice.chance(0.15)]
        if self._dice.chance(0.3):
            self._dice.shuffle(outputs)
        return Case(replace(spec, outputs=tuple(outputs)), self._arrays)

    def _is_constant(self, tensor: DrawnOperand) -> bool:
        return tensor.number is None or self.spec.operands[tensor.number].value is not None

    def _is_input(self, slot: Slot, style: float) -> bool:
        """Most operations are as in real models, and a few have all they can as inputs."""
        if slot.parameter is not None:
            return style < 0.04 and self._dice.chance(0.5)
        if is_weights(slot) or slot.type == B:
            return style < 0.2 and self._dice.chance(0.7)
        return self._dice.chance(0.6)


def _is_only_for_constants(declared: OperandType) -> bool:
    return declared.code in WEIGHT_FORMATS and declared.code is not PER_CHANNEL
