"""MediaPipe's max pool that remembers where each maximum was, and its inverse.

A place is `row * width + column` within a window. Images are NHWC.
"""

from nnapi_py.core.codes import PaddingCode
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOATS, INT32, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.rules import require_dims, require_rank
from nnapi_py.declare.slots import INPUT, OUTPUT, Form, group, tensor
from nnapi_py.ops.pooling import MaxPool2D
from nnapi_py.ops.window import IMPLICIT_PADDING, ONE, STRIDE, Size, require_positive

_PLACES = tensor("places", INT32)
_WINDOW = (*STRIDE, *group("size", Size))


class MaxPoolWithArgmax(Op, name="MAX_POOL_WITH_ARGMAX"):
    """The greatest value under the window, and its first place there. NaN is passed over."""

    size: Size
    stride: Size = ONE
    padding: PaddingCode = PaddingCode.VALID

    forms = (Form((INPUT, *IMPLICIT_PADDING, *_WINDOW), (OUTPUT, _PLACES)),)
    types = typings(*FLOATS)

    @property
    def pool(self) -> MaxPool2D:
        """The pool with the same window."""
        return MaxPool2D(size=self.size, stride=self.stride, padding=self.padding)

    def infer(self, x: OperandType) -> list[Shape]:
        return [self.pool.infer(x)] * 2


class MaxUnpool(Op, name="MAX_UNPOOL"):
    """An image `size` times as large, with each value at its place in its window, and else 0."""

    size: Size
    stride: Size = ONE

    forms = (Form((INPUT, _PLACES, *_WINDOW)),)
    types = typings(*FLOATS)

    def infer(self, x: OperandType, places: OperandType) -> Dims:
        require_rank(x, "input", 4)
        require_dims(places, "tensor of places", x.dims)
        require_positive(self.size, "window")
        require_positive(self.stride, "stride")
        batch, height, width, depth = x.dims
        return batch, height * self.size.height, width * self.size.width, depth
