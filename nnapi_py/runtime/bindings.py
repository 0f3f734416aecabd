"""The buffers that an execution reads and writes, and Android's rules for binding them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError, BadStateError, Error
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.runtime.checks import check_length, check_static, item
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import Memory, OpaqueMemory, Role, Side
from nnapi_py.runtime.operand_types import check_size

# Looking up an Enum's member is slow.
_INPUT, _OUTPUT = Side


@dataclass(slots=True)
class Binding:
    """The buffer or memory range of an input or an output. An omitted one has no `place`."""

    type: OperandType
    place: memoryview | Memory | None
    offset: int = 0
    length: int = 0
    # The bytes as an array, if they are a caller's buffer of just the model's type.
    exact: Array | None = None

    def array(self, dims: Dims, *, writable: bool) -> Array:
        """Return the bound bytes as an array of shape `dims`, for which they must suffice."""
        place = self.place
        assert place is not None
        buffer = place if isinstance(place, memoryview) else place.view(writable=writable)
        return np.ndarray(dims, self.type.dtype, buffer, self.offset)


class Bindings:
    """Each input and each output is bound once. A call that is refused binds nothing."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._inputs: dict[int, Binding] = {}
        self._outputs: dict[int, Binding] = {}
        self._bound = {_INPUT: self._inputs, _OUTPUT: self._outputs}
        self._padded = False
        # The memories that remember whether they were filled.
        self.opaque_inputs: list[tuple[int, OpaqueMemory]] = []
        self.opaque_outputs: list[OpaqueMemory] = []

    def enable_padding(self, enable: bool) -> None:
        """Accept buffers that are longer than their operands."""
        if any(self._bound.values()):
            raise BadStateError("an input or output is bound already; expected this call first")
        self._padded = enable

    def bind_buffer(
        self, side: Side, index: int, given: OperandType | None, buffer: memoryview | None
    ) -> None:
        """Bind the caller's bytes, or with none omit the operand."""
        types, layouts = self._compilation.types[side], self._compilation.layouts[side]
        if buffer and 0 <= index < len(types) and (given is None or given == types[index]):
            layout, bound = layouts[index], self._bound[side]
            if layout and len(buffer) == layout.nbytes and index not in bound:
                array = np.ndarray(layout.dims, layout.dtype, buffer)
                bound[index] = Binding(types[index], buffer, 0, layout.nbytes, array)
                return
        label = f"{side} {index}"
        operand = self._refine(side, index, given, label, omitted=buffer is None)
        self._require_unbound(side, index)
        if buffer is None:
            self._bound[side][index] = Binding(operand, None)
            return
        if not buffer:
            raise BadDataError(f"{label} was given 0 bytes; to omit it, pass NULL too")
        check_length(label, operand, len(buffer), padded=self._padded)
        self._bound[side][index] = Binding(operand, buffer, 0, len(buffer))

    def bind_memory(
        self,
        side: Side,
        index: int,
        given: OperandType | None,
        memory: Memory,
        offset: int,
        length: int,
    ) -> None:
        """Bind a range of a memory."""
        label = f"{side} {index}"
        operand = self._refine(side, index, given, label, omitted=False)
        try:
            length = memory.check_use(Role(self._compilation, side, index), operand, offset, length)
        except Error as error:
            raise error.within(label) from None
        self._require_unbound(side, index)
        check_length(label, operand, length, padded=self._padded)
        self._bound[side][index] = Binding(operand, memory, offset, length)
        if isinstance(memory, OpaqueMemory) and side is Side.INPUT:
            self.opaque_inputs.append((index, memory))
        elif isinstance(memory, OpaqueMemory):
            self.opaque_outputs.append(memory)

    def require_complete(self) -> None:
        """Refuse to run while an input or an output is neither bound nor omitted."""
        if len(self._inputs) + len(self._outputs) == self._compilation.operand_count:
            return
        for side, types in self._compilation.types.items():
            if len(bound := self._bound[side]) < len(types):
                index = min(set(range(len(types))).difference(bound))
                expected = f"expected set{side.title()} or set{side.title()}FromMemory"
                raise BadDataError(f"{side} {index}, {types[index]}, is unbound; {expected}")

    def exact_arrays(self) -> tuple[list[Any], list[Any]] | None:
        """Return the inputs and the outputs, once they are complete, if all are `exact`."""
        sides: tuple[list[Any], list[Any]] = [], []
        for arrays, bound in ((sides[0], self._inputs), (sides[1], self._outputs)):
            for index in range(len(bound)):
                if (array := bound[index].exact) is None:
                    return None
                arrays.append(array)
        return sides

    def listed(self, side: Side) -> list[Binding]:
        """One side's bindings in order, once they are complete."""
        bound = self._bound[side]
        return [bound[index] for index in range(len(bound))]

    def _refine(
        self, side: Side, index: int, given: OperandType | None, label: str, *, omitted: bool
    ) -> OperandType:
        """The model's type with the dimensions of `given`. Android looks at nothing else of it."""
        operand = item(self._compilation.types[side], index, side)
        if given is not None and operand.is_tensor and given.shape != operand.shape:
            shape = given.shape or None
            agrees = shapes.agree(operand.shape, shape)
            if not agrees or shapes.merge(operand.shape, shape) != shape:
                found = f"{label} was given the shape {shapes.describe(given.shape)}"
                raise BadDataError(f"{found}; the model has {operand}")
            operand = operand.with_shape(shape)
            check_size(operand)
        if side is Side.INPUT and not omitted:
            check_static(label, operand, "expected a type that gives every dimension")
        return operand

    def _require_unbound(self, side: Side, index: int) -> None:
        if index in self._bound[side]:
            raise BadStateError(f"{side} {index} is bound already; each can be bound once")
