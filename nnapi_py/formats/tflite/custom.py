"""Readers of the custom operators that published models commonly have."""

import struct
from collections.abc import Mapping

import numpy as np

from nnapi_py.core.codes import FuseCode, PaddingCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.call import INDEX, REAL, Call
from nnapi_py.formats.tflite.layers import append_transposed
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant
from nnapi_py.ops import Op
from nnapi_py.ops.activation import Relu, Relu1, Relu6
from nnapi_py.ops.arithmetic import Add, Div
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.detection import DetectionPostprocessing
from nnapi_py.ops.padding import Pad
from nnapi_py.ops.unpooling import MaxPoolWithArgmax, MaxUnpool
from nnapi_py.ops.window import Size

_CLAMPS: dict[int, Op] = {FuseCode.RELU: Relu(), FuseCode.RELU1: Relu1(), FuseCode.RELU6: Relu6()}
_LARGEST = 2**31 - 1
# The default of each option. One that has none is 0, which the operation then refuses.
_DETECTION_OPTIONS = {
    **dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 0),
    **dict.fromkeys(("max_detections", "max_classes_per_detection", "num_classes"), 0),
    **dict.fromkeys(("nms_score_threshold", "nms_iou_threshold", "use_regular_nms"), 0),
    "detections_per_class": 100,
}


def _c_options(call: Call, count: int) -> tuple[int, ...]:
    """Return the first integers of options that are a C struct, as MediaPipe's are."""
    if len(options := call.operator.custom_options) < 4 * count:
        raise BadDataError(f"its options are {len(options)} bytes; expected {4 * count}")
    return struct.unpack_from(f"<{count}i", options)


def _padding(number: int) -> PaddingCode:
    return PaddingCode.SAME if number == PaddingCode.SAME else PaddingCode.VALID


def max_pool_with_argmax(call: Call, row: Row) -> None:
    """Read MediaPipe's MaxPoolingWithArgmax2D, whose places are floats with 0.1 added."""
    padding, *lengths, activation = _c_options(call, 6)
    if activation not in (FuseCode.NONE, *_CLAMPS):
        raise BadDataError(f"its activation is number {activation}; expected a ReLU or none")
    op = MaxPoolWithArgmax(
        padding=_padding(padding), stride=Size(*lengths[:2]), size=Size(*lengths[2:])
    )
    maxima, places = call.temporary() if activation else call.output, call.temporary(INDEX)
    call.add(op, call.inputs, [maxima, places])
    if activation:
        call.add(_CLAMPS[activation], [maxima], [call.output])
    call.add(Add(), [call.step(Cast(), places, like=REAL), constant([0.1], REAL)], [call.result(1)])


def max_unpool(call: Call, row: Row) -> None:
    """Read MediaPipe's MaxUnpooling2D."""
    _, *lengths = _c_options(call, 5)
    places = call.step(Cast(), call.input(1), like=INDEX)
    call.finish(
        MaxUnpool(stride=Size(*lengths[:2]), size=Size(*lengths[2:])), call.input(0), places
    )


def transpose_conv_with_bias(call: Call, row: Row) -> None:
    """Read MediaPipe's transposed convolution, whose options are a C struct."""
    code, *strides = _c_options(call, 3)
    padding, stride = _padding(code), Size(*strides)
    shape = [*call.scope.tensors[call.operator.outputs[0]].shape]
    image, filters = call.dims(0), call.dims(1)
    if len(shape) == len(image) == len(filters) == 4:
        # Several sizes suit one input. The stored one decides, unless the input was resized.
        for axis, step in (1, stride.height), (2, stride.width):
            is_same = padding is PaddingCode.SAME
            least = (image[axis] - 1) * step + (1 if is_same else filters[axis])
            if not least <= shape[axis] < least + step:
                shape[axis] = min(image[axis] * step if is_same else least, _LARGEST)
    append_transposed(call, [*map(call.input, range(3))], constant(shape), padding, stride)


def _numbers(flexbuffer: bytes, defaults: Mapping[str, float]) -> dict[str, float]:
    """Only these keys are read, and only as numbers: a whole flexbuffer may have no end."""
    numbers = dict(defaults)
    from flatbuffers import flexbuffers

    try:
        options = flexbuffers.GetRoot(flexbuffer).AsMap
        for name in defaults:
            try:
                found = options[name]
            except KeyError:
                continue
            if not (found.IsNumeric or found.IsBool) or not abs(found.Value) <= _LARGEST:
                raise BadDataError(f"its option {name} is not a number of 32 bits")
            numbers[name] = found.Value
    except (ValueError, TypeError, LookupError, OverflowError, struct.error):
        raise BadDataError("its options are not a flexbuffer map") from None
    return numbers


def detection_postprocess(call: Call, row: Row) -> None:
    """Read TFLite_Detection_PostProcess."""
    options = _numbers(call.operator.custom_options, _DETECTION_OPTIONS)
    deltas, scores, anchors = (call.real(call.input(position)) for position in range(3))
    boxes, classes, kept_scores, count = map(call.result, range(4))
    if call.dims(1)[-1:] == (options["num_classes"],):
        scores = call.step(Pad(paddings=((0, 0), (0, 0), (1, 0))), scores)  # for the background
    # TensorFlow Lite keeps what equals a threshold, and NNAPI drops it.
    least_score = np.nextafter(np.float32(max(options["nms_score_threshold"], 0)), np.float32(0))
    most_overlap = np.nextafter(np.float32(options["nms_iou_threshold"]), np.float32(np.inf))
    op = DetectionPostprocessing(
        y_scale=options["y_scale"],
        x_scale=options["x_scale"],
        height_scale=options["h_scale"],
        width_scale=options["w_scale"],
        use_regular_nms=bool(options["use_regular_nms"]),
        max_detections=int(options["max_detections"]),
        max_classes_per_detection=int(options["max_classes_per_detection"]),
        max_detections_per_class=int(options["detections_per_class"]),
        score_threshold=float(least_score),
        iou_threshold=float(most_overlap),
    )
    labels, places = call.temporary(INDEX), call.temporary(INDEX)
    call.add(op, [scores, deltas, anchors], [kept_scores, boxes, labels, places])
    call.add(Cast(), [labels], [classes])
    per_box = 1 if op.use_regular_nms else min(op.max_classes_per_detection, options["num_classes"])
    call.add(Div(), [call.step(Cast(), places, like=REAL), constant([per_box], REAL)], [count])
