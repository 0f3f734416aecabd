"""The operations that read inside boxes, against plain loops and worked values."""

import math

import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.ops.regions import HeatmapMaxKeypoint, RoiAlign, RoiPooling
from tests.support import run_op, tensor, type_of

MAPS = np.random.default_rng(3).integers(0, 256, (2, 7, 9, 3)).astype(np.uint8)
BOXES = np.float32([[0, 0, 18, 28], [3, 5, 12.5, 21], [4, 4, 4, 4], [17, 26, 18, 28]])
IMAGES = np.int32([1, 0, 0, 1])
GRID = {"output_height": 2, "output_width": 4, "height_stride": 4, "width_stride": 2}


def cells(op):
    """The place of each output cell, its image, and its box in pixels of the map."""
    for box, row, column in np.ndindex(len(BOXES), op.output_height, op.output_width):
        yield (box, row, column), MAPS[IMAGES[box]], BOXES[box] / [2, 4, 2, 4]


def plain_pooling(op, beyond):
    result = np.zeros((len(BOXES), 2, 4, 3))
    for (box, row, column), image, corners in cells(op):
        left, top, right, bottom = (math.floor(value + 0.5) for value in corners)
        tall, wide = (bottom - top + 1) / 2, (right - left + 1) / 4
        cell = image[
            top + math.floor(row * tall) : top + math.ceil((row + 1) * tall),
            left + math.floor(column * wide) : left + math.ceil((column + 1) * wide),
        ]
        result[box, row, column] = cell.max((0, 1)) if cell.size else beyond
    return result


def bilinear(image, y, x):
    y, x = min(y, image.shape[0] - 1), min(x, image.shape[1] - 1)
    return sum(
        max(0, 1 - abs(y - row)) * max(0, 1 - abs(x - column)) * image[row, column]
        for row, column in np.ndindex(image.shape[:2])
    )


def plain_align(op):
    result = np.zeros((len(BOXES), 2, 4, 3))
    for (box, row, column), image, (left, top, right, bottom) in cells(op):
        tall, wide = max(bottom - top, 1) / 2, max(right - left, 1) / 4
        down, across = op.height_samples or math.ceil(tall), op.width_samples or math.ceil(wide)
        for i, j in np.ndindex(down, across):
            y, x = (
                top + tall * (row + (i + 0.5) / down),
                left + wide * (column + (j + 0.5) / across),
            )
            result[box, row, column] += bilinear(image.astype(float), y, x) / (down * across)
    return result


def run_quantised(op, **options):
    x, boxes = tensor(MAPS, np.uint8, 0.5, 100), tensor(BOXES * 8, np.uint16, 0.125)
    return run_op(op, x, boxes, IMAGES, **options)


def test_roi_pooling():
    op = RoiPooling(**GRID)
    assert np.array_equal(run_op(op, MAPS.astype(np.float32), BOXES, IMAGES), plain_pooling(op, 0))
    assert np.array_equal(run_quantised(op), plain_pooling(op, beyond=100))
    with pytest.raises(Error, match="expected the quantisation of"):
        run_quantised(op, out=type_of(np.uint8, None, 1.0, 60))


@pytest.mark.parametrize(("down", "across"), [(0, 0), (1, 3), (2, 0)])
def test_roi_align(down, across):
    op = RoiAlign(**GRID, height_samples=down, width_samples=across)
    expected = plain_align(op)
    np.testing.assert_allclose(run_op(op, MAPS.astype(np.float32), BOXES, IMAGES), expected, 1e-5)
    quantised = run_quantised(op, out=type_of(np.uint8, None, 1.0, 60))
    np.testing.assert_allclose(quantised, (expected - 100) / 2 + 60, atol=1)


@pytest.mark.parametrize("kind", [RoiPooling, RoiAlign])
def test_channels_may_come_first(kind):
    x = MAPS.astype(np.float16)
    boxes = BOXES.astype(np.float16)
    first = run_op(kind(**GRID, layout=Layout.NCHW), x.transpose(0, 3, 1, 2), boxes, IMAGES)
    assert np.array_equal(first.transpose(0, 2, 3, 1), run_op(kind(**GRID), x, boxes, IMAGES))


@pytest.mark.parametrize("kind", [RoiPooling, RoiAlign])
@pytest.mark.parametrize(
    ("box", "image", "complaint"),
    [
        ([0, 0, 19, 1], 0, r"\(0, 0, 19, 1\); expected x from 0 to 18 and y from 0 to 28"),
        ([0, -1, 1, 1], 0, "expected x from 0 to 18"),
        ([0, 2, 1, 1], 0, "y1 <= y2"),
        ([0, 0, 1, 1], 2, "batch index 0 is 2; expected 0 to 1"),
    ],
)
def test_a_box_outside_the_maps_is_refused(kind, box, image, complaint):
    with pytest.raises(OpFailedError, match=complaint):
        run_op(kind(**GRID), MAPS.astype(np.float32), [box], np.int32([image]))


def test_roi_align_takes_no_boxes():
    inputs = MAPS.astype(np.float32), BOXES[:0], IMAGES[:0]
    assert run_op(RoiAlign(**GRID), *inputs, android_rules=True).shape == (0, 2, 4, 3)


def test_too_many_samples_are_refused():
    with pytest.raises(OpFailedError, match="the limits are"):
        run_quantised(RoiAlign(**GRID, height_samples=2**31 - 1))


@pytest.mark.parametrize("layout", Layout)
def test_the_peak_of_a_quadratic_heatmap_is_exact(layout):
    y, x = np.indices((5, 5), np.float32)
    tilted = 7 - (x - 2.25) ** 2 - 2 * (y - 1.375) ** 2 + 0.5 * (x - 2.25) * (y - 1.375)
    in_a_corner, flat = -(x**2) - (y - 4) ** 2, np.ones_like(x)
    maps = np.stack([tilted, in_a_corner, flat], 0 if layout is Layout.NCHW else -1)[None]
    scores, places = run_op(HeatmapMaxKeypoint(layout=layout), maps, [[10, 20, 20, 40]])
    np.testing.assert_allclose(scores, [[7, 0, 1]], atol=1e-5)
    np.testing.assert_allclose(places, [[[15.5, 27.5], [11, 38], [11, 22]]], atol=1e-4)
