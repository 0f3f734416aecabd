"""Turns the call of a method of `nn.Model` into one operation of the model."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from nnapi_py.api.arrays import numbers
from nnapi_py.api.building.arguments import arrange
from nnapi_py.api.building.base import NARROWED, ModelBase, make_constant
from nnapi_py.api.building.operand_types import code_of, declare
from nnapi_py.api.building.parameters import make_op
from nnapi_py.api.building.signatures import method_docstring, method_signature
from nnapi_py.api.tensor import Tensor
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.types import ELEMENTS, OperandType
from nnapi_py.declare.dtypes import Typing
from nnapi_py.declare.op import Method
from nnapi_py.declare.parameters import encode
from nnapi_py.declare.resolution import output_types
from nnapi_py.declare.slots import B, Slot
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Elementwise


def make_method(kind: type[Op], description: Method) -> Callable[..., object]:
    """Return the method that appends this operation."""
    name, signature = kind.name.lower(), method_signature(kind, description)

    def method(model: ModelBase, /, *positional: Any, **named: Any) -> object:
        with model._errors(name):
            bound = signature.bind(model, *positional, **named)
            bound.apply_defaults()
            del bound.arguments["self"]
            results = _append(model, kind, bound.arguments)
            return results[0] if kind.has_one_output else results

    method.__name__, method.__qualname__ = name, f"Model.{name}"
    method.__doc__ = method_docstring(kind)
    cast("Any", method).__signature__ = signature
    return method


def _append(model: ModelBase, kind: type[Op], arguments: dict[str, Any]) -> list[Tensor]:
    fields = [field.name for field in dataclasses.fields(cast("Any", kind))]
    parameters = {name: arguments.pop(name) for name in fields if name in arguments}
    op = make_op(kind, parameters)
    computed = {name: model._operand(x) for name, x in parameters.items() if isinstance(x, Tensor)}
    quantization = arguments.pop("quantization", "same")
    final_states = arguments.pop("final_states", False)
    code = code_of(arguments.pop("dtype")) if "dtype" in arguments else None

    given = arrange(kind, arguments)
    chosen = None if code is None else [OperandType(code)]
    typing = encode(op, [_own_type(value) for _, value in given], chosen).typing
    inputs = _operands(model, op, given, typing)
    types = output_types(op, [x and x.type for x in inputs], code, final_states=final_states)
    outputs = [Operand(_quantized(result, quantization)) for result in types]
    model._builder.append(op, inputs, outputs, computed)
    return list(map(model._tensor, outputs))


def _quantized(result: OperandType, quantization: object) -> OperandType:
    """Return the result's type with the quantisation that the caller asks for."""
    if quantization is None and result.is_quantized:
        expected = "expected quantization=(scale, zero_point)"
        raise BadDataError(f"the result is {result.dtype}; {expected}")
    if quantization in (None, "same"):
        return result
    if not (isinstance(quantization, tuple | list) and len(quantization) == 2):
        raise BadDataError(f"quantization: expected (scale, zero_point), given {quantization!r}")
    return declare(result.code, None, *quantization)


def _own_type(value: object) -> OperandType | None:
    """Return the type of a tensor or an array. Lists and numpy's default dtypes have none."""
    if isinstance(value, Tensor):
        return value._type
    if isinstance(value, np.ndarray) and value.dtype.name not in NARROWED:
        return OperandType(code_of(value.dtype), value.shape)
    return None


def _operands(
    model: ModelBase, op: Op, given: Sequence[tuple[Slot, object]], typing: Typing
) -> list[Operand | None]:
    """Return the operand for each slot, with a constant made of each array, list and number."""
    has_rank = any(isinstance(value, Tensor) and value.shape for _, value in given)
    operands: list[Any] = []

    def operand(slot: Slot, value: object) -> Operand | None:
        if isinstance(value, Tensor):
            return model._operand(value)
        if value is None and slot.optional:
            return None
        element, scale = ELEMENTS[cast("OperandCode", typing.code(slot))], None
        dtype = None if _own_type(value) else element.dtype
        if (slot.role, slot.type) == ("bias", B):
            x, weights = (each.type for each in operands)
            scale = x.scale * weights.scale or None
            if value is None and weights.shape:
                value = np.zeros(weights.shape[op.output_channel_axis])
        if value is None:
            raise BadDataError("it is required")
        if element.is_quantized:
            raise BadDataError("it is quantised; expected a Tensor, from constant(..., scale=...)")
        if has_rank and isinstance(op, Elementwise):
            value = np.atleast_1d(numbers(value))  # the C API has no constant of rank 0
        return make_constant(value, dtype, scale)

    for slot, value in given:
        try:
            operands.append(operand(slot, value))
        except Error as error:
            raise error.within(slot.role) from None
    return operands
