"""Gives a proposed operation its results, and refuses it if they are invalid or show little."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nnapi_py.core.errors import Error, require
from nnapi_py.core.quantization import dequantize
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.dtypes import FLOAT32
from nnapi_py.declare.slots import Form, Slot
from nnapi_py.ir.spec import ModelSpec, Operation
from nnapi_py.ops import Op
from nnapi_py.ops.recurrent import Recurrent
from nnapi_py.ops.unary import Unary
from nnapi_py.testing.generation import tensors
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.goal import DrawnOperand, Goal
from nnapi_py.testing.interpreter import compute
from nnapi_py.testing.tolerance import widened

_MAX_OUTPUTS = 8
# Larger results overflow in what reads them, which NNAPI leaves undefined.
_MAX_MAGNITUDES = {"f": 2.0**13, "c": 2.0**13, "i": 2.0**27}


@np.errstate(invalid="ignore")
def is_bounded(array: Array | None) -> bool:
    """Return whether a result is finite, and small enough for another operation to read."""
    if array is None or array.dtype.kind not in _MAX_MAGNITUDES:
        return True
    magnitudes = np.abs(widened(array))
    return bool(magnitudes.max(initial=0) <= _MAX_MAGNITUDES[array.dtype.kind])


class Results:
    """Computes an operation on its whole operand list, `inputs`, with the reference kernel."""

    def __init__(self, dice: Dice, goal: Goal, op: Op, inputs: Sequence[DrawnOperand]) -> None:
        self._dice, self._goal, self._op, self._inputs = dice, goal, op, inputs

    def draw(
        self, form: Form, shapes: Sequence[Shape], read: Sequence[OperandType | None]
    ) -> list[DrawnOperand]:
        """Return the results, whose `shapes` were inferred from the tensors that it `read`."""
        op, wanted = self._op, self._goal.result
        slots = form.outputs * (len(shapes) if form.outputs[0].many else 1)
        require(0 < len(slots) <= _MAX_OUTPUTS, "it has too many results")
        types = [self._usual_type(slot, read) for slot in slots]
        if wanted is not None:
            is_alike = (types[0].code, shapes[0]) == (wanted.code, wanted.shape)
            require(is_alike and op.is_pure, "it gives another type")
            types[0] = wanted
        elif types[0].is_quantized and not isinstance(op, Recurrent) and self._dice.chance(0.8):
            types[0] = self._calibrated(types)

        arrays = self._compute(types)
        require(all(map(is_bounded, arrays)), "it overflows")
        require(not self._goal.bounds.is_nnapi or self._is_defined(), "it is not defined there")
        is_flat = all(array.size > 1 and (array == array.flat[0]).all() for array in arrays)
        require(not is_flat or self._dice.chance(0.2), "a result with one value shows little")
        types = [
            each.with_shape(shape if op.sizes_depend_on_values else array.shape)
            for each, shape, array in zip(types, shapes, arrays, strict=False)
        ]
        spec = self._alone(types)
        level, reason = spec.need(spec.operations[0])
        require(level <= self._goal.bounds.level, reason)
        return [DrawnOperand(*pair) for pair in zip(types, arrays, strict=True)]

    def _is_defined(self) -> bool:
        """A quantised result cannot show a NaN, as of a negative root, so ask the float kernel."""
        x, *others = self._inputs
        if others or x.array is None or not (x.type.is_quantized and isinstance(self._op, Unary)):
            return True
        real = OperandType(FLOAT32, x.type.shape)
        twin = DrawnOperand(real, dequantize(x.array, x.type))
        return is_bounded(Results(self._dice, self._goal, self._op, [twin])._compute([real])[0])

    def _usual_type(self, slot: Slot, read: Sequence[OperandType | None]) -> OperandType:
        usual = OperandType(self._goal.variant.code(slot))
        if usual.is_quantized:
            usual = self._op.output_type(slot.role, usual.code, read)
        return usual.with_shape(None) if usual.is_tensor else usual

    def _calibrated(self, types: list[OperandType]) -> OperandType:
        """A quantisation of the first result that suits its values, if it may have any."""
        dice, usual = self._dice, types[0]
        stored, zero = np.iinfo(usual.dtype), tensors.zero_point(dice, usual.code)
        half, scale = 2 ** (stored.bits - 1), usual.scale * 16
        middle = stored.min + half
        for _ in range(3):
            probe = replace(usual, scale=float(np.float32(scale)), zero_point=middle)
            try:
                steps = self._compute([probe, *types[1:]])[0].astype(np.int64) - middle
            except Error:
                return usual
            reach = int(np.abs(steps).max(initial=0))
            scale *= 16 if reach >= half - 1 else max(reach, 0.5) / half * 2
            if 4 <= reach < half - 1:
                break
        scale *= dice.uniform(0.3, 1.2)
        if dice.chance(0.2):
            scale = 2.0 ** round(np.log2(scale))  # so that results fall half way between steps
        # Beyond this range the fixed-point factors of Android's kernels overflow.
        least = usual.scale / 2**10
        return replace(usual, scale=float(np.float32(max(scale, least))), zero_point=zero)

    def _alone(self, types: Sequence[OperandType]) -> ModelSpec:
        spec = ModelSpec(android_rules=self._goal.bounds.is_nnapi)
        reads = tuple(spec.add_operand(each.type) for each in self._inputs)
        writes = tuple(map(spec.add_operand, types))
        spec.operations.append(Operation(type(self._op), reads, writes))
        return spec

    def _compute(self, types: Sequence[OperandType]) -> list[Array]:
        spec = self._alone(types)
        return compute(spec, spec.operations[0], [each.array for each in self._inputs])
