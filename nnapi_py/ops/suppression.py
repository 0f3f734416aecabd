"""TensorFlow's non-maximum suppression, whose results have fixed shapes."""

import math

import numpy as np

from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition
from nnapi_py.declare.dtypes import FLOAT32, INT32, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import Form, T, tensor
from nnapi_py.declare.vectors import checked_sizes, single


class NonMaxSuppression(Op, name="NON_MAX_SUPPRESSION"):
    """The indexes and scores of up to `limit` boxes, best first and padded with 0; and their count.

    A box is two opposite corners. It is dropped once its score is not above `score_threshold`, or
    if it overlaps a kept box by `iou_threshold` or more. With a `sigma`, each kept box multiplies
    its score by exp(-overlap ** 2 / (2 * sigma)). Of equal scores, the lower index wins.
    """

    limit: int
    sigma: float = 0

    forms = (
        Form(
            (
                tensor("boxes"),
                tensor("scores"),
                single("limit", INT32),
                tensor("iou_threshold"),
                tensor("score_threshold"),
                single("sigma", T),
            ),
            (tensor("indices", INT32), tensor("kept scores"), tensor("count", INT32)),
        ),
    )
    types = typings(FLOAT32)

    def infer(
        self, boxes: OperandType, scores: OperandType, *thresholds: OperandType
    ) -> list[Shape]:
        sizes = Sizes()
        sizes.match(boxes, "boxes", "count", 4)
        sizes.match(scores, "scores", "count")
        for threshold in thresholds:
            require(threshold.size == 1, f"a threshold is {threshold}; expected one element")
        require(self.sigma >= 0, f"sigma is {self.sigma:g}; expected 0 or more")
        kept = checked_sizes([self.limit], "limit")
        return [kept, kept, ()]

    @decomposition()
    def as_loop(
        self, b: Builder, boxes: Symbol, scores: Symbol, *thresholds: Symbol, out: object
    ) -> list[Symbol] | None:
        """Each turn keeps the best box. A box that is kept or dropped gets the score -infinity."""
        if not (self.limit and scores.type.size):
            return None
        most_overlap, least_score = (b.reshape(each, shape=(1,)) for each in thresholds)
        y1, x1, y2, x2 = b.split(b.reshape(b.transpose(boxes), shape=(-1,)), axis=0, count=4)
        sides = [(b.minimum(*ends), b.maximum(*ends)) for ends in ((y1, y2), (x1, x2))]
        areas = b.mul(*(b.sub(high, low) for low, high in sides))
        places = b.constant(range(scores.type.size))

        def overlaps(best: Symbol) -> Symbol:
            lengths = (
                b.sub(b.minimum(b.gather(high, best), high), b.maximum(b.gather(low, best), low))
                for low, high in sides
            )
            shared = b.mul(*(b.maximum(length, 0.0) for length in lengths))
            ratios = b.div(shared, b.sub(b.add(b.gather(areas, best), areas), shared))
            return b.select(b.equal(ratios, ratios), ratios, 0.0)

        def above_threshold(scores: Symbol) -> Symbol:
            return b.select(b.greater(scores, least_score), scores, -math.inf)

        def goes_on(count: Symbol, scores: Symbol, *_: Symbol) -> Symbol:
            remains = b.greater(b.reduce_max(scores, axes=(0,), keep_dims=True), -math.inf)
            return b.logical_and(b.less(count, self.limit), remains)

        def turn(count: Symbol, scores: Symbol, indices: Symbol, kept: Symbol) -> list[Symbol]:
            best = b.reshape(b.argmax(scores), shape=(1,))
            indices = b.dynamic_update_slice(indices, best, count)
            kept = b.dynamic_update_slice(kept, b.gather(scores, best), count)
            overlap = overlaps(best)
            if self.sigma:
                decay = b.exp(b.mul(b.mul(overlap, -0.5 / self.sigma), overlap))
                scores = above_threshold(b.mul(scores, decay))
            is_gone = b.logical_or(b.greater_equal(overlap, most_overlap), b.equal(places, best))
            return [b.add(count, 1), b.select(is_gone, -math.inf, scores), indices, kept]

        zeros = np.zeros(self.limit)
        initial = (
            b.constant([0]),
            above_threshold(scores),
            b.constant(zeros),
            b.constant(zeros, scores.type),
        )
        count, _, indices, kept = b.while_loop(goes_on, turn, initial)
        return [indices, kept, count]
