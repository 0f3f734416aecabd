"""Writer of DETECTION_POSTPROCESSING, as the custom operator that LiteRT has built in."""

import numpy as np
from flatbuffers import flexbuffers

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.call import INDEX, REAL
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Add, Mul
from nnapi_py.ops.comparison import Less, Select
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.padding import Pad
from nnapi_py.ops.slicing import Slice


def detection_postprocess(step: PendingStep) -> list[Operand]:
    """Write TFLite_Detection_PostProcess once for each image. An unknown batch has to be 1."""
    step.require_constant()
    scores, deltas, anchors = step.inputs
    batch = (scores.type.shape or (None,))[0] or 1
    if batch == 1:
        return _for_one_image(step, scores, deltas, anchors)
    slices = [Slice(begin=(n, 0, 0), size=(1, -1, -1)) for n in range(batch)]
    images = [
        _for_one_image(step, step.apply(x, scores), step.apply(x, deltas), anchors) for x in slices
    ]
    return [step.apply(Concatenation(), *results) for results in zip(*images, strict=True)]


def _for_one_image(
    step: PendingStep, scores: Operand, deltas: Operand, anchors: Operand
) -> list[Operand]:
    op, classes = step.op, (scores.type.shape or (None,))[-1]
    if classes is None or op.iou_threshold == 0:
        raise BadDataError("LiteRT's needs a known number of classes, and an IoU threshold above 0")
    wanted = 1 if op.use_regular_nms else op.max_classes_per_detection
    per_box = min(wanted, classes - 1)
    options = {
        "y_scale": op.y_scale,
        "x_scale": op.x_scale,
        "h_scale": op.height_scale,
        "w_scale": op.width_scale,
        "use_regular_nms": op.use_regular_nms,
        "num_classes": classes - 1,
        "max_detections": op.max_detections,
        "max_classes_per_detection": per_box,
        "detections_per_class": op.max_detections_per_class,
        # LiteRT keeps what equals a threshold, and NNAPI drops it.
        "nms_score_threshold": float(np.nextafter(np.float32(op.score_threshold), np.inf)),
        "nms_iou_threshold": min(float(np.nextafter(np.float32(op.iou_threshold), 0)), 1.0),
    }
    places = (1, op.max_detections * per_box)
    boxes, labels, kept_scores, count = step.emit(
        "CUSTOM:TFLite_Detection_PostProcess",
        [deltas, scores, anchors],
        [REAL.with_shape(shape) for shape in ((*places, 4), places, places, (1,))],
        custom_options=bytes(flexbuffers.Dumps(options)),
    )
    if per_box > 1:
        count = step.apply(Mul(), count, constant([per_box], REAL))
    if op.background_in_labels:
        labels = step.apply(Add(), labels, constant([1], REAL))

    def filled(x: Operand) -> Operand:
        """Put zeros in the unused places, which LiteRT leaves as they were."""
        is_used = step.apply(Less(), constant(np.indices(x.type.dims)[1], REAL), count)
        x = step.apply(Select(), is_used, x, constant(np.zeros(x.type.dims), REAL))
        margins = ((0, 0), (0, op.max_detections * (wanted - per_box)), (0, 0))
        return step.apply(Pad(paddings=margins[: x.type.rank]), x) if wanted > per_box else x

    integers = (step.apply(Cast(), x, like=INDEX) for x in (filled(labels), count))
    return [filled(kept_scores), filled(boxes), *integers]
