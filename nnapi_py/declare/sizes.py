"""Checks the shapes of many operands against each other by naming their dimensions."""

from nnapi_py.core import shapes
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType


class ShapeError(OpFailedError):
    """An input has the wrong shape. The model generator redraws `operand` as `expected` says."""

    operand: OperandType | None = None
    expected: Shape = None


def wrong_shape(operand: OperandType, expected: Shape, complaint: str) -> ShapeError:
    """Return the error for an input whose shape does not agree with `expected`."""
    error = ShapeError(complaint)
    error.operand, error.expected = operand, expected
    return error


class Sizes(dict[str, int]):
    """The size of each named dimension. The first operand that has a name sets it."""

    def match(self, operand: OperandType, role: str, *axes: str | int) -> None:
        """Fail the computation unless `operand` has these dimensions, by name or by number."""
        known = tuple(self.get(axis) if isinstance(axis, str) else axis for axis in axes)
        if not shapes.agree(known, operand.dims):
            expected = f"[{', '.join(map(str, axes))}]"
            if any(axis in self for axis in axes):
                expected += f", which is {shapes.describe(known)}"
            complaint = f"the {role} tensor is {operand}; expected {expected}"
            raise wrong_shape(operand, known, complaint)
        pairs = zip(axes, operand.dims, strict=True)
        self.update({axis: size for axis, size in pairs if isinstance(axis, str)})

    def require_some(self, *names: str) -> None:
        """Fail the computation if one of these dimensions is empty."""
        for name in names:
            if self.get(name) == 0:
                raise OpFailedError(f"the {name} dimension is 0; expected 1 or more")
