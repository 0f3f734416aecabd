"""Object detection: moving boxes, and choosing among those that overlap."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.boxes import Suppression, descending, extent, moved, require_upright
from nnapi_py.kernels.ordering import index_of
from nnapi_py.kernels.regions import real_images
from nnapi_py.ops import detection
from nnapi_py.ops.detection import (
    BoxWithNmsLimit,
    DetectionPostprocessing,
    NmsKernel,
)
from nnapi_py.ops.suppression import NonMaxSuppression


def _transformed(boxes: Array, deltas: Array, image_sizes: Array) -> Array:
    """`boxes` moved by `deltas` and cut to their images. The three broadcast together."""
    corners = moved((boxes[..., :2] + boxes[..., 2:]) / 2, extent(boxes), deltas)
    return np.minimum(np.maximum(corners, 0), image_sizes[..., [1, 0, 1, 0]])


def _drop_from(threshold: float) -> Callable[[Array, Array], tuple[Array, Array]]:
    """Boxes that overlap this much go, and the others keep their scores."""
    return lambda scores, overlap: (scores, overlap >= threshold)


def _joined(images: Iterable[Sequence[Array]], out: Sequence[TypedArray]) -> list[Array]:
    """The results of each image, end to end, as the outputs store them."""
    columns = zip(*images, strict=True)
    return [to.from_real(np.concatenate(parts)) for parts, to in zip(columns, out, strict=True)]


@kernel(detection.AxisAlignedBboxTransform)
def axis_aligned_bbox_transform(
    op: detection.AxisAlignedBboxTransform,
    boxes: TypedArray,
    deltas: TypedArray,
    batch_indexes: TypedArray,
    image_sizes: TypedArray,
    out: TypedArray,
) -> Array:
    require_indexes(batch_indexes.data, len(image_sizes.data), "batch index")
    require_upright(boxes.real)
    by_class = deltas.real.reshape(-1, deltas.type.dims[1] // 4, 4)
    sizes = image_sizes.real[batch_indexes.data]
    return out.from_real(_transformed(boxes.real[:, None], by_class, sizes[:, None]))


_DECAYS: dict[NmsKernel, Callable[[BoxWithNmsLimit, Array], Array]] = {
    NmsKernel.HARD: lambda op, overlap: overlap < op.iou_threshold,
    NmsKernel.LINEAR: lambda op, overlap: np.where(overlap < op.iou_threshold, 1, 1 - overlap),
    NmsKernel.GAUSSIAN: lambda op, overlap: np.exp(-overlap * overlap / op.sigma),
}


@kernel(BoxWithNmsLimit)
def box_with_nms_limit(
    op: BoxWithNmsLimit,
    scores: TypedArray,
    boxes: TypedArray,
    batch_indexes: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    def penalty(scores: Array, overlap: Array) -> tuple[Array, Array]:
        scores = scores * _DECAYS[op.nms_kernel](op, overlap)
        return scores, scores < op.nms_score_threshold

    def of_image(scores: Array, boxes: Array, batch_indexes: Array) -> list[Array]:
        require_upright(boxes.reshape(-1, 4)[: len(boxes)])  # Android looks no further
        rows, classes, kept = Suppression(penalty, op.max_detections).by_class(
            boxes, scores, op.score_threshold, op.max_detections
        )
        order = classes.argsort(kind="stable")
        return [part[order] for part in (kept, boxes[rows, classes], classes, batch_indexes[rows])]

    inputs = scores.real, boxes.real.reshape(*scores.type.dims, 4), batch_indexes.data
    new_images = np.flatnonzero(np.diff(batch_indexes.data)) + 1
    return _joined(map(of_image, *(np.split(array, new_images) for array in inputs)), out)


@kernel(detection.GenerateProposals)
def generate_proposals(
    op: detection.GenerateProposals,
    scores: TypedArray,
    deltas: TypedArray,
    anchors: TypedArray,
    image_sizes: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    score_maps, delta_maps = real_images(scores, op.layout), real_images(deltas, op.layout)
    rows, columns = np.indices(score_maps.shape[1:3], np.float32)
    shifts = np.stack([columns * op.width_stride, rows * op.height_stride] * 2, -1)
    require_upright(anchors.real)
    laid_out = (shifts[:, :, None] + anchors.real).reshape(-1, 4)
    suppress = Suppression(_drop_from(op.iou_threshold), op.post_nms_limit)

    def of_image(index: int, image_size: Array) -> list[Array]:
        scores = score_maps[index].ravel()
        boxes = _transformed(laid_out, delta_maps[index].reshape(-1, 4), image_size)
        sides = extent(boxes)
        is_fit = (sides > op.min_size) & (boxes[:, :2] + sides / 2 < image_size[::-1])
        is_limited = 0 < op.pre_nms_limit < len(scores)
        best = descending(scores)[: op.pre_nms_limit] if is_limited else np.arange(len(scores))
        kept, kept_scores = suppress(boxes, scores, best[is_fit[best].all(-1)])
        return [kept_scores, boxes[kept], np.full_like(kept, index)]

    return _joined((of_image(*image) for image in enumerate(image_sizes.real)), out)


def _detections(
    op: DetectionPostprocessing, boxes: Array, scores: Array
) -> tuple[Array, Array, Array]:
    """The anchors, classes and scores of what is found in one image."""
    per_class = op.max_detections_per_class if op.use_regular_nms else op.max_detections
    limit = min(per_class, op.max_detections)
    suppress = Suppression(_drop_from(op.iou_threshold), limit, ties_by_index=True)
    if op.use_regular_nms:
        for_each_class = np.broadcast_to(boxes[:, None], (*scores.shape, 4))
        return suppress.by_class(for_each_class, scores, op.score_threshold, op.max_detections)
    best = scores[np.arange(len(scores)), 1 + index_of(np.fmax, scores[:, 1:])]
    candidates = np.flatnonzero(best > op.score_threshold)
    kept, _ = suppress(boxes, best, candidates)
    classes = 1 + descending(scores[kept, 1:])[:, : op.max_classes_per_detection]
    anchors, classes = kept.repeat(classes.shape[1]), classes.ravel()
    return anchors, classes, scores[anchors, classes]


@kernel(DetectionPostprocessing)
def detection_postprocessing(
    op: DetectionPostprocessing,
    scores: TypedArray,
    deltas: TypedArray,
    anchors: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    scales = np.array([op.y_scale, op.x_scale, op.height_scale, op.width_scale], np.float32)
    decoded = moved(anchors.real[:, :2], anchors.real[:, 2:], deltas.real[..., :4] / scales)
    results = kept_scores, kept_boxes, kept_classes, counts = [np.zeros_like(to.data) for to in out]
    for image, (boxes, image_scores) in enumerate(zip(decoded, scores.real, strict=True)):
        rows, classes, kept = _detections(op, boxes, image_scores)
        counts[image] = count = len(rows)
        kept_scores[image, :count] = kept
        kept_boxes[image, :count] = boxes[rows]
        kept_classes[image, :count] = classes if op.background_in_labels else classes - 1
    return results


@kernel(NonMaxSuppression)
def non_max_suppression(
    op: NonMaxSuppression,
    boxes: TypedArray,
    scores: TypedArray,
    *thresholds: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    most_overlap, least_score = (each.data.item() for each in thresholds)

    def penalty(scores: Array, overlap: Array) -> tuple[Array, Array]:
        overlap = np.nan_to_num(overlap)  # of two boxes with no area
        if op.sigma:
            scores = scores * np.exp(-0.5 / op.sigma * overlap * overlap)
        return scores, (overlap >= most_overlap) | (scores <= least_score)

    upright = np.sort(boxes.data.reshape(-1, 2, 2), 1).reshape(-1, 4)
    candidates = np.flatnonzero(scores.data > least_score)
    suppress = Suppression(penalty, op.limit, ties_by_index=True)
    kept, kept_scores = suppress(upright, scores.data, candidates)
    margin = 0, op.limit - len(kept)
    return [np.pad(kept, margin), np.pad(kept_scores, margin), np.array(len(kept))]
