"""Draws one valid operation: proposes operands until the declaration and the kernel take them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import Error, require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import ELEMENTS, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.parameters import decode
from nnapi_py.declare.resolution import infer_shapes
from nnapi_py.declare.sizes import ShapeError
from nnapi_py.declare.slots import Form, T
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.recurrent import Recurrent
from nnapi_py.ops.window import ImageOp
from nnapi_py.testing.generation import parameters, shapes, tensors, values
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.goal import DrawnOperand, DrawnOperation, Goal
from nnapi_py.testing.generation.results import Results
from nnapi_py.testing.generation.site import Site
from nnapi_py.testing.generation.variants import main_position

# Parameters are kept while this many shapes are tried, or the easiest would crowd out the rest.
_SHAPES_PER_ROUND = 6
_MAX_CORRECTIONS = 40
_ALIKE = (["a", "b"], ["input", "input"])
# How far a tensor may exceed the number of elements that was asked for.
_MAX_GROWTH = 8


def draw(dice: Dice, goal: Goal, rounds: int) -> DrawnOperation | None:
    """Return a valid operation, or None if this many rounds of proposals give none."""
    for _ in range(rounds):
        # A later form has more options, so it needs more cases.
        form = max(dice.choices(goal.variant.forms, k=2), key=lambda form: form.level)
        seed = dice.getrandbits(64)
        for _ in range(_SHAPES_PER_ROUND):
            try:
                return _Attempt(dice, Dice(seed), goal, form).finish()
            except Error:
                continue
    return None


class _Attempt:
    """One proposal, which raises if it is refused. `steady` repeats its choices within a round."""

    def __init__(self, dice: Dice, steady: Dice, goal: Goal, form: Form) -> None:
        self._dice, self._steady, self._goal, self._form = dice, steady, goal, form
        self._variant, self._kind = goal.variant, goal.variant.kind
        repeats = steady.pick(1, 2, 2, 2, 3, 4, steady.randint(5, 10))
        self._slots = [
            each for slot in form.inputs for each in [slot] * (repeats if slot.many else 1)
        ]
        self._omitted = tensors.omitted(steady, self._slots)
        self._tensors = [i for i, slot in enumerate(self._slots) if slot.parameter is None]
        self._inputs: dict[int, DrawnOperand] = {}
        self._main = main_position(self._slots)
        self._shares_quantization = dice.chance(0.7 if issubclass(self._kind, Recurrent) else 0.3)
        self._site = self._settle_site()

    def finish(self) -> DrawnOperation:
        """Draw the parameters, the tensors' types and their values, and compute the results."""
        op = self._draw_parameters()
        self._draw_types()
        inferred = self._correct_shapes(op)
        for shape in (*inferred, *(each.shape for each in self._tensor_types() if each)):
            size = math.prod(length for length in shape or () if length is not None)
            require(0 < size <= _MAX_GROWTH * self._site.most, "it is empty, or too large")
        self._draw_values()
        inputs = [self._inputs[position] for position in range(len(self._slots))]
        results = Results(self._dice, self._goal, op, inputs)
        outputs = results.draw(self._form, inferred, self._tensor_types())
        return DrawnOperation(self._kind, self._slots, inputs, outputs)

    def _settle_site(self) -> Site:
        dice, steady, goal = self._dice, self._steady, self._goal
        is_usual = steady.chance(goal.bounds.usual_share)
        has_layout = any(slot.role == "layout" for slot in self._slots)
        layout = steady.choice(list(Layout)) if has_layout and not is_usual else Layout.NHWC
        if goal.anchor is not None:
            dims = goal.anchor.type.dims
            self._inputs[self._main or 0] = goal.anchor
        elif is_usual:
            dims = shapes.feature_map(dice, goal.bounds.most)
        else:
            dims = self._awkward_shape(layout, has_layout or issubclass(self._kind, ImageOp))
        height = steady.pick(1, 1, 3, 3, 3, 5, *[2, steady.randint(1, 9)] * (not is_usual))
        taps = height, height if is_usual else steady.pick(height, steady.randint(1, 5))
        units = shapes.usual_depth(dice) if is_usual else shapes.size(dice)
        most = max(goal.bounds.most, math.prod(dims))
        site = Site(self._kind, dims, most, len(self._tensors), taps, units, is_usual)
        site.parameters["layout"] = layout
        if dice.chance(0.5 if is_usual else 0.2):
            site.units = site.image[3]  # so that a result can be added to the input
        return site

    def _awkward_shape(self, layout: Layout, is_image: bool) -> Dims:
        dice, most = self._dice, self._goal.bounds.most
        ranks = (1, 2, 2, 3, 3, 4, 4, 4, 5, *[0, 6] * (not self._goal.bounds.is_nnapi))
        dims = shapes.image(dice, layout, most) if is_image else shapes.any_shape(dice, ranks, most)
        return shapes.stretched(dice, dims, most) if self._steady.chance(0.15) else dims

    def _draw_parameters(self) -> Op:
        places = [i for i, slot in enumerate(self._slots) if slot.parameter]
        for position in sorted(places, key=lambda i: self._slots[i].role not in parameters.FIRST):
            slot = self._slots[position]
            code = self._variant.code(slot)
            if self._omitted[position]:
                self._inputs[position] = DrawnOperand(OperandType(code, None), None)
                continue
            if slot.role == "layout":
                array = np.array(self._site.layout, np.bool_)
            else:
                array = parameters.propose(self._steady, self._site, slot, code)
            require(array.size, "the C API cannot declare an empty tensor")
            operand = OperandType(code, array.shape, float(ELEMENTS[code].is_quantized))
            self._inputs[position] = DrawnOperand(operand, array)
        arrays = [self._inputs[i].array if i in places else None for i in range(len(self._slots))]
        return decode(self._kind, self._slots, arrays)

    def _draw_types(self) -> None:
        for position in self._tensors:
            if position not in self._inputs:
                slot, site = self._slots[position], self._site
                is_main = position == self._main
                self._declare(
                    position, site.dims if is_main else tensors.dims_for(self._dice, site, slot)
                )

    def _declare(self, position: int, dims: Dims) -> None:
        slot = self._slots[position]
        code = self._variant.code(slot)
        is_scalar = not dims and self._goal.bounds.is_nnapi
        require(not is_scalar and 0 not in dims, "no model can hold this shape")
        earlier = [
            self._inputs[i].type for i in self._tensors if i < position and i in self._inputs
        ]
        operand = tensors.type_for(self._dice, slot, code, dims, earlier)
        if self._shares_quantization and slot.type == T and code not in WEIGHT_FORMATS:
            operand = next((replace(x, shape=dims) for x in earlier if x.code is code), operand)
        self._inputs[position] = DrawnOperand(operand, None)

    def _tensor_types(self) -> list[OperandType | None]:
        return [None if self._omitted[i] else self._inputs[i].type for i in self._tensors]

    def _correct_shapes(self, op: Op) -> list[Shape]:
        """Give each tensor the shape that the declaration asks for, and return the results'."""
        for _ in range(_MAX_CORRECTIONS):
            try:
                return infer_shapes(op, self._tensor_types())
            except ShapeError as error:
                found = [i for i in self._tensors if self._inputs[i].type is error.operand]
                if not found or error.expected is None or self._inputs[found[0]].number is not None:
                    raise
                self._declare(found[0], self._agreeing(error.expected))
                if found[0] == self._main:
                    self._site.dims = self._inputs[found[0]].type.dims
        raise Error("the shapes do not settle")

    def _agreeing(self, expected: Sequence[int | None]) -> Dims:
        free = iter(shapes.any_shape(self._dice, [expected.count(None)], self._goal.bounds.most))
        return tuple(next(free) if size is None else size for size in expected)

    def _draw_values(self) -> None:
        dice, goal = self._dice, self._goal
        for position in self._tensors:
            slot, operand = self._slots[position], self._inputs[position].type
            if self._inputs[position].number is not None or self._omitted[position]:
                continue
            alike = [
                each
                for each in goal.pool
                if (each.type.code, each.type.shape) == (operand.code, operand.shape)
            ]
            if dice.chance(0.7):
                alike = [each for each in alike if each is not goal.anchor]
            if alike and values.has_free_values(slot) and dice.chance(0.8):
                self._inputs[position] = dice.choice(alike)
            else:
                array = values.propose(dice, self._site, slot, operand)
                self._inputs[position] = DrawnOperand(operand, array)
        if [self._slots[i].role for i in self._tensors[:2]] in _ALIKE:
            self._mix(*self._tensors[:2])

    def _mix(self, first: int, second: int) -> None:
        """Let two like operands share some elements, and let either come first."""
        a, b = self._inputs[first], self._inputs[second]
        if a.type.code is not b.type.code or a.type.is_packed or a.array is None or b.array is None:
            return
        if b.number is None and a.type.shape == b.type.shape and self._dice.chance(0.3):
            is_shared = self._dice.arrays.random(a.type.dims) < 0.4
            b = DrawnOperand(a.type, np.where(is_shared, a.array, b.array))
        is_swapped = issubclass(self._kind, Elementwise | Joining) and self._dice.chance(0.4)
        self._inputs[first], self._inputs[second] = (b, a) if is_swapped else (a, b)
