"""One operator of a file, as its row in the operator table reads it."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import dequantize, unpack, unpacked_type
from nnapi_py.core.shapes import Dims
from nnapi_py.core.text import one_of
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.dtypes import FLOAT32, INT32, INT64, QUANT8_SIGNED, QUANT16_SYMM
from nnapi_py.formats.tflite.reader import ABSENT, Operator, StoredTensor, Subgraph
from nnapi_py.ir.builder import Argument, ModelBuilder, OperandTypeError, constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.conversion import AsScalar, Cast, Dequantize, Quantize

REAL = OperandType(FLOAT32, None)
INDEX = OperandType(INT32, None)

_Choice = TypeVar("_Choice", bound=IntEnum)
INT32_RANGE = range(-(2**31), 2**31)


class SubgraphScope(Protocol):
    """The subgraph in which an operator stands."""

    builder: ModelBuilder
    tensors: list[StoredTensor]

    def operand(self, index: int) -> Operand:
        """What holds this tensor's value at this point of the subgraph."""

    def assign(self, index: int, value: Operand) -> None:
        """Let `value` stand for this tensor from here on."""

    def model(self, index: int) -> Operand:
        """Another subgraph, as an operand. It has no interface if it was refused."""

    def subgraph(self, index: int) -> Subgraph:
        """Another subgraph, as the file has it."""

    def add_variable(self, element: str, shape: Dims) -> int:
        """Add a variable tensor that starts at 0, and return its index."""


class OptionValues:
    """An operator's options, and which of them were read. One that is left out is 0."""

    def __init__(self, operator: Operator) -> None:
        self._values = operator.options
        self.unread = dict.fromkeys(operator.stated)

    def __getitem__(self, name: str) -> Any:
        self.unread.pop(name, None)
        return self._values.get(name, 0)


class Call:
    """The operator's operands and options, and the means to append operations."""

    def __init__(self, operator: Operator, scope: SubgraphScope) -> None:
        self.operator, self.scope = operator, scope
        self.options = OptionValues(operator)
        self.outputs = [scope.operand(index) for index in operator.outputs]
        self.output = self.result(0)

    def result(self, position: int) -> Operand:
        """An output that has to be there."""
        if position >= len(self.outputs):
            raise BadDataError(f"output {position} is absent")
        return self.outputs[position]

    def optional(self, position: int) -> Operand | None:
        """An input that may be absent."""
        indexes = self.operator.inputs
        if position >= len(indexes) or indexes[position] == ABSENT:
            return None
        return self.scope.operand(indexes[position])

    def input(self, position: int) -> Operand:
        """An input that has to be there."""
        if (operand := self.optional(position)) is None:
            raise BadDataError(f"input {position} is absent")
        return operand

    @property
    def inputs(self) -> list[Operand]:
        """All the inputs, which are one at least."""
        return [self.input(position) for position in range(len(self.operator.inputs) or 1)]

    def dims(self, position: int) -> Dims:
        """An input's shape. Where that is open, the stored one, which has 1 for what is unknown."""
        known = self.input(position).type
        stored = self.scope.tensors[self.operator.inputs[position]].shape
        return known.dims if known.is_static else stored

    def number(self, position: int) -> Any:
        """An input that has to be a constant of one element."""
        operand = self.input(position)
        if (value := value_of(operand)) is None or value.size != 1:
            raise BadDataError(f"input {position} is not a constant of one element")
        return value.item()

    def integer(self, position: int) -> int:
        """A `number` that has to be an integer."""
        number = self.number(position)
        if not isinstance(number, int) or number not in INT32_RANGE:
            raise BadDataError(f"input {position} is {number}; expected an integer of 32 bits")
        return int(number)

    def scalar(self, position: int) -> Operand:
        """An input of one integer that the model computes, as a scalar operand."""
        result = Operand(OperandType(OperandCode.INT32))
        self.add(AsScalar(), [self.indexes(position)], [result])
        return result

    def indexes(self, position: int) -> Operand:
        """An input of sizes or indexes, in the 32 bits that NNAPI has for them."""
        operand = self.input(position)
        if operand.type.code not in (INT64, QUANT16_SYMM, QUANT8_SIGNED):
            return operand
        if (value := value_of(operand)) is None:
            return self.step(Cast(), operand, like=INDEX)
        return constant(value.astype(np.int64).clip(INT32_RANGE[0], INT32_RANGE[-1]))

    def choice(self, option: str, choices: type[_Choice]) -> _Choice:
        """An option that has to be a member of this enum."""
        if (number := self.options[option]) not in list(choices):
            names = one_of(choice.name for choice in choices)
            raise BadDataError(f"its option {option} is number {number}; expected {names}")
        return choices(number)

    def temporary(self, like: OperandType | None = None) -> Operand:
        """A new operand for a result, whose elements are by default as the output's."""
        return Operand((like or self.output.type).with_shape(None))

    def step(
        self, step: Op | type[Op], *inputs: Argument, like: OperandType | None = None
    ) -> Operand:
        """Add an operation, and give its result, a `temporary`."""
        result = self.temporary(like)
        self.add(step, inputs, [result])
        return result

    def finish(self, step: Op | type[Op], *inputs: Argument) -> None:
        """Add the operation that writes the operator's outputs."""
        self.add(step, inputs, self.outputs)

    def add(
        self,
        step: Op | type[Op],
        inputs: Sequence[Argument],
        outputs: Sequence[Operand],
        computed: Mapping[str, Operand] | None = None,
    ) -> None:
        """Add an operation.

        If it lacks these types, it gets its constants unpacked, or else computes in float32.
        """
        try:
            self.scope.builder.append(step, inputs, outputs, computed)
        except OperandTypeError as mistyped:
            if any(isinstance(x, Operand) and x.type.is_packed for x in inputs):
                wider = [unpacked(x) if isinstance(x, Operand) else x for x in inputs]
                self.add(step, wider, outputs, computed)
                return
            if step in (Cast(), Dequantize(), Quantize()):
                raise
            results = [Operand(REAL) if x.type.is_quantized else x for x in outputs]
            try:
                reals = [self.real(x) if isinstance(x, Operand) else x for x in inputs]
                fields = computed and {field: self.real(x) for field, x in computed.items()}
                self.scope.builder.append(step, reals, results, fields)
                for result, output in zip(results, outputs, strict=True):
                    if result is not output:
                        self.add(Quantize(), [result], [output])
            except OperandTypeError:
                raise mistyped from None

    def real(self, operand: Operand) -> Operand:
        """The numbers that an operand stands for."""
        return self.step(Dequantize(), operand, like=REAL) if operand.type.is_quantized else operand


def unpacked(x: Operand) -> Operand:
    """Return a packed constant in int8, or in float32 if it has blocks; any other operand as is."""
    if not x.type.is_packed:
        return x
    value = cast("Array", x.value)
    if x.type.blocks:
        return Operand(REAL.with_shape(x.type.shape), dequantize(value, x.type), x.name)
    return Operand(unpacked_type(x.type), unpack(value, x.type), x.name)
