"""The model that the C API builds."""

from __future__ import annotations

import mmap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_NESTING, MAX_OPERANDS, MAX_OPERATIONS
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import ELEMENTS, Array, OperandType
from nnapi_py.host.log import logger
from nnapi_py.ir.order import operation_label
from nnapi_py.ir.spec import OMITTED, ModelSpec, Omitted, Operand, Operation
from nnapi_py.ops import BY_CODE, Op
from nnapi_py.runtime import extensions
from nnapi_py.runtime.checks import check_length, check_static, item
from nnapi_py.runtime.memory import FileMemory, Memory
from nnapi_py.runtime.operand_types import with_channel_scales
from nnapi_py.runtime.states import BuildState, Finishable
from nnapi_py.runtime.validation import check_level, check_model, check_operation

if TYPE_CHECKING:
    from nnapi_py.runtime.recorder import Recorder

COPIED_AT_ONCE = 128  # ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES


class RuntimeModel(Finishable):
    """An ANeuralNetworksModel. A refused call changes nothing, except for a failed `finish`."""

    noun = "model"

    def __init__(self) -> None:
        self.settings = Settings()
        self.spec = ModelSpec(android_rules=True)
        self.recorder: Recorder | None = None
        self._written: set[int] = set()
        # Where values come from that `spec` does not own yet, by operand.
        self._sources: dict[int, memoryview | tuple[FileMemory, int] | RuntimeModel] = {}
        self._depth = 0

    def add_operand(self, type: OperandType) -> None:
        """Append an operand."""
        self.require_building()
        if len(self.spec.operands) >= MAX_OPERANDS:
            raise BadDataError(f"the model has {MAX_OPERANDS} operands, which is the limit")
        level = ELEMENTS[type.code].level
        check_level(level, self.settings.feature_level, f"the type is {type.code.name}")
        self.spec.add_operand(type)

    def set_value(self, index: int, buffer: memoryview | None) -> None:
        """Make an operand a constant, or with no buffer omit it."""
        operand = self._operand(index)
        if buffer is None:
            self._assign(index, OMITTED)
            return
        if not buffer:
            raise BadDataError(f"operand {index} was given 0 bytes; to omit it, pass NULL too")
        _check_constant(index, operand.type, len(buffer))
        value = _as_array(operand.type, buffer)
        if len(buffer) <= COPIED_AT_ONCE:
            self._assign(index, value.copy())
        else:
            self._assign(index, value)
            self._sources[index] = buffer

    def set_value_from_memory(self, index: int, memory: Memory, offset: int, length: int) -> None:
        """Make an operand a constant that lies in a memory."""
        declared = self._operand(index).type
        _check_constant(index, declared, length)
        try:
            memory.check_use(None, declared, offset, length)
        except Error as error:
            raise error.within(f"operand {index}") from None
        assert isinstance(memory, FileMemory)
        # These zeros take no room, and stand in until `map_constants`.
        self._assign(index, np.broadcast_to(np.zeros((), declared.dtype), declared.dims))
        self._sources[index] = (memory, offset)

    def set_value_from_model(self, index: int, value: RuntimeModel) -> None:
        """Make an operand refer to a finished model."""
        self.require_building()
        value.require_finished()
        operand = self._operand(index)
        if value._depth >= MAX_NESTING:
            raise BadDataError(f"models would nest more than {MAX_NESTING} deep, the limit")
        self._assign(index, value.spec)
        self._sources[index] = value
        self._depth = max(self._depth, value._depth + 1)
        if operand.type.code is OperandCode.MODEL:
            operand.type = replace(operand.type, interface=value.spec.interface)

    def set_channel_scales(self, index: int, axis: int, scales: Sequence[float]) -> None:
        """Give a per-channel operand its scales."""
        operand = self._operand(index)
        try:
            operand.type = with_channel_scales(operand.type, axis, scales)
        except Error as error:
            raise error.within(f"operand {index}") from None

    def set_extension_data(self, index: int, data: memoryview | None) -> None:
        """Give an operand of an extension's type its parameters, or clear them."""
        operand = self._operand(index)
        if (extension := operand.type.extension) is None:
            raise BadDataError(f"operand {index} is {operand.type}; expected an extension's type")
        if data is not None and not data:
            raise BadDataError(f"operand {index} was given 0 bytes; to clear it, pass NULL too")
        check_length(f"operand {index}", OperandType(OperandCode.OEM_SCALAR), len(data or b""))
        operand.type = replace(operand.type, extension=extension._replace(data=bytes(data or b"")))

    def add_operation(self, code: int, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """Append one of Android's operations, or an extension's."""
        self.require_building()
        if extensions.is_issued(code):
            kind = extensions.operation(code)
        elif code in BY_CODE and code < OperationCode.CAST_EX:
            kind = BY_CODE[code]
        else:
            hint = "addOperationEx for it" if code in BY_CODE else "an OperationCode"
            raise BadDataError(f"the operation code is {code}; expected {hint}")
        self._append(self._operation(kind, inputs, outputs))

    def add_operation_ex(self, code: int, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """Append one of nnfw's operations, whose outputs are checked at once."""
        self.require_building()
        if code not in BY_CODE or code < OperationCode.CAST_EX:
            raise BadDataError(f"the operation code is {code}; expected an OperationCodeEx")
        operation = self._operation(BY_CODE[code], inputs, outputs)
        for index in operation.outputs:
            has_value = self.spec.operands[index].value is not None
            if has_value or index in self._written or index in self.spec.inputs:
                found = f"{self._next_label(operation.kind)} writes operand {index}"
                raise BadDataError(f"{found}, which is a constant, a model input or a result")
        self._append(operation)

    def identify(self, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """Name the model's inputs and outputs."""
        self.require_building()
        lists = self._indexes(inputs, "input"), self._indexes(outputs, "output")
        roles = dict.fromkeys((*self.spec.inputs, *self.spec.outputs), "named by an earlier call")
        for side, indexes in zip(("input", "output"), lists, strict=True):
            for position, index in enumerate(indexes):
                if index in roles or self.spec.operands[index].value is not None:
                    other = roles.get(index, "a constant or omitted")
                    found = f"model {side} {position} is operand {index}, which is also {other}"
                    raise BadDataError(f"{found}; expected an operand with one role")
                roles[index] = f"model {side} {position}"
        self.spec.inputs, self.spec.outputs = lists

    def relax(self, allow: bool) -> None:
        """Let devices compute float32 as float16."""
        self.require_building()
        self.spec.relaxed = allow

    def finish(self) -> None:
        """Check the graph and freeze it. From now on the caller's buffers are not read."""
        self.require_building()
        for index, source in list(self._sources.items()):
            if isinstance(source, memoryview):
                self._assign(index, _as_array(self.spec.operands[index].type, source).copy())
        self.state = BuildState.INVALID
        for index, source in self._sources.items():
            if isinstance(source, tuple):
                _check_protection(index, source[0])
        check_model(self.spec, self.settings.feature_level)
        self.state = BuildState.FINISHED
        if self.settings.capture:
            self._start_recording(self.settings.capture)

    def map_constants(self) -> None:
        """Let `spec` see the constants that lie in memories, here and in referenced models."""
        for index, source in self._sources.copy().items():
            if isinstance(source, RuntimeModel):
                source.map_constants()
            elif isinstance(source, tuple):
                memory, offset = source
                operand = self.spec.operands[index]
                try:
                    value = _as_array(operand.type, memory.view()[offset:])
                except Error as error:
                    raise error.within(f"operand {index}") from None
                operand.value = value if value.flags.aligned else value.copy()
        self._sources.clear()

    def _start_recording(self, folder: Path) -> None:
        from nnapi_py.runtime.recorder import Recorder

        try:
            self.map_constants()
        except Error as error:
            logger.warning("NNAPI_CAPTURE: cannot save the model: %s", error)
        else:
            self.recorder = Recorder(folder, self.spec)

    def _operand(self, index: int) -> Operand:
        self.require_building()
        return item(self.spec.operands, index, "operand")

    def _assign(self, index: int, value: Array | ModelSpec | Omitted) -> None:
        self.spec.operands[index].value = value
        self._sources.pop(index, None)

    def _indexes(self, indexes: Sequence[int], side: str) -> tuple[int, ...]:
        if not 0 < len(indexes) <= MAX_OPERANDS:
            raise BadDataError(f"the {side} count is {len(indexes)}; expected 1 to {MAX_OPERANDS}")
        count = len(self.spec.operands)
        for position, index in enumerate(indexes):
            if index >= count:
                raise BadDataError(f"{side} {position} is operand {index}; the model has {count}")
        return tuple(indexes)

    def _operation(
        self, kind: type[Op], inputs: Sequence[int], outputs: Sequence[int]
    ) -> Operation:
        try:
            return Operation(kind, self._indexes(inputs, "input"), self._indexes(outputs, "output"))
        except Error as error:
            raise error.within(self._next_label(kind)) from None

    def _next_label(self, kind: type[Op]) -> str:
        return operation_label(kind.name, len(self.spec.operations))

    def _append(self, operation: Operation) -> None:
        index = len(self.spec.operations)
        if index >= MAX_OPERATIONS:
            raise BadDataError(f"the model has {MAX_OPERATIONS} operations, which is the limit")
        check_operation(self.spec, index, operation, self.settings.feature_level)
        self.spec.operations.append(operation)
        self._written.update(operation.outputs)


def _check_constant(index: int, type: OperandType, length: int) -> None:
    check_static(f"operand {index}", type, "expected a known shape for a constant")
    check_length(f"operand {index}", type, length)


def _check_protection(index: int, memory: FileMemory) -> None:
    if memory.protection & ~(mmap.PROT_READ | mmap.PROT_WRITE):
        found = f"operand {index} lies in a memory with protection {memory.protection:#x}"
        raise BadDataError(f"{found}; expected only PROT_READ and PROT_WRITE")


def _as_array(type: OperandType, buffer: memoryview) -> Array:
    return np.ndarray(type.dims, type.dtype, buffer)
