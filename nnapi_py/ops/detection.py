"""Object detection: moving boxes, and choosing among those that overlap.

A box is (x1, y1, x2, y2) in pixels of the original image, and an image's size is (height, width).
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32, never
from nnapi_py.declare.dtypes import FLOATS, INT32, QUANT8S, QUANT16, QUANT16_SYMM, typings
from nnapi_py.declare.op import Op, Rule
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import LAYOUT, Form, flag, real, scalar, tensor

P = "P"  # the type of coordinates
A = "A"  # the type of anchors, which may lie outside the image

BOXES = tensor("boxes", P)
BATCH_INDEXES = tensor("batch indexes", INT32)
STRIDES = (real("height_stride"), real("width_stride"))
_IMAGE_SIZES = tensor("image sizes", P)
_KEPT = (tensor("kept scores"), tensor("kept boxes", P))
_KEPT_CLASSES = tensor("kept classes", INT32)
_KEPT_BATCH_INDEXES = tensor("kept batch indexes", INT32)


def _in_eighths(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    for operand in (*inputs, *outputs):
        if operand.code in (QUANT16, QUANT16_SYMM) and operand.quantization[:2] != (0.125, 0):
            return f"coordinates are {operand}; expected scale 0.125 and zero point 0"
    return None


def require_positive(op: Op, *fields: str) -> None:
    """Fail the computation unless each of these parameters is above 0."""
    for field in fields:
        value = getattr(op, field)
        require(value > 0, f"the {field.replace('_', ' ')} is {value}; expected more than 0")


def image_axes(layout: Layout, batch: str, rows: str, columns: str, depth: str) -> Sequence[str]:
    """The names of an image's dimensions, in the order of `layout`."""
    return (batch, rows, columns, depth) if layout is Layout.NHWC else (batch, depth, rows, columns)


class BoxOp(Op):
    """An operation on boxes. Beside quantised values, coordinates are 16-bit eighths of a pixel."""

    types = (
        *(typing for code in FLOATS for typing in typings(code, P=code, A=code)),
        *typings(*QUANT8S, P=QUANT16, A=QUANT16_SYMM),
    )
    android_checks: ClassVar[Sequence[Rule]] = (_in_eighths,)


class AxisAlignedBboxTransform(BoxOp, code=OperationCode.AXIS_ALIGNED_BBOX_TRANSFORM, level=3):
    """Moves and scales each box by (dx, dy, log dw, log dh) for each class, within its image."""

    forms = (Form((BOXES, tensor("deltas"), BATCH_INDEXES, _IMAGE_SIZES), (tensor("output", P),)),)
    accepts_empty = True

    def infer(
        self,
        boxes: OperandType,
        deltas: OperandType,
        batch_indexes: OperandType,
        image_sizes: OperandType,
    ) -> Dims:
        sizes = Sizes()
        sizes.match(boxes, "boxes", "boxes", 4)
        sizes.match(deltas, "deltas", "boxes", "4 * classes")
        sizes.match(batch_indexes, "batch indexes", "boxes")
        sizes.match(image_sizes, "image sizes", "batch", 2)
        require(
            deltas.dims[1] > 0 and deltas.dims[1] % 4 == 0,
            f"the deltas tensor is {deltas}; expected 4 columns for each class",
        )
        sizes.require_some("batch")
        return deltas.dims

    # It does not refuse a box whose corners are the wrong way round.
    @decomposition(exact=never)
    @in_float32
    def as_formula(
        self,
        b: Builder,
        boxes: Symbol,
        deltas: Symbol,
        batch_indexes: Symbol,
        image_sizes: Symbol,
        out: OperandType,
    ) -> Symbol:
        first, last = b.split(b.reshape(boxes, shape=(-1, 1, 4)), axis=2, count=2)
        by_class = b.reshape(deltas, shape=(-1, deltas.type.dims[1] // 4, 4))
        shifts, growths = b.split(by_class, axis=2, count=2)
        sides = b.sub(last, first)
        centers = b.add(b.mul(b.add(first, last), 0.5), b.mul(shifts, sides))
        halves = b.mul(b.mul(b.exp(growths), sides), 0.5)
        moved = b.concatenation(b.sub(centers, halves), b.add(centers, halves), axis=2)
        limits = b.gather(b.gather(image_sizes, batch_indexes), b.constant([[1, 0, 1, 0]]), axis=1)
        return b.minimum(b.relu(moved), limits)


class NmsKernel(IntEnum):
    """What a kept box does to the score of one that overlaps it."""

    HARD = 0  # zeroes it, from the threshold up
    LINEAR = 1  # multiplies it by 1 - IoU, from the threshold up
    GAUSSIAN = 2  # multiplies it by exp(-IoU ** 2 / sigma)


def _require_foreground(scores: OperandType) -> None:
    require(
        scores.dims[-1] > 1,
        f"the scores tensor is {scores}; expected 2 classes or more, the background first",
    )


_NMS_INPUTS = (
    tensor("scores"),
    BOXES,
    BATCH_INDEXES,
    real("score_threshold"),
    scalar("max_detections"),
    scalar("nms_kernel", parse=NmsKernel),
    *map(real, ("iou_threshold", "sigma", "nms_score_threshold")),
)


class BoxWithNmsLimit(BoxOp, code=OperationCode.BOX_WITH_NMS_LIMIT, level=3):
    """Non-maximum suppression for each image and each class but the first.

    Boxes enter if they score above `score_threshold`, and leave once they fall below
    `nms_score_threshold`. An image keeps `max_detections` at most, or all if that is negative.
    """

    score_threshold: float = 0.0
    max_detections: int = -1
    nms_kernel: NmsKernel = NmsKernel.HARD
    iou_threshold: float = 0.5
    sigma: float = 0.5
    nms_score_threshold: float = 2.0**-10

    forms = (Form(_NMS_INPUTS, (*_KEPT, _KEPT_CLASSES, _KEPT_BATCH_INDEXES)),)
    accepts_empty = True
    sizes_depend_on_values = True

    def infer(
        self, scores: OperandType, boxes: OperandType, batch_indexes: OperandType
    ) -> list[Shape]:
        sizes = Sizes()
        sizes.match(scores, "scores", "boxes", "classes")
        _require_foreground(scores)
        sizes["4 * classes"] = 4 * sizes["classes"]
        sizes.match(boxes, "boxes", "boxes", "4 * classes")
        sizes.match(batch_indexes, "batch indexes", "boxes")
        return [(None,), (None, 4), (None,), (None,)]


_PROPOSAL_INPUTS = (
    tensor("scores"),
    tensor("deltas"),
    tensor("anchors", A),
    _IMAGE_SIZES,
    *STRIDES,
    *map(scalar, ("pre_nms_limit", "post_nms_limit")),
    *map(real, ("iou_threshold", "min_size")),
    LAYOUT,
)


class GenerateProposals(BoxOp, code=OperationCode.GENERATE_PROPOSALS, level=3):
    """Lays the anchors over each cell of a score map, moves them, and keeps the best.

    The strides are the pixels of the original image to a cell. A negative limit is none.
    """

    height_stride: float = 1.0
    width_stride: float = 1.0
    pre_nms_limit: int = -1
    post_nms_limit: int = -1
    iou_threshold: float = 0.5
    min_size: float = 0.0
    layout: Layout = Layout.NHWC

    forms = (Form(_PROPOSAL_INPUTS, (*_KEPT, _KEPT_BATCH_INDEXES)),)
    sizes_depend_on_values = True

    def infer(
        self,
        scores: OperandType,
        deltas: OperandType,
        anchors: OperandType,
        image_sizes: OperandType,
    ) -> list[Shape]:
        sizes, cells = Sizes(), ("batch", "height", "width")
        sizes.match(scores, "scores", *image_axes(self.layout, *cells, "anchors"))
        sizes["4 * anchors"] = 4 * sizes["anchors"]
        sizes.match(deltas, "deltas", *image_axes(self.layout, *cells, "4 * anchors"))
        sizes.match(anchors, "anchors", "anchors", 4)
        sizes.match(image_sizes, "image sizes", "batch", 2)
        sizes.require_some("batch")
        return [(None,), (None, 4), (None,)]


_KEPT_REALS = (tensor("kept scores"), tensor("kept boxes"))
_DELTA_SCALES = ("y_scale", "x_scale", "height_scale", "width_scale")
_POSTPROCESSING = (
    *map(tensor, ("scores", "deltas", "anchors")),
    *map(real, _DELTA_SCALES),
    flag("use_regular_nms"),
    scalar("max_detections"),
    scalar("max_classes_per_detection"),
    scalar("max_detections_per_class"),
    *map(real, ("score_threshold", "iou_threshold")),
    flag("background_in_labels"),
)


class DetectionPostprocessing(Op, code=OperationCode.DETECTION_POSTPROCESSING, level=3):
    """Decodes an SSD's boxes and suppresses the overlapping ones. Unused places hold zeros.

    Anchors are (y, x, height, width), and the resulting boxes (y1, x1, y2, x2). Regular
    suppression treats each class apart; the fast kind goes by each box's best class. Class 0 is
    the background, which the resulting classes count only if `background_in_labels`.

    Of equal scores the earlier anchor wins, as in TFLite, whose quantised detectors have many.
    NNAPI leaves that open.
    """

    y_scale: float = 10.0
    x_scale: float = 10.0
    height_scale: float = 5.0
    width_scale: float = 5.0
    use_regular_nms: bool = False
    max_detections: int = 10
    max_classes_per_detection: int = 1
    max_detections_per_class: int = 100
    score_threshold: float = 0.0
    iou_threshold: float = 0.5
    background_in_labels: bool = False

    forms = (Form(_POSTPROCESSING, (*_KEPT_REALS, _KEPT_CLASSES, tensor("counts", INT32))),)
    types = typings(*FLOATS)

    def infer(self, scores: OperandType, deltas: OperandType, anchors: OperandType) -> list[Shape]:
        sizes = Sizes()
        sizes.match(scores, "scores", "batch", "anchors", "classes")
        sizes.match(deltas, "deltas", "batch", "anchors", "length")
        sizes.match(anchors, "anchors", "anchors", 4)
        _require_foreground(scores)
        require(sizes["length"] >= 4, f"the deltas tensor is {deltas}; expected 4 columns or more")
        limit = "max_detections_per_class" if self.use_regular_nms else "max_classes_per_detection"
        require_positive(self, *_DELTA_SCALES, "max_detections", limit)
        for role, threshold in (("score", self.score_threshold), ("IoU", self.iou_threshold)):
            require(threshold >= 0, f"the {role} threshold is {threshold}; expected 0 or more")
        per_box = 1 if self.use_regular_nms else self.max_classes_per_detection
        places = (sizes["batch"], self.max_detections * per_box)
        return [places, (*places, 4), places, places[:1]]
