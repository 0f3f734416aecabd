"""Object detection: pooling over regions of interest, and keypoints."""

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape, from_nhwc
from nnapi_py.core.types import OperandType
from nnapi_py.declare.op import arguments
from nnapi_py.declare.rules import same_quantization
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import LAYOUT, Form, scalar, tensor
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
    android_checks = (*BoxOp.android_checks, same_quantization)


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
