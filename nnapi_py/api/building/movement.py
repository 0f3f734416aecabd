"""Operations that move elements: reshaping, slicing, joining and padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import (
    Axes,
    Integers,
    Layout,
    Margins,
    Operand,
    Quantization,
)
from nnapi_py.api.tensor import Tensor


class Movement(Builder):
    """A shape or a list of axes may be a tensor, if it is known only at the run."""

    @operation
    def reshape(self, x: Operand, shape: Integers) -> Tensor:
        """The same elements in `shape`, where one size may be -1 for whatever is left."""

    @operation
    def squeeze(self, x: Operand, axes: Axes | None = None) -> Tensor:
        """Drop `axes`, whose sizes are 1; by default all such axes."""

    @operation
    def expand_dims(self, x: Operand, axis: int) -> Tensor:
        """Insert an axis of size 1, which becomes `axis`."""

    @operation
    def transpose(self, x: Operand, axes: Integers | None = None) -> Tensor:
        """Make `axes[i]` the axis i; by default reverse their order."""

    @operation
    def reverse(self, x: Operand, axes: Axes) -> Tensor:
        """Reverse the order of the elements along `axes`. NNAPI allows only one."""

    @operation
    def channel_shuffle(self, x: Operand, groups: int, axis: int = -1) -> Tensor:
        """Cut `axis` into `groups` and interleave them."""

    @operation
    def tile(self, x: Operand, multiples: Integers) -> Tensor:
        """Repeat the whole tensor `multiples[axis]` times along each axis."""

    @operation
    def broadcast_to(self, x: Operand, shape: Integers) -> Tensor:
        """Repeat a tensor along new axes, and along those of size 1, to fill `shape`."""

    @operation
    def slice(self, x: Operand, begin: Integers, size: Integers) -> Tensor:
        """`size[axis]` elements from `begin[axis]` on, along each axis. -1 takes the rest."""

    @operation
    def strided_slice(
        self,
        x: Operand,
        begin: Integers,
        end: Integers,
        strides: Integers,
        *,
        begin_mask: int = 0,
        end_mask: int = 0,
        shrink_axis_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
    ) -> Tensor:
        """`x[begin:end:stride]` along each axis, as Python reads that.

        Bit i of a mask leaves out a bound of entry i, or makes it an index, `...` or a new axis.
        """

    @operation
    def concatenation(
        self, tensors: Sequence[Operand], axis: int = 0, *, quantization: Quantization = "same"
    ) -> Tensor:
        """Join tensors end to end along `axis`."""

    @operation
    def pack(self, tensors: Sequence[Operand], axis: int = 0) -> Tensor:
        """Stack tensors of one shape along a new axis, which becomes `axis`."""

    @operation
    def split(self, x: Operand, count: int, axis: int = 0) -> list[Tensor]:
        """Cut a tensor across `axis` into `count` equal parts."""

    @operation
    def split_v(self, x: Operand, sizes: Sequence[int], axis: int = 0) -> list[Tensor]:
        """Cut a tensor across `axis` into parts of these `sizes`. One may be -1 for the rest."""

    @operation
    def unpack(self, x: Operand, count: int, axis: int = 0) -> list[Tensor]:
        """The `count` slices of a tensor along `axis`, each without that axis."""

    @operation
    def pad(self, x: Operand, paddings: Margins) -> Tensor:
        """Pad with zeros: `paddings[axis]` says how many before and after."""

    @operation
    def pad_v2(self, x: Operand, paddings: Margins, value: float) -> Tensor:
        """Pad with `value`, which for a quantised tensor is the stored integer."""

    @operation
    def mirror_pad(
        self, x: Operand, paddings: Margins, mode: Literal["reflect", "symmetric"] = "reflect"
    ) -> Tensor:
        """Pad with a mirror image, which repeats the edge if it is "symmetric"."""

    @operation
    def space_to_depth(self, x: Operand, block_size: int, *, layout: Layout = "nhwc") -> Tensor:
        """Make one deep pixel of each square of `block_size` by `block_size` pixels."""

    @operation
    def depth_to_space(self, x: Operand, block_size: int, *, layout: Layout = "nhwc") -> Tensor:
        """Spread each pixel's channels over a square of `block_size` by `block_size` pixels."""

    @operation
    def space_to_batch_nd(
        self,
        x: Operand,
        block_shape: Integers,
        paddings: Margins = ((0, 0), (0, 0)),
        *,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Pad the height and width, then make an image of the pixels at each place in a block."""

    @operation
    def batch_to_space_nd(
        self,
        x: Operand,
        block_shape: Integers,
        crops: Margins | None = None,
        *,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Undo `space_to_batch_nd`. `crops`, which NNAPI lacks, cuts the padding off again."""
