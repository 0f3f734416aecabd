"""A test case: a model and the inputs of one run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.capture import Arrays
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand, Operation


class Case(NamedTuple):
    """A model, and an array for each of its inputs, with None for an omitted one."""

    spec: ModelSpec
    inputs: Arrays

    @property
    def input_types(self) -> list[OperandType | None]:
        """The model's input types, with the shapes of the arrays."""
        pairs = zip(self.spec.types(self.spec.inputs), self.inputs, strict=True)
        return [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]

    def exposed(self, hidden: Collection[int] = ()) -> Case:
        """Return the case in which every result of an operation is an output, except `hidden`."""
        written = (number for each in self.spec.operations for number in each.outputs)
        outputs = tuple(number for number in written if number not in hidden)
        return Case(replace(self.spec, outputs=outputs, state_count=0), self.inputs)

    def part(self, operations: Collection[int], values: Mapping[int, Array]) -> Case:
        """Return the case of these operations alone. `values` are those of the whole's operands.

        What the other operations wrote for them is an input, and what they read is an output.
        """
        spec = self.spec
        kept = [spec.operations[index] for index in sorted(operations)]
        others = [each for index, each in enumerate(spec.operations) if index not in operations]
        read = dict.fromkeys(number for each in kept for number in each.inputs)
        written = dict.fromkeys(number for each in kept for number in each.outputs)
        wanted = {*spec.outputs, *(number for each in others for number in each.inputs)}
        part = ModelSpec(relaxed=spec.relaxed, android_rules=spec.android_rules)
        numbers, inputs = {}, []
        for number in sorted(read | written):
            operand = replace(spec.operands[number])
            if number not in written and operand.value is None:
                if number in values:
                    operand.type = operand.type.with_shape(values[number].shape)
                    part.inputs += (len(part.operands),)
                    inputs.append(values[number])
                else:
                    operand.value = OMITTED
            numbers[number] = len(part.operands)
            part.operands.append(operand)
        part.operations = [
            Operation(kind, *(tuple(numbers[number] for number in side) for side in sides))
            for kind, *sides in kept
        ]
        part.outputs = tuple(numbers[n] for n in written if n in wanted or n not in read)
        return Case(part, inputs)

    def with_constants(self, numbers: Collection[int]) -> Case:
        """Return the case in which these inputs are constants."""
        operands, inputs = (
            [*self.spec.operands],
            dict(zip(self.spec.inputs, self.inputs, strict=True)),
        )
        for number in numbers:
            old, array = operands[number], inputs.pop(number)
            operands[number] = (
                replace(old, value=OMITTED)
                if array is None
                else Operand(old.type.with_shape(array.shape), array, old.name)
            )
        return Case(replace(self.spec, operands=operands, inputs=tuple(inputs)), [*inputs.values()])
