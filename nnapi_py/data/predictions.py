"""Says what a model's outputs mean: its top classes, its boxes, or the classes of its mask."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import dequantize
from nnapi_py.core.types import Array
from nnapi_py.data.detections import Detections, find_detections
from nnapi_py.data.drawing import class_colour, draw_box, draw_mask, save_drawing
from nnapi_py.data.images import Photo
from nnapi_py.data.labels import is_row, match_labels, top_classes
from nnapi_py.data.workload import Workload

_PACKED_LABELS = "The labels are those in the model's metadata."
_DEFAULT_TOP = 5
_DEFAULT_THRESHOLD = 0.3
# Label maps of detectors often start with a class that the model does not count.
_BACKGROUND = ("???", "background", "__background__", "_background_")


class PredictionOptions(NamedTuple):
    """`labels` override the model's own. `drawing` is the file to paint the photo into."""

    labels: Sequence[str] | None = None
    top: int | None = None
    threshold: float | None = None
    drawing: Path | None = None


def interpret(
    workload: Workload,
    arrays: Sequence[Array],
    options: PredictionOptions,
    note: Callable[[str], None],
) -> dict[str, Any]:
    """Return "detections", "segments", "top" or nothing, in JSON's types, and draw if asked."""
    spec = workload.spec
    outputs = [
        dequantize(array, like) if like.scale and like.quantization[:2] != (1, 0) else array
        for array, like in zip(arrays, spec.types(spec.outputs), strict=False)
    ]
    photo = workload.photo() if options.drawing else None
    if options.drawing and photo is None:
        raise BadDataError("--draw needs an image among the inputs")
    found: dict[str, Any]
    if detections := find_detections(spec, workload.metadata, outputs, workload.image_size):
        photo = photo or workload.photo()
        found = {"detections": _boxes(workload, detections, photo, options, note)}
    elif photo:
        found = {"segments": _segments(workload, outputs, photo, options, note)}
    else:
        found = _classes(workload, outputs, options, note)
    if photo and options.drawing:
        save_drawing(options.drawing, photo)
    return found


def _labels(
    packed: Sequence[str], options: PredictionOptions, note: Callable[[str], None]
) -> Sequence[str]:
    if options.labels is None and packed:
        note(_PACKED_LABELS)
    return packed if options.labels is None else options.labels


def _label(labels: Sequence[str], number: int) -> str:
    return labels[number] if 0 <= number < len(labels) else ""


def _classes(
    workload: Workload,
    outputs: Sequence[Array],
    options: PredictionOptions,
    note: Callable[[str], None],
) -> dict[str, Any]:
    heads: dict[int, Sequence[str]] = {}
    rows = {n: output.size for n, output in enumerate(outputs) if is_row(output)}
    if options.labels is not None:
        position, labels = match_labels(rows, options.labels, note)
        heads[position] = labels
    else:
        packed = {n: workload.metadata.output(n).labels for n in rows}
        heads = {n: labels for n, labels in packed.items() if len(labels) == rows[n]}
        if heads:
            note(_PACKED_LABELS)
    if options.top and not heads:
        if not rows:
            raise BadDataError("--top needs a classifier, and no output is one row of scores")
        heads[max(rows, key=rows.__getitem__)] = ()
    top = [
        {"id": number, "label": _label(labels, number), "score": score}
        | ({"output": position} if len(heads) > 1 else {})
        for position, labels in heads.items()
        for number, score in top_classes(outputs[position], options.top or _DEFAULT_TOP)
    ]
    return {"top": top} if heads else {}


def _boxes(
    workload: Workload,
    detections: Detections,
    photo: Photo | None,
    options: PredictionOptions,
    note: Callable[[str], None],
) -> list[dict[str, Any]]:
    """Return the boxes in the photo's pixels or, without one, in shares of the input."""
    metadata = workload.metadata
    labels = _labels(metadata.labels, options, note)
    if options.labels and options.labels[0].lower() in _BACKGROUND:
        note(f"Skipped the first label, {labels[0]!r}: a detector has no such class.")
        labels = labels[1:]
    thresholds = [options.threshold, *(x.score_threshold for x in metadata.outputs)]
    threshold = next((x for x in thresholds if x is not None), _DEFAULT_THRESHOLD)
    left, top, right, bottom = photo.region if photo else (0, 0, 1, 1)
    boxes = detections.boxes.clip(0, 1) * np.tile([right - left, bottom - top], 2) + [left, top] * 2
    rows: list[dict[str, Any]] = []
    for at, score in top_classes(detections.scores, options.top or len(boxes)):
        if score >= threshold:
            number, box = int(detections.classes[at]), boxes[at].tolist()
            rows.append({"id": number, "label": _label(labels, number), "score": score, "box": box})
    if photo and options.drawing:
        for row in reversed(rows):  # the best goes on top
            caption = f"{row['label'] or row['id']} {row['score']:.2f}"
            draw_box(photo, row["box"], row["id"], caption)
    return rows


def _segments(
    workload: Workload,
    outputs: Sequence[Array],
    photo: Photo,
    options: PredictionOptions,
    note: Callable[[str], None],
) -> list[dict[str, Any]]:
    """Paint the first output that is a map of classes, and return each class's share of it."""
    width, height = workload.image_size or (1, 1)
    for position, output in enumerate(outputs):
        if (classes := _class_map(output, width / height)) is not None:
            labels = _labels(workload.metadata.output(position).labels, options, note)
            break
    else:
        raise BadDataError(
            "--draw needs a detector's boxes or a segmentation, and there is neither"
        )
    if len(labels) == 1:  # that of a single mask
        labels = ["background", *labels]
    draw_mask(photo, classes)
    return [
        {
            "id": number,
            "label": _label(labels, number),
            "share": count / classes.size,
            "colour": "#{:02x}{:02x}{:02x}".format(*class_colour(number)) if number else None,
        }
        for number, count in zip(*(x.tolist() for x in np.unique_counts(classes)), strict=True)
    ]


def _class_map(output: Array, aspect: float) -> Array | None:
    """Return each pixel's class, if the output has the image's proportions."""
    if output.ndim not in (3, 4) or len(output) != 1 or output.dtype.kind == "c" or not output.size:
        return None
    pixels = np.atleast_3d(output[0])
    for scores in pixels, np.moveaxis(pixels, 0, -1):
        height, width, channels = scores.shape
        if min(height, width) > 1 and abs(width - aspect * height) <= 1 + aspect:
            if channels > 1:
                return np.asarray(scores.argmax(axis=-1))
            # A single channel holds classes, or else probabilities, or else logits.
            middle = 0.5 if 0 <= scores.min() <= scores.max() <= 1 else 0
            return (scores > middle if scores.dtype.kind == "f" else scores)[..., 0].astype(
                np.int64
            )
    return None
