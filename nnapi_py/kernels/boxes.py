"""The geometry of boxes, and non-maximum suppression. A box is its two corners, in a last axis."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.types import Array
from nnapi_py.kernels.ordering import index_of

# From the other boxes' scores and overlaps with a kept box: their new scores, and which must go.
Penalty: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


def require_boxes(valid: Array, boxes: Array, expected: str) -> None:
    """Fail the computation unless each row of `valid` is all true."""
    if not valid.all():
        index = valid.all(-1).argmin()
        corners = ", ".join(f"{value:g}" for value in boxes[index])
        raise OpFailedError(f"box {index} is ({corners}); expected {expected}")


def require_upright(boxes: Array) -> None:
    """Fail the computation if a box ends before it starts."""
    require_boxes(boxes[:, :2] <= boxes[:, 2:], boxes, "x1 <= x2 and y1 <= y2")


def extent(boxes: Array) -> Array:
    """The lengths of the two sides."""
    return boxes[..., 2:] - boxes[..., :2]


def moved(centers: Array, sides: Array, deltas: Array) -> Array:
    """Boxes shifted by the first two deltas, in sides, and scaled by exp of the last two."""
    centers = centers + deltas[..., :2] * sides
    halves = np.exp(deltas[..., 2:]) * sides / 2
    return np.concatenate([centers - halves, centers + halves], -1)


def _area(sides: Array) -> Array:
    return sides[..., 0] * sides[..., 1]


def overlaps(box: Array, others: Array) -> Array:
    """The area of intersection over that of union, of `box` with each of `others`."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = _area(np.maximum(sides, 0))
    ratios: Array = shared / (_area(extent(box)) + _area(extent(others)) - shared)
    return ratios


def descending(scores: Array) -> Array:
    """The indexes from the best score down. Equal scores keep their order."""
    return np.argsort(-scores, kind="stable")


class Suppression(NamedTuple):
    """Keeps the best box, penalises the others, and starts again, `limit` times if that is >= 0.

    Of equal scores, the first in the queue wins. So the queue is shuffled just as Android shuffles
    it, unless `ties_by_index`.
    """

    penalty: Penalty
    limit: int
    ties_by_index: bool = False

    def __call__(self, boxes: Array, scores: Array, candidates: Array) -> tuple[Array, Array]:
        """The candidates that are kept, and the scores that they then had."""
        queue, scores = candidates.copy(), scores.copy()
        kept, end = 0, len(queue)
        while kept < end and kept != self.limit:
            if self.ties_by_index:
                queue[kept:end].sort()
            best = kept + int(index_of(np.fmax, scores[queue[kept:end]]))
            queue[kept], queue[best] = queue[best], queue[kept]
            others = queue[kept + 1 : end]
            overlap = overlaps(boxes[queue[kept]], boxes[others])
            scores[others], dropped = self.penalty(scores[others], overlap)
            count = len(others) - int(dropped.sum())
            others[:count][dropped[:count]] = others[count:][~dropped[count:]][::-1]
            kept += 1
            end = kept + count
        return queue[:kept], scores[queue[:kept]]

    def by_class(
        self, boxes: Array, scores: Array, threshold: float, total: int
    ) -> tuple[Array, Array, Array]:
        """The rows, classes and scores of the `total` best results of each class but the first.

        `scores` is [rows, classes], and `boxes` has a box for each score.
        """
        found = []
        for label, column in enumerate(scores.T[1:], 1):
            rows, kept = self(boxes[:, label], column, np.flatnonzero(column > threshold))
            found.append((rows, np.full_like(rows, label), kept))
        rows, labels, kept = map(np.concatenate, zip(*found, strict=True))
        best = descending(kept)[: total if total >= 0 else None]
        return rows[best], labels[best], kept[best]
