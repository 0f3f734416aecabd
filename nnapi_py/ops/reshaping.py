"""Operations that give the same bytes a new shape."""

import math
from collections.abc import Sequence
from typing import ClassVar

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.shapes import Dims, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import (
    FLOATS,
    INT32,
    PER_CHANNEL,
    QUANT8S,
    beyond,
    or_any_type,
    typings,
)
from nnapi_py.declare.op import Op, Rule, arguments
from nnapi_py.declare.rules import same_quantization, up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, scalar
from nnapi_py.declare.vectors import checked_sizes, flattened, row

# The types that Android can move about; its older operations leave out the integers.
MOVABLE = or_any_type(*typings(*FLOATS, INT32, *QUANT8S))
MOVABLE_REALS = or_any_type(*typings(*FLOATS, *QUANT8S))


class Reshaping(Op):
    """The output has the input's bytes."""

    android_checks: ClassVar[Sequence[Rule]] = (same_quantization,)


def _keeps_channels(inputs: Sequence[OperandType], outputs: Sequence[OperandType]) -> str | None:
    (x,), (output,) = inputs, outputs
    if x.channels and x.dims[: x.channels.axis + 1] != output.dims[: x.channels.axis + 1]:
        return f"the output is {output}; expected the sizes of {x} up to its axis of scales"
    return None


class Reshape(Reshaping, code=OperationCode.RESHAPE):
    """The same elements in `shape`, where one size may be -1 for whatever is left."""

    shape: tuple[int, ...]

    forms = (Form((INPUT_UP_TO_4D, flattened("shape"))),)
    types = or_any_type(*typings(*FLOATS, *QUANT8S), *typings(INT32, level=6), *beyond(PER_CHANNEL))
    checks = (_keeps_channels,)

    def infer(self, x: OperandType) -> Dims:
        dims = checked_sizes(self.shape, "shape", least=-1)
        require(dims.count(-1) <= 1, f"the shape is {list(dims)}; expected one -1 at most")
        rest = x.size // (abs(math.prod(dims)) or 1)
        dims = tuple(rest if size == -1 else size for size in dims)
        if math.prod(dims) != x.size:
            found = f"the shape is {list(self.shape)}"
            raise OpFailedError(f"{found}, which cannot hold exactly the {x.size} elements of {x}")
        return dims


class Squeeze(Reshaping, code=OperationCode.SQUEEZE, level=2):
    """Drops `axes`, whose sizes are 1; by default all such axes."""

    axes: tuple[int, ...] | None = None

    forms = (Form((INPUT_UP_TO_4D, row("axes", optional=True))),)
    types = MOVABLE_REALS
    android_checks = (up_to_4d, same_quantization)
    method = arguments("axes")

    def infer(self, x: OperandType) -> Dims:
        ones = {axis for axis, size in enumerate(x.dims) if size == 1}
        dropped = {normalize_axis(axis, x.rank) for axis in self.axes or ones}
        if others := dropped - ones:
            raise OpFailedError(f"the input is {x}; expected the size 1 at axis {min(others)}")
        return tuple(size for axis, size in enumerate(x.dims) if axis not in dropped)


class ExpandDims(Reshaping, code=OperationCode.EXPAND_DIMS, level=3):
    """Inserts an axis of size 1, which becomes `axis`."""

    axis: int

    forms = (Form((INPUT, scalar("axis"))),)
    types = MOVABLE

    def infer(self, x: OperandType) -> Dims:
        axis = normalize_axis(self.axis, x.rank + 1)
        return (*x.dims[:axis], 1, *x.dims[axis:])
