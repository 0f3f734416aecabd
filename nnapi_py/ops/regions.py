"""Object detection: pooling over regions of interest, and keypoints."""

import numpy as np

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape, from_nhwc
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, decomposition, in_float32, never
from nnapi_py.declare.op import arguments
from nnapi_py.declare.rules import same_quantization
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import LAYOUT, Form, scalar, tensor
from nnapi_py.declare.vectors import with_axis
from nnapi_py.ops import detection
from nnapi_py.ops.detection import BATCH_INDEXES, BOXES, BoxOp, P, require_positive
from nnapi_py.ops.window import ImageOp

_INPUTS = (
    tensor("input"),
    BOXES,
    BATCH_INDEXES,
    *map(scalar, ("output_height", "output_width")),
    *detection.STRIDES,
)


class RegionOp(BoxOp, ImageOp):
    """Cuts each box out of its feature map and divides it into a grid of cells.

    The strides are the pixels of the original image to a pixel of the map.
    """

    output_height: int
    output_width: int
    height_stride: float = 1.0
    width_stride: float = 1.0

    method = arguments("batch_indexes")

    def infer(self, x: OperandType, boxes: OperandType, batch_indexes: OperandType) -> Dims:
        depth = self.image(x)[3]
        require(x.size, f"the input is {x}; expected at least one element")
        sizes = Sizes()
        sizes.match(boxes, "boxes", "boxes", 4)
        sizes.match(batch_indexes, "batch indexes", "boxes")
        require_positive(self, "output_height", "output_width", "height_stride", "width_stride")
        grid = (sizes["boxes"], self.output_height, self.output_width, depth)
        return from_nhwc(grid, self.layout)


class RoiPooling(RegionOp, code=OperationCode.ROI_POOLING, level=3):
    """The greatest value in each cell of each box, whose corners are rounded to whole pixels."""

    forms = (Form((*_INPUTS, LAYOUT)),)
    checks = (*RegionOp.checks, same_quantization)

    # A box outside the input is not refused.
    @decomposition(exact=never)
    def as_loop(
        self, b: Builder, x: Symbol, boxes: Symbol, batch_indexes: Symbol, out: OperandType
    ) -> Symbol | None:
        """One box at a time, since each takes a masked copy of its image for each row of cells."""
        if self.layout is not Layout.NHWC:
            return None
        (_, height, width, _), (count, rows, columns, _) = x.type.dims, out.dims
        x, boxes = b.convert(x, REAL), b.convert(boxes, REAL) if boxes.type.is_quantized else boxes
        left, top, right, bottom = b.split(b.reshape(boxes, shape=(-1, 1, 4)), axis=2, count=4)
        down = _members(b, top, bottom, self.height_stride, height, rows)
        across = _members(b, left, right, self.width_stride, width, columns)

        def greatest(image: Symbol, members: Symbol, shape: Dims, axis: int) -> Symbol:
            members = b.reshape(members, shape=shape)
            found = b.reduce_max(b.select(members, image, -np.inf), axes=(axis,))
            return b.select(b.reduce_any(members, axes=(axis,)), found, 0)

        def body(box: Symbol, pooled: Symbol) -> list[Symbol]:
            image = b.gather(x, b.gather(batch_indexes, box))
            strips = b.expand_dims(
                greatest(image, b.gather(down, box), (rows, -1, 1, 1), 1), axis=1
            )
            cells = b.expand_dims(
                greatest(strips, b.gather(across, box), (1, columns, -1, 1), 2), axis=0
            )
            start = b.mul(box, b.constant([1, 0, 0, 0]))
            return [b.add(box, 1), b.dynamic_update_slice(pooled, cells, start)]

        initial = [b.constant([0]), b.broadcast_to(b.constant([0], REAL), shape=out.dims)]
        return b.convert(b.while_loop(lambda box, _: b.less(box, count), body, initial)[1], out)


def _members(
    b: Builder, first: Symbol, last: Symbol, stride: float, size: int, cells: int
) -> Symbol:
    """Return whether each cell has each pixel along one axis: [boxes, cells, size]."""
    like = first.type
    first, last = (
        b.convert(
            b.floor(b.add(b.convert(b.mul(edge, float(1 / like.dtype.type(stride))), REAL), 0.5)),
            like,
        )
        for edge in (first, last)
    )
    cell = b.div(b.add(b.sub(last, first), 1), cells)
    numbers, pixels = np.arange(cells)[:, np.newaxis], b.constant(np.arange(size), like)
    start, stop = (b.add(b.mul(cell, b.constant(numbers + n, like)), first) for n in (0, 1))
    return b.logical_and(b.less_equal(b.floor(start), pixels), b.less(pixels, stop))


class RoiAlign(RegionOp, code=OperationCode.ROI_ALIGN, level=3):
    """The mean of bilinear samples in each cell of each box. A count of 0 is one to a pixel."""

    height_samples: int = 0
    width_samples: int = 0

    forms = (Form((*_INPUTS, scalar("height_samples"), scalar("width_samples"), LAYOUT)),)
    accepts_empty = True
    method = arguments("batch_indexes", quantization="same")

    def infer(self, x: OperandType, boxes: OperandType, batch_indexes: OperandType) -> Dims:
        found = f"a cell has {self.height_samples} by {self.width_samples} samples"
        require(min(self.height_samples, self.width_samples) >= 0, f"{found}; expected 0 or more")
        return super().infer(x, boxes, batch_indexes)

    # An infinity anywhere in the input spoils every result, and a box outside it is not refused.
    @decomposition(exact=never)
    @in_float32
    def as_products(
        self, b: Builder, x: Symbol, boxes: Symbol, batch_indexes: Symbol, out: OperandType
    ) -> Symbol | None:
        """Each cell is a weighted sum of rows, and then of columns."""
        if self.layout is not Layout.NHWC:
            return None
        batch, height, width, depth = x.type.dims
        left, top, right, bottom = (
            b.reshape(edge, shape=(-1, 1, 1, 1)) for edge in b.split(boxes, axis=1, count=4)
        )
        down = _shares(
            b, top, bottom, self.height_stride, height, self.output_height, self.height_samples
        )
        across = _shares(
            b, left, right, self.width_stride, width, self.output_width, self.width_samples
        )
        images = b.reshape(
            b.one_hot(batch_indexes, depth=batch, out=out.with_shape(None)), shape=(-1, 1, batch, 1)
        )
        down = b.reshape(b.mul(down, images), shape=(-1, batch * height))
        rows = b.batch_matmul(down, b.reshape(x, shape=(batch * height, width * depth)))
        rows = b.reshape(rows, shape=(-1, self.output_height, width, depth))
        return b.batch_matmul(b.reshape(across, shape=(-1, 1, self.output_width, width)), rows)


def _shares(
    b: Builder, first: Symbol, last: Symbol, stride: float, size: int, cells: int, samples: int
) -> Symbol:
    """Return each pixel's weight in each cell along one axis: [boxes, cells, 1, size]."""

    def counting(count: int, axis: int) -> Symbol:
        return b.constant(np.arange(count).reshape(with_axis((1, 1, 1, 1), axis, -1)), first.type)

    start, stop = (b.mul(edge, float(1 / np.float32(stride))) for edge in (first, last))
    cell = b.div(b.maximum(b.sub(stop, start), 1), cells)
    count = b.constant([samples], first.type) if samples else b.ceil(cell)
    sample = counting(samples or -(-size // cells), 2)
    offsets = b.add(counting(cells, 1), b.div(b.add(sample, 0.5), count))
    places = b.minimum(b.add(start, b.mul(cell, offsets)), size - 1)
    weights = b.relu(b.sub(1, b.abs(b.sub(places, counting(size, 3)))))
    is_taken = b.cast(b.less(sample, count), out=first.type.with_shape(None))
    return b.reduce_sum(b.mul(weights, b.div(is_taken, count)), axes=(2,), keep_dims=True)


class HeatmapMaxKeypoint(BoxOp, code=OperationCode.HEATMAP_MAX_KEYPOINT, level=3):
    """The score and the place (x, y) of each heatmap's peak, refined by a quadratic fit."""

    layout: Layout = Layout.NHWC

    forms = (Form((tensor("heatmaps"), BOXES, LAYOUT), (tensor("scores"), tensor("places", P))),)

    def infer(self, heatmaps: OperandType, boxes: OperandType) -> list[Shape]:
        sizes = Sizes()
        axes = detection.image_axes(self.layout, "boxes", "height", "width", "keypoints")
        sizes.match(heatmaps, "heatmaps", *axes)
        sizes.match(boxes, "boxes", "boxes", 4)
        require(
            sizes["height"] == sizes["width"] >= 2,
            f"a heatmap is {sizes['height']} by {sizes['width']}; expected a square of 2 or more",
        )
        peaks = (sizes["boxes"], sizes["keypoints"])
        return [peaks, (*peaks, 2)]
