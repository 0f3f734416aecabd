"""Infers what can be known of the output shapes while some input sizes are unknown."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from nnapi_py.core.errors import Error
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.core.unknown_size import Path, UnknownSize
from nnapi_py.declare.op import Op
from nnapi_py.declare.resolution import infer_shapes

_MAX_PATHS = 1024


def partial_shapes(op: Op, inputs: Sequence[OperandType | None]) -> list[Shape]:
    """Return the shapes that hold for all valid sizes, or [] if nothing is known.

    It runs `op.infer` along every path that the unknown sizes allow, and keeps what all agree on.
    """
    if any(operand and operand.shape is None for operand in inputs):
        return []
    found: list[list[Shape]] = []
    path: Path | None = Path([])
    for _ in range(_MAX_PATHS):
        if path is None:
            return [reduce(_common, shapes, shapes[0]) for shapes in zip(*found, strict=False)]
        symbolic = [x and _symbolic(x, number, path) for number, x in enumerate(inputs)]
        try:
            found.append(infer_shapes(op, symbolic))
        except Error:
            pass  # sizes that lead this way are invalid
        except TypeError:
            break
        path = path.next()
    return []


def _symbolic(operand: OperandType, number: int, path: Path) -> OperandType:
    shape = tuple(
        UnknownSize(path, (number, axis)) if size is None else size
        for axis, size in enumerate(operand.shape or ())
    )
    return replace(operand, shape=shape)  # type: ignore[arg-type]


def _common(a: Shape, b: Shape) -> Shape:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(
        x if isinstance(x, int) and isinstance(y, int) and x == y else None
        for x, y in zip(a, b, strict=True)
    )
