"""The types in which the methods take their arguments."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from nnapi_py.api.tensor import Tensor

# An array, a list or a number becomes a constant of the type that the operation wants there.
Operand: TypeAlias = Tensor | ArrayLike
# A list of integers, or a tensor if they are known only at the run.
Integers: TypeAlias = Sequence[int] | Tensor
Axes: TypeAlias = int | Integers
# (height, width), or one number for both.
Pair: TypeAlias = int | tuple[int, int]
# A rule, or the pixels to add: on every side, (rows, columns) or ((top, bottom), (left, right)).
Padding: TypeAlias = Literal["same", "valid"] | Pair | tuple[tuple[int, int], tuple[int, int]]
Activation: TypeAlias = Literal["none", "relu", "relu1", "relu6"]
Layout: TypeAlias = Literal["nhwc", "nchw"]
# The (scale, zero point) of a quantised result. "same" is the input's, and None is for floats.
Quantization: TypeAlias = tuple[float, int] | Literal["same"] | None
# For each axis, how many elements come before and after it.
Margins: TypeAlias = Sequence[tuple[int, int]] | Tensor
