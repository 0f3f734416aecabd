"""Memory descriptors: the uses that a memory will have, from which its type follows."""

from collections.abc import Sequence

from nnapi_py.core import shapes
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.runtime.checks import item
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.memory import OpaqueMemory, Role, Side
from nnapi_py.runtime.operand_types import as_shape, check_size, read_dimensions
from nnapi_py.runtime.states import BuildState, Finishable


class MemoryDesc(Finishable):
    """Each role, and each list of dimensions, adds to what is known of the shape."""

    noun = "memory descriptor"

    def __init__(self) -> None:
        self._roles: set[Role] = set()
        self._type: OperandType | None = None
        self._shape: Shape = None

    def add_role(self, compilation: Compilation, side: Side, index: int, frequency: float) -> None:
        """Declare that the memory will be this input or output."""
        self.require_building()
        role = Role(compilation, side, index)
        if role in self._roles:
            raise BadDataError(f"{side} {index} of this compilation is a role already")
        compilation.require_finished(ResultCode.BAD_DATA)
        operand = item(compilation.types[side], index, side)
        if self._type and operand.with_shape(None) != self._type.with_shape(None):
            raise BadDataError(f"{side} {index} is {operand}; earlier roles are {self._type}")
        if not 0 < frequency <= 1:
            raise BadDataError(f"the frequency is {frequency:g}; expected above 0, and 1 at most")
        self._narrow(operand.shape)
        self._type = operand
        self._roles.add(role)

    def set_dimensions(self, dimensions: Sequence[int]) -> None:
        """Supply dimensions that the roles leave unknown."""
        self.require_building()
        self._narrow(as_shape(read_dimensions(dimensions)))

    def finish(self) -> None:
        """Freeze the descriptor. If that is refused, it can still be completed."""
        self.require_building()
        if not self._roles:
            raise BadDataError("the memory descriptor has no role; expected at least one")
        self.state = BuildState.FINISHED

    def allocate(self) -> OpaqueMemory:
        """A new memory for the roles."""
        self.require_finished()
        assert self._type is not None
        operand = self._type.with_shape(self._shape)
        if not operand.is_static:
            raise OpFailedError(f"the roles are {operand}; expected setDimensions to give the rest")
        check_size(operand)
        return OpaqueMemory(operand, frozenset(self._roles))

    def _narrow(self, shape: Shape) -> None:
        if not shapes.agree(self._shape, shape):
            known = f"earlier roles and dimensions give {shapes.describe(self._shape)}"
            raise BadDataError(f"the shape is {shapes.describe(shape)}; {known}")
        self._shape = shapes.merge(self._shape, shape)
