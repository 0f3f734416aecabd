"""Moves blocks of an image's pixels into its channels or its batch, and back."""

import math

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, from_nhwc
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import vectors
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.op import Limit, arguments
from nnapi_py.declare.rules import require_rank
from nnapi_py.declare.slots import INPUT, LAYOUT, Form, Slot, scalar
from nnapi_py.declare.vectors import Margins, checked_sizes, margin_totals, margins, row
from nnapi_py.ops.padding import zero_point_is_zero
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reshaping import MOVABLE_REALS
from nnapi_py.ops.window import ImageOp


def _forms(*parameters: Slot) -> tuple[Form, Form]:
    plain = Form((INPUT, *parameters))
    return plain, plain.extended(LAYOUT, level=3)


def _divided(size: int, role: str, divisor: int) -> int:
    require(size % divisor == 0, f"the {role} is {size}; expected a multiple of {divisor}")
    return size // divisor


class DepthBlocks(Rearrangement, ImageOp):
    """Trades square blocks of pixels, `block_size` on a side, for channels."""

    block_size: int

    forms = _forms(scalar("block_size"))
    types = MOVABLE_REALS

    def side(self) -> int:
        """The checked block size."""
        require(self.block_size > 0, f"the block size is {self.block_size}; expected 1 or more")
        return self.block_size


class SpaceToDepth(DepthBlocks, code=OperationCode.SPACE_TO_DEPTH):
    """Makes one deep pixel of each square of `block_size` by `block_size` pixels."""

    def infer(self, x: OperandType) -> Dims:
        batch, height, width, depth = self.image(x)
        side = self.side()
        area = _divided(height, "height", side), _divided(width, "width", side)
        return from_nhwc((batch, *area, depth * side**2), self.layout)


class DepthToSpace(DepthBlocks, code=OperationCode.DEPTH_TO_SPACE):
    """Spreads each pixel's channels over a square of `block_size` by `block_size` pixels."""

    def infer(self, x: OperandType) -> Dims:
        batch, height, width, depth = self.image(x)
        side = self.side()
        dims = batch, height * side, width * side, _divided(depth, "depth", side**2)
        return from_nhwc(dims, self.layout)


class BatchBlocks(Rearrangement, ImageOp):
    """Trades blocks of pixels for images. Beyond NNAPI there may be any number of spatial axes."""

    block_shape: tuple[int, ...]

    types = MOVABLE_REALS

    def parts(self, x: OperandType) -> tuple[int, Dims, Dims]:
        """The batch, the sizes of the axes that the blocks span, and those of the rest."""
        spatial = len(checked_sizes(self.block_shape, "block shape", least=1))
        dims = x.dims if self.layout is Layout.NHWC else self.image(x)
        if not 0 < spatial < len(dims):
            found = f"the block shape is {list(self.block_shape)}"
            raise OpFailedError(f"{found}; expected a size for each spatial axis of {x}")
        return dims[0], dims[1 : 1 + spatial], dims[1 + spatial :]

    def check_as_android(self, inputs: OperandTypes) -> None:
        require_rank(inputs[0], "input", 4)
        vectors.require_length(self.block_shape, "block shape", 2)


class SpaceToBatchNd(BatchBlocks, code=OperationCode.SPACE_TO_BATCH_ND, level=2):
    """Pads the height and width, then makes an image of the pixels at each place in a block."""

    paddings: Margins = ((0, 0), (0, 0))

    forms = _forms(row("block_shape"), margins("paddings"))
    limits = (Limit(zero_point_is_zero, lifted_at=3),)
    method = arguments("block_shape", "paddings")

    def infer(self, x: OperandType) -> Dims:
        batch, space, rest = self.parts(x)
        added = margin_totals(self.paddings, "paddings", len(space))
        blocks = [
            _divided(size + more, "padded size", block)
            for size, more, block in zip(space, added, self.block_shape, strict=True)
        ]
        return from_nhwc((batch * math.prod(self.block_shape), *blocks, *rest), self.layout)

    @decomposition(exact=always)
    def on_images(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        """Give a sequence, which has one spatial axis, a second one."""
        if len(self.block_shape) != 1 or self.layout is not Layout.NHWC:
            return None
        image = b.reshape(x, shape=(*x.type.dims[:2], 1, -1))
        blocks, paddings = (*self.block_shape, 1), (*self.paddings, (0, 0))
        return b.space_to_batch_nd(image, block_shape=blocks, paddings=paddings, out=out)


class BatchToSpaceNd(BatchBlocks, code=OperationCode.BATCH_TO_SPACE_ND, level=2):
    """Undoes SPACE_TO_BATCH_ND. Beyond NNAPI, `crops` cuts the padding off again."""

    crops: Margins | None = None

    forms = (
        *_forms(row("block_shape")),
        Form((INPUT, row("block_shape"), LAYOUT, margins("crops")), level=BEYOND_NNAPI),
    )
    method = arguments("block_shape", "crops")

    def infer(self, x: OperandType) -> Dims:
        batch, space, rest = self.parts(x)
        cut = margin_totals(self.crops or ((0, 0),) * len(space), "crops", len(space))
        sizes = [
            size * block - less
            for size, block, less in zip(space, self.block_shape, cut, strict=True)
        ]
        images = _divided(batch, "batch", math.prod(self.block_shape))
        return from_nhwc((images, *checked_sizes(sizes, "cropped shape"), *rest), self.layout)

    @decomposition(exact=always)
    def on_images_then_cropped(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        """A sequence, which has one spatial axis, is given a second one."""
        spatial = len(self.block_shape)
        if spatial > 2 or self.layout is not Layout.NHWC:
            return None

        def as_image(dims: Dims) -> Dims:
            return *dims[: spatial + 1], *[1] * (2 - spatial), math.prod(dims[spatial + 1 :])

        image = b.reshape(x, shape=as_image(x.type.dims))
        whole = b.batch_to_space_nd(image, block_shape=(*self.block_shape, 1)[:2])
        begin = (0, *(before for before, _ in self.crops or ()), 0, 0, 0)[:4]
        return b.slice(whole, begin=begin, size=as_image(out.dims))
