"""Object detection: reading what lies inside boxes."""

import itertools

import numpy as np

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import require
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.shapes import AXES_INTO
from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.boxes import extent, require_boxes, require_upright
from nnapi_py.kernels.rescaling import rescaled, stored
from nnapi_py.kernels.window import reduce_ranges
from nnapi_py.kernels.wrappers import channels_last
from nnapi_py.ops.regions import HeatmapMaxKeypoint, RegionOp, RoiAlign, RoiPooling

# Two integers could otherwise ask for days of work. Mask R-CNN samples 2**18 and 2**28 values.
MAX_SAMPLES_IN_A_BOX = 2**26
MAX_SAMPLES = 2**31

_WEIGHT_STEPS = 255  # of the interpolation between quantised values
_MAX_PEAK_OFFSET = 1.5


def real_images(x: TypedArray, layout: Layout) -> Array:
    """The float32 numbers of `x`, as NHWC."""
    return x.real if layout is Layout.NHWC else x.real.transpose(AXES_INTO[Layout.NHWC])


def _on_map(op: RegionOp, x: TypedArray, boxes: TypedArray, batch_indexes: TypedArray) -> Array:
    """Each box as (y1, x1, y2, x2) in pixels of the map.

    Float16 boxes stay so, as on Android, because rounding decides which pixels a cell takes.
    """
    batch, height, width, _ = x.type.dims
    require_indexes(batch_indexes.data, batch, "batch index")
    given = boxes.real if boxes.type.is_quantized else boxes.data
    require_upright(given)
    strides = np.array([op.height_stride, op.width_stride] * 2, given.dtype)
    corners: Array = given[:, [1, 0, 3, 2]] * (1 / strides)
    limits = (
        f"x from 0 to {width * op.width_stride:g} and y from 0 to {height * op.height_stride:g}"
    )
    require_boxes((corners >= 0) & (corners <= [height, width] * 2), given, limits)
    return corners


def _cells(first: Array, last: Array, count: int, size: int) -> tuple[Array, Array]:
    """Divide pixels `first` to `last` of an axis into cells: the start and the stop of each."""
    edges = (last - first + 1) / count * np.arange(count + 1, dtype=first.dtype) + first
    starts, stops = np.array([np.floor(edges[:-1]), np.ceil(edges[1:])], np.intp).clip(0, size)
    return starts, stops


def _cell_maxima(
    image: Array, rows: tuple[Array, Array], columns: tuple[Array, Array], empty: int
) -> Array:
    """The greatest value in each cell. A NaN wins only as a cell's first pixel, as on Android."""
    (tops, bottoms), (lefts, rights) = rows, columns
    box = image[tops[0] : bottoms[-1] + 1, lefts[0] : rights[-1] + 1]
    down = reduce_ranges(np.fmax, box, 0, tops - tops[0], bottoms - tops[0], empty)
    maxima = reduce_ranges(np.fmax, down, 1, lefts - lefts[0], rights - lefts[0], empty)
    first = image[tops[:, np.newaxis], lefts]
    return np.where(np.isnan(first), first, maxima)


@kernel(RoiPooling)
@channels_last
def roi_pooling(
    op: RoiPooling, x: TypedArray, boxes: TypedArray, batch_indexes: TypedArray, out: TypedArray
) -> Array:
    corners = round_half_away(_on_map(op, x, boxes, batch_indexes))
    # A cell that lies wholly beyond the edge takes this extra row or column.
    images = np.pad(x.data, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=x.type.zero_point)
    _, height, width, _ = x.type.dims
    pooled = np.empty_like(out.data)
    for box, (top, left, bottom, right) in enumerate(corners):
        rows = _cells(top, bottom, op.output_height, height)
        columns = _cells(left, right, op.output_width, width)
        pooled[box] = _cell_maxima(
            images[batch_indexes.data[box]], rows, columns, x.type.zero_point
        )
    return pooled


def _neighbors(
    start: Array, cell: Array, cells: int, samples: int, size: int
) -> list[tuple[Array, Array]]:
    """The pixels before and after each sample along an axis, each with its weights."""
    cell_index, sample_index = np.indices((cells, samples), start.dtype).reshape(2, -1)
    spacing = cell / samples
    places = cell * cell_index + start + spacing / 2 + spacing * sample_index
    before = places.astype(np.intp).clip(0, size - 1)
    fraction = np.where(before < size - 1, places - np.floor(places), 0).astype(np.float32)
    return [(before, 1 - fraction), (np.minimum(before + 1, size - 1), fraction)]


def _sample_counts(op: RoiAlign, cell_sizes: Array, values_in_a_box: int) -> Array:
    """How many samples a cell of each box has, down and across."""
    asked = np.array([op.height_samples, op.width_samples], np.float64)
    counts = np.where(asked > 0, asked, np.ceil(cell_sizes).clip(1))
    work = counts.prod(-1) * values_in_a_box
    require(
        work.max(initial=0) <= MAX_SAMPLES_IN_A_BOX and work.sum() <= MAX_SAMPLES,
        f"it would sample {work.max(initial=0):.0f} values in one box and {work.sum():.0f} in all;"
        f" the limits are {MAX_SAMPLES_IN_A_BOX} and {MAX_SAMPLES}",
    )
    return counts.astype(np.intp)


def _quantized_mean(sums: Array, count: int, x: TypedArray, out: TypedArray) -> Array:
    scale = np.float32(x.type.scale) * np.float32(1 / _WEIGHT_STEPS) / out.type.scale / count
    return stored(rescaled(sums.astype(np.int64), float(scale)), out)


@kernel(RoiAlign)
@channels_last
def roi_align(
    op: RoiAlign, x: TypedArray, boxes: TypedArray, batch_indexes: TypedArray, out: TypedArray
) -> Array:
    corners = _on_map(op, x, boxes, batch_indexes)
    _, height, width, depth = out.type.dims
    cell_sizes = np.maximum(extent(corners), 1) / np.array([height, width], corners.dtype)
    counts = _sample_counts(op, cell_sizes, height * width * depth).tolist()
    images = x.data.astype(np.float32) - x.type.zero_point
    aligned = np.empty_like(out.data)
    for box, (down, across) in enumerate(counts):
        image = images[batch_indexes.data[box]]
        axes = corners[box], cell_sizes[box], (height, width), (down, across), image.shape
        samples = np.zeros((height * down, width * across, depth), np.float32)
        for (rows, tall), (columns, wide) in itertools.product(*map(_neighbors, *axes)):
            weights = np.outer(tall, wide)[..., None]
            if x.type.is_quantized:
                weights = round_half_away(weights / np.float32(1 / _WEIGHT_STEPS))
            samples += weights * image[rows[:, None], columns]
        sums = samples.reshape(height, down, width, across, depth).sum((1, 3), np.float64)
        count = down * across
        aligned[box] = _quantized_mean(sums, count, x, out) if x.type.is_quantized else sums / count
    return aligned


def _fit_peak(around: Array, tolerance: float) -> tuple[Array, Array]:
    """The height and the offset (x, y) of the top of the quadratic through [3, 3, ...] values."""
    (_, above, _), (left, center, right), (_, below, _) = around
    gx, gy = (right - left) / 2, (below - above) / 2
    hxx, hyy = left - 2 * center + right, above - 2 * center + below
    hxy = (around[2, 2] - around[2, 0] - around[0, 2] + around[0, 0]) / 4
    determinant = hxx * hyy - hxy * hxy
    is_flat = np.abs(determinant) < tolerance + tolerance * hxx * hyy
    offset = np.where(
        is_flat, 0, np.stack([hxy * gy - hyy * gx, hxy * gx - hxx * gy]) / determinant
    )
    offset *= _MAX_PEAK_OFFSET / np.maximum(np.abs(offset).max(0), _MAX_PEAK_OFFSET)
    dx, dy = offset
    curvature = (hxx * dx + hxy * dy) * dx + (hxy * dx + hyy * dy) * dy
    return center + gx * dx + gy * dy + curvature / 2, np.moveaxis(offset, 0, -1)


@kernel(HeatmapMaxKeypoint)
def heatmap_max_keypoint(
    op: HeatmapMaxKeypoint, heatmaps: TypedArray, boxes: TypedArray, out: list[TypedArray]
) -> list[Array]:
    require_upright(boxes.real)
    maps = real_images(heatmaps, op.layout)
    count, size, _, keypoints = maps.shape
    numbers = np.fmax(maps, -np.inf)  # Android's search passes over every NaN
    rows, columns = np.divmod(numbers.reshape(count, size * size, keypoints).argmax(1), size)
    mirrored = np.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    down, across, box, keypoint = np.indices((3, 3, count, keypoints), sparse=True)
    around = mirrored[box, rows + down, columns + across, keypoint]
    scores, offsets = _fit_peak(around, 1e-3 if heatmaps.data.dtype == np.float16 else 1e-5)
    fractions = (np.stack([columns, rows], -1).astype(np.float32) + offsets + 0.5) / size
    places = fractions * extent(boxes.real)[:, None] + boxes.real[:, None, :2]
    return [out[0].from_real(scores), out[1].from_real(places)]
