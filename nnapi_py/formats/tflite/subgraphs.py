"""Translates a subgraph, and those that it calls, operator by operator."""

from collections.abc import Sequence
from typing import TypeAlias

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite import tensors
from nnapi_py.formats.tflite.call import Call, unpacked
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.reader import StoredTensor, Subgraph, shown
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import ModelSpec, Operand

_MAX_LISTED = 200


# The arrays of a file's constants. Tensors that share a buffer share one array, which tells
# devices that they may share its packed form too.
Constants: TypeAlias = dict[object, Array]


def translate(
    subgraphs: Sequence[Subgraph], index: int, constants: Constants, *, is_resized: bool = False
) -> ModelSpec:
    """Return the model of a subgraph that users run. `is_resized` only words the error."""
    file = _File(subgraphs, constants)
    if (model := file.model(index)) is None:
        listed = ", ".join(sorted(file.refused.values())[:_MAX_LISTED])
        cause = "refuse these shapes, or that " * is_resized + "this library cannot run"
        raise BadDataError(f"the model has operators that {cause}: {listed}")
    return model


class _File:
    def __init__(self, subgraphs: Sequence[Subgraph], constants: Constants) -> None:
        self.constants = constants
        self._subgraphs = subgraphs
        self._models: dict[int, ModelSpec | None] = {}
        self._callers: list[int] = []
        # The first complaint about each kind of operator, so that one refusal names them all.
        self.refused: dict[str, str] = {}

    def subgraph(self, index: int) -> Subgraph:
        if index not in range(len(self._subgraphs)):
            raise corrupt(f"it refers to subgraph {index} of {len(self._subgraphs)}")
        return self._subgraphs[index]

    def model(self, index: int) -> ModelSpec | None:
        if index in self._callers or len(self._callers) > MAX_NESTING:
            raise BadDataError(f"subgraph {index} calls itself, or lies over {MAX_NESTING} deep")
        if index not in self._models:
            self._models[index] = None  # so that one that fails is not tried again
            self._callers.append(index)
            try:
                self._models[index] = self._translate(index)
            finally:
                self._callers.pop()
        return self._models[index]

    def _translate(self, index: int) -> ModelSpec | None:
        subgraph = self.subgraph(index)
        scope = _Scope(subgraph, self, is_main=len(self._callers) == 1)
        for operator in subgraph.operators:
            if (row := OPERATORS.get(operator.name)) is None:
                self.refused[operator.name] = operator.name
                continue
            try:
                row.translate(Call(operator, scope))
            except Error as error:
                refusal = f"{operator.name} ({operator.place}: {error})"
                self.refused.setdefault(operator.name, refusal)
        return None if self.refused else scope.finish()


class _Scope:
    def __init__(self, subgraph: Subgraph, file: _File, *, is_main: bool) -> None:
        self.builder = ModelBuilder()
        self.tensors = [*subgraph.tensors]
        self._subgraph, self._file, self._is_main = subgraph, file, is_main
        self._inputs = set(subgraph.inputs)
        self._results = {index for operator in subgraph.operators for index in operator.outputs}
        self._operands: dict[int, Operand] = {}
        self._initial_states: dict[int, Operand] = {}

    def operand(self, index: int) -> Operand:
        if index not in self._operands:
            try:
                self._operands[index] = self._declare(index)
            except Error as error:
                raise error.within(f"tensor {shown(self.tensors[index].name)}") from None
        return self._operands[index]

    def assign(self, index: int, value: Operand) -> None:
        if index in self._inputs:
            raise BadDataError(f"it overwrites the input {shown(self.tensors[index].name)}")
        self._operands[index] = value

    def model(self, index: int) -> Operand:
        model = self._file.model(index)
        interface = model.interface if model else None
        return Operand(OperandType(OperandCode.MODEL, interface=interface), model)

    def subgraph(self, index: int) -> Subgraph:
        return self._file.subgraph(index)

    def add_variable(self, element: str, shape: Dims) -> int:
        self.tensors.append(tensors.variable(element, shape))
        return len(self.tensors) - 1

    def finish(self) -> ModelSpec:
        if len(self._inputs) < len(self._subgraph.inputs):
            raise corrupt("it lists an input twice")
        inputs = [self.operand(index) for index in self._subgraph.inputs]
        outputs = [self._output(index) for index in self._subgraph.outputs]
        finals = [self.operand(index) for index in self._initial_states]
        inputs += self._initial_states.values()
        return self.builder.finish(inputs, outputs + finals, len(finals))

    def _declare(self, index: int) -> Operand:
        """Results get only a rank: TensorFlow Lite recomputes shapes, so files hold stale ones."""
        tensor = self.tensors[index]
        value = None
        if index in self._inputs:
            shape = tensors.declared_shape(tensor) if self._is_main else tensors.sure_shape(tensor)
            operand_type = tensors.operand_type(tensor, shape)
        elif index in self._results:
            operand_type = tensors.operand_type(tensor, tensors.sure_rank(tensor))
        else:
            operand_type = tensors.operand_type(tensor, tensor.shape)
            if tensors.is_constant(tensor):
                value = self._constant(tensor, operand_type)
            elif not tensor.is_variable:
                raise BadDataError("it has no value, and nothing computes it")
            elif not self._is_main:
                raise BadDataError("it is a variable; expected those only in the main subgraph")
            else:
                return self._initial_states.setdefault(
                    index, Operand(operand_type, None, tensor.name)
                )
        return Operand(operand_type, value, tensor.name)

    def _constant(self, tensor: StoredTensor, operand_type: OperandType) -> Array:
        address = tensor.data.__array_interface__["data"][0]
        key = (address, tensor.data.size, tensor.element, operand_type, id(tensor.sparsity))
        if key not in self._file.constants:
            self._file.constants[key] = tensors.constant_value(tensor, operand_type)
        return self._file.constants[key]

    def _output(self, index: int) -> Operand:
        operand, tensor = unpacked(self.operand(index)), self.tensors[index]
        stored = tensors.declared_shape(tensor)
        if tensor.signature and shapes.agree(operand.type.shape, stored):
            operand.type = operand.type.with_shape(shapes.merge(stored, operand.type.shape))
        return operand
