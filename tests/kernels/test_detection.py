"""The operations that move boxes and choose among them."""

import math

import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.kernels.boxes import Suppression
from nnapi_py.ops.detection import (
    AxisAlignedBboxTransform,
    BoxWithNmsLimit,
    DetectionPostprocessing,
    GenerateProposals,
    NmsKernel,
)
from nnapi_py.ops.suppression import NonMaxSuppression
from tests.support import run_op, tensor, type_of

LOG2 = math.log(2)


def indexes(*values):
    return np.array(values, np.int32)


def eighths(values):
    return tensor(np.multiply(values, 8), np.uint16, 0.125)


def assert_results(results, *expected):
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == np.shape(wanted)
        np.testing.assert_allclose(result, wanted, atol=1e-5)


def iou(a, b):
    width = max(min(a[2], b[2]) - max(a[0], b[0]), 0)
    height = max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return width * height / (areas - width * height)


def random_boxes(rng, *shape):
    starts = rng.uniform(0, 10, (*shape, 2))
    return np.concatenate([starts, starts + rng.uniform(3, 9, (*shape, 2))], -1).astype(np.float32)


def test_boxes_move_scale_and_stay_in_their_image():
    boxes = [[10, 20, 30, 60], [0, 0, 8, 8]]
    deltas = [[0.5, -0.25, 0, 0, 0, 0, LOG2, -LOG2], [-1, 0, 0, 0, 0, 0, 9, 9]]
    moved = run_op(AxisAlignedBboxTransform(), boxes, deltas, indexes(1, 0), [[9, 12], [99, 99]])
    assert_results([moved], [[20, 10, 40, 50, 0, 30, 40, 50], [0, 0, 0, 8, 0, 0, 12, 9]])


def test_quantised_boxes_count_in_eighths():
    deltas = tensor([[129, 126, 128, 128]], np.uint8, 1 / 16, 128)
    inputs = eighths([[2, 2, 4, 6]]), deltas, indexes(0), eighths([[50, 50]])
    assert run_op(AxisAlignedBboxTransform(), *inputs).tolist() == [[17, 12, 33, 44]]


@pytest.mark.parametrize(
    ("box", "image", "complaint"),
    [
        ([0, 0, 1, 1], 1, "batch index 0 is 1; expected 0 to 0"),
        ([0, 0, 1, 1], -1, "batch index 0 is -1"),
        ([2, 0, 1, 1], 0, r"box 0 is \(2, 0, 1, 1\); expected x1 <= x2"),
        ([0, math.nan, 1, 1], 0, "box 0 is"),
    ],
)
def test_a_malformed_box_is_named(box, image, complaint):
    with pytest.raises(OpFailedError, match=complaint):
        run_op(AxisAlignedBboxTransform(), [box], [[0, 0, 0, 0]], indexes(image), [[9, 9]])


DECAYS = {
    NmsKernel.HARD: lambda overlap: overlap < 0.25,
    NmsKernel.LINEAR: lambda overlap: 1 if overlap < 0.25 else 1 - overlap,
    NmsKernel.GAUSSIAN: lambda overlap: math.exp(-(overlap**2) / 0.5),
}


def plain_nms(op, scores, boxes):
    """(score, row, class) of what one image keeps."""
    found = []
    for label in range(1, scores.shape[1]):
        left = {row: s for row, s in enumerate(scores[:, label]) if s > op.score_threshold}
        while left:
            best = max(left, key=left.get)
            found.append((left.pop(best), best, label))
            for row in left:
                left[row] *= DECAYS[op.nms_kernel](iou(boxes[best, label], boxes[row, label]))
            left = {row: score for row, score in left.items() if score >= op.nms_score_threshold}
    best = sorted(found, reverse=True)[: op.max_detections if op.max_detections >= 0 else None]
    return sorted(best, key=lambda item: item[2])


@pytest.mark.parametrize("limit", [-1, 5])
@pytest.mark.parametrize("nms_kernel", NmsKernel)
def test_box_with_nms_limit(nms_kernel, limit):
    rng = np.random.default_rng(2)
    scores, boxes = rng.random((30, 3), np.float32), random_boxes(rng, 30, 3)
    images = indexes(*[0] * 12, *[3] * 18)
    op = BoxWithNmsLimit(
        score_threshold=0.25,
        max_detections=limit,
        nms_kernel=nms_kernel,
        iou_threshold=0.25,
        nms_score_threshold=0.375,
    )
    expected = [
        (score, boxes[images == image][row, label], label, image)
        for image in (0, 3)
        for score, row, label in plain_nms(op, scores[images == image], boxes[images == image])
    ]
    assert_results(run_op(op, scores, boxes.reshape(30, 12), images), *zip(*expected, strict=True))


@pytest.mark.parametrize("count", [0, 2])
def test_nothing_may_be_kept(count):
    inputs = np.zeros((count, 2), np.float32), np.zeros((count, 8), np.float32)
    results = run_op(BoxWithNmsLimit(), *inputs, np.zeros(count, np.int32), android_rules=True)
    assert [result.shape for result in results] == [(0,), (0, 4), (0,), (0,)]


def test_a_dropped_box_gives_its_turn_among_equal_scores_to_the_last():
    boxes = np.array([[x, 0, x + 1, 1] for x in (0, 0, 2, 4, 6)], np.float32)
    kept, _ = Suppression(lambda scores, overlap: (scores, overlap >= 0.5), -1)(
        boxes, np.ones(5), np.arange(5)
    )
    assert kept.tolist() == [0, 4, 2, 3]


@pytest.mark.parametrize("layout", Layout)
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [3, 1, 2, 0]),
        ({"iou_threshold": 0.25}, [3, 1]),
        ({"min_size": 2}, [3, 1]),
        ({"pre_nms_limit": 3}, [3, 1, 2]),
        ({"post_nms_limit": 1}, [3]),
    ],
)
def test_generate_proposals(options, kept, layout):
    # Two cells, 8 pixels apart, have a small and a large anchor each. The last is moved right.
    scores, deltas = np.float32([[[[0.1, 0.7], [0.3, 0.9]]]]), np.zeros((1, 1, 2, 8), np.float32)
    deltas[0, 0, 1, 4] = 0.25
    boxes = np.array([[1, 1, 3, 3], [0, 0, 4, 4], [9, 1, 11, 3], [9, 0, 12, 4]])
    maps = [x.transpose(0, 3, 1, 2) if layout is Layout.NCHW else x for x in (scores, deltas)]
    op = GenerateProposals(width_stride=8, layout=layout, **options)
    results = run_op(op, *maps, boxes[:2].tolist(), [[5, 12]])
    assert_results(results, scores.ravel()[kept], boxes[kept], [0] * len(kept))


def test_quantised_proposals_keep_their_scores():
    scores, deltas = tensor([[[[77]]]], np.int8, 0.01, -5), tensor([[[[0] * 4]]], np.int8, 0.1)
    anchors, sizes = tensor([[-8, 4, 20, 20]], np.int16, 0.125), eighths([[9, 9]])
    out = [scores.type, sizes.type, type_of(np.int32)]
    results = run_op(GenerateProposals(), scores, deltas, anchors, sizes, out=out)
    assert_results(results, [77], [[0, 4, 20, 20]], [0])


NEAR, NEARER, FAR = [0, 0, 2, 2], [0, 0.2, 2, 2.2], [8, 9, 12, 11]
NOTHING = [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({}, [(0.9, NEARER, 0), (0.3, FAR, 1), (0, NOTHING, 0)]),
        ({"background_in_labels": True}, [(0.9, NEARER, 1), (0.3, FAR, 2), (0, NOTHING, 0)]),
        ({"iou_threshold": 0.9}, [(0.9, NEARER, 0), (0.8, NEAR, 1), (0.3, FAR, 1)]),
        ({"score_threshold": 0.3}, [(0.9, NEARER, 0), (0, NOTHING, 0), (0, NOTHING, 0)]),
        ({"use_regular_nms": True}, [(0.9, NEARER, 0), (0.8, NEAR, 1), (0.3, FAR, 1)]),
        (
            {"use_regular_nms": True, "max_detections_per_class": 1},
            [(0.9, NEARER, 0), (0.8, NEAR, 1), (0, NOTHING, 0)],
        ),
        (
            {"max_detections": 1, "max_classes_per_detection": 3},
            [(0.9, NEARER, 0), (0.4, NEARER, 1), (0, NOTHING, 0)],
        ),
    ],
)
def test_detection_postprocessing(options, found):
    anchors = [[1, 1, 2, 2], [1, 1, 2, 2], [10, 10, 2, 2]]
    deltas = [[[0, 0, 0, 0, 7], [0, 1, 0, 0, 7], [0, 0, 5 * LOG2, 0, 7]]]
    scores = [[[1, 0.5, 0.8], [1, 0.9, 0.4], [1, 0.2, 0.3]]]
    op = DetectionPostprocessing(**{"max_detections": 3} | options)
    expected = ([column] for column in zip(*found, strict=True))
    count = sum(score > 0 for score, _, _ in found)
    assert_results(run_op(op, scores, deltas, anchors), *expected, [count])


@pytest.mark.parametrize("use_regular_nms", [False, True])
def test_of_equal_detections_the_earlier_anchor_comes_first(use_regular_nms):
    anchors = [[1, x, 2, 2] for x in (1, 1, 3, 5, 7)]
    op = DetectionPostprocessing(max_detections=4, use_regular_nms=use_regular_nms)
    _, boxes, _, _ = run_op(op, [[[0, 0.5]] * 5], [[[0] * 4] * 5], anchors)
    assert boxes[0, :, 1].tolist() == [0, 2, 4, 6]


def test_non_max_suppression_takes_the_first_of_equals_and_a_flat_box_once():
    boxes = tensor([[5, 5, 5, 5], [1, 1, 0, 0], [0, 0, 1, 1], [2, 2, 3, 3]])
    out = [type_of(np.int32), type_of(np.float32), type_of(np.int32)]
    op = NonMaxSuppression(limit=5)
    indices, scores, count = run_op(
        op, boxes, tensor([1, 0.5, 0.5, 0.25]), tensor(0.5), tensor(0.25), out=out
    )
    assert (indices.tolist(), scores.tolist(), count) == ([0, 1, 0, 0, 0], [1, 0.5, 0, 0, 0], 2)
