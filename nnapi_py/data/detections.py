"""Reads boxes, classes and scores from a detector's outputs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.formats.tflite.metadata import BoxFormat, Metadata
from nnapi_py.ir.spec import ModelSpec

_SUPPRESSION = re.compile("DETECTION_POSTPROCESSING|NON_MAX_SUPPRESSION")
# TensorFlow's operators give top, left, bottom and right.
_TENSORFLOW_ORDER = (1, 0, 3, 2)
# A box in shares of the image may stick out of it, but not by this much.
_LARGEST_SHARE = 2


class Detections(NamedTuple):
    """`boxes` has rows of left, top, right and bottom, in shares of the model's input image."""

    boxes: Array
    classes: Array
    scores: Array


def find_detections(
    spec: ModelSpec, metadata: Metadata, outputs: Sequence[Array], size: tuple[int, int] | None
) -> Detections | None:
    """Return what a detector found, or None if the model is none.

    `outputs` hold real numbers, and `size` is the width and height of the input image.
    """
    described = [n for n in range(len(outputs)) if metadata.output(n).box_format]
    if not (described or any(_SUPPRESSION.match(x.kind.name) for x in spec.operations)):
        return None
    candidates = [n for n in described or range(len(outputs)) if outputs[n].shape[-1:] == (4,)]
    if not (candidates := [n for n in candidates if outputs[n].ndim > 1]):
        return None
    at = max(candidates, key=lambda n: outputs[n].size)
    boxes = outputs[at].reshape(-1, 4).astype(np.float64)
    others = {n: x.ravel() for n, x in enumerate(outputs) if n != at}
    names = {n: f"{metadata.output(n).name} {spec.operands[spec.outputs[n]].name}" for n in others}
    counts = [n for n in others if others[n].size == 1 and re.search("(?i)num|count", names[n])]
    rows = [n for n in others if others[n].size == len(boxes) and n not in counts]
    if len(rows) < 2 or np.prod(outputs[at].shape[:-2]) != 1:
        return None

    def likeness_to_classes(n: int) -> tuple[bool, ...]:
        is_whole = bool((others[n] == np.rint(others[n])).all())
        return bool(re.search("(?i)class|categor", names[n])), others[n].dtype.kind != "f", is_whole

    classes = max(rows[:2], key=likeness_to_classes)
    scores = rows[classes == rows[0]]
    counts += [n for n in others if others[n].size == 1 and n not in (classes, scores)]
    is_valid = np.isfinite([*boxes.T, others[classes], others[scores]]).all(axis=0)
    if counts:
        is_valid &= np.arange(len(boxes)) < others[counts[0]]
    boxes = boxes[is_valid]
    layout = metadata.output(at).box_format or BoxFormat(
        order=_TENSORFLOW_ORDER, in_pixels=bool(boxes.size and np.median(boxes) > _LARGEST_SHARE)
    )
    if layout.in_pixels and size is None:
        return None
    corners = _corners(boxes, layout) / (np.tile(size or 1, 2) if layout.in_pixels else 1)
    return Detections(corners, others[classes][is_valid], others[scores][is_valid])


def _corners(boxes: Array, layout: BoxFormat) -> Array:
    first, second = np.split(boxes[:, layout.order], 2, axis=1)
    if layout.kind == "CENTER":
        first = first - second / 2
    ends = (first, second if layout.kind == "BOUNDARIES" else first + second)
    return np.hstack([np.minimum(*ends), np.maximum(*ends)])
