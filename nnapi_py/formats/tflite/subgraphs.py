"""Translates a file's main subgraph, and those that it calls, operator by operator."""

from collections.abc import Sequence

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.core.types import OperandType
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite import tensors
from nnapi_py.formats.tflite.call import Call
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.reader import StoredTensor, Subgraph, shown
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import ModelSpec, Operand

_MAX_LISTED = 200


def translate(subgraphs: Sequence[Subgraph]) -> ModelSpec:
    """The model of the first subgraph."""
    file = _File(subgraphs)
    if (model := file.model(0)) is None:
        listed = ", ".join(sorted(file.refused.values())[:_MAX_LISTED])
        raise BadDataError(f"the model has operators that this library cannot run: {listed}")
    return model


class _File:
    def __init__(self, subgraphs: Sequence[Subgraph]) -> None:
        self._subgraphs = subgraphs
        self._models: dict[int, ModelSpec | None] = {}
        self._callers: list[int] = []
        # The first complaint about each kind of operator, so that one refusal names them all.
        self.refused: dict[str, str] = {}

    def model(self, index: int) -> ModelSpec | None:
        if index not in range(len(self._subgraphs)):
            raise corrupt(f"it refers to subgraph {index} of {len(self._subgraphs)}")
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
        subgraph = self._subgraphs[index]
        scope = _Scope(subgraph, self, is_main=index == 0)
        for number, operator in enumerate(subgraph.operators):
            if (row := OPERATORS.get(operator.name)) is None:
                self.refused[operator.name] = operator.name
                continue
            try:
                row.translate(Call(operator, scope))
            except Error as error:
                place = f"operator {number}" + f" of subgraph {index}" * (index > 0)
                self.refused.setdefault(operator.name, f"{operator.name} ({place}: {error})")
        return None if self.refused else scope.finish()


class _Scope:
    def __init__(self, subgraph: Subgraph, file: _File, *, is_main: bool) -> None:
        self.builder = ModelBuilder()
        self.tensors: Sequence[StoredTensor] = subgraph.tensors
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

    def finish(self) -> ModelSpec:
        if len(self._inputs) < len(self._subgraph.inputs):
            raise corrupt("it lists an input twice")
        if not self._subgraph.outputs:
            raise corrupt("it lists no output")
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
                value = tensors.constant_value(tensor, operand_type)
            elif not tensor.is_variable:
                raise BadDataError("it has no value, and nothing computes it")
            elif not self._is_main:
                raise BadDataError("it is a variable; expected those only in the main subgraph")
            else:
                return self._initial_states.setdefault(
                    index, Operand(operand_type, None, tensor.name)
                )
        return Operand(operand_type, value, tensor.name)

    def _output(self, index: int) -> Operand:
        operand, tensor = self.operand(index), self.tensors[index]
        stored = tensors.declared_shape(tensor)
        if tensor.signature and shapes.agree(operand.type.shape, stored):
            operand.type = operand.type.with_shape(shapes.merge(stored, operand.type.shape))
        return operand
