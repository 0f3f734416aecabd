"""Turns the call of a method into one operation of the model."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from nnapi_py.api.arrays import numbers
from nnapi_py.api.building.arguments import arrange
from nnapi_py.api.building.base import NARROWED, Builder
from nnapi_py.api.building.declarations import code_of
from nnapi_py.api.building.parameters import make_op
from nnapi_py.api.building.results import result_shapes, result_slots, result_type
from nnapi_py.api.tensor import Tensor
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.types import ELEMENTS, OperandType
from nnapi_py.declare.parameters import encode
from nnapi_py.declare.resolution import fit
from nnapi_py.declare.slots import B, Slot, Typing
from nnapi_py.ops import BY_NAME, Op
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.convolution import DepthwiseConv2D

_Method = TypeVar("_Method", bound=Callable[..., object])


def operation(method: _Method) -> _Method:
    """Make a method add the operation that has its name. Its signature is all that it needs.

    Arguments named as the operation's fields are its parameters. `dtype`, `quantization` and
    `final_states` describe the results. The others are its tensors, in order.
    """
    kind = BY_NAME[method.__name__.upper()]
    signature = inspect.signature(method)

    @wraps(method)
    def add(builder: Builder, /, *positional: Any, **named: Any) -> object:
        with builder._step(method.__name__):
            bound = signature.bind(builder, *positional, **named)
            bound.apply_defaults()
            del bound.arguments["self"]
            return _add(builder, kind, bound.arguments)

    return cast("_Method", add)


def _add(builder: Builder, kind: type[Op], arguments: dict[str, Any]) -> Tensor | list[Tensor]:
    fields = [field.name for field in dataclasses.fields(cast("Any", kind))]
    parameters = {field: arguments.pop(field) for field in fields if field in arguments}
    op = make_op(kind, parameters)
    computed = {
        field.replace("_", " "): builder._index(value)
        for field, value in parameters.items()
        if isinstance(value, Tensor)
    }
    quantization = arguments.pop("quantization", "same")
    final_states = arguments.pop("final_states", False)
    chosen = [OperandType(code_of(arguments.pop("dtype")))] if "dtype" in arguments else None

    given = arrange(kind, arguments)
    _, declared, typing = encode(op, [_own_type(value) for _, value in given], chosen)
    tensors = _tensors(builder, op, given, typing)
    types = [tensor._type if tensor else None for tensor in tensors]
    inputs = [(slot, operand) for (slot, _), operand in zip(given, types, strict=True)]

    shapes = iter([] if computed else result_shapes(op, types))
    results = []
    for position, slot in enumerate(result_slots(op, declared, final_states=final_states)):
        code = chosen[0].code if chosen else _code(typing, slot)
        shapeless = result_type(op, slot.role, code, inputs, quantization)
        results.append(builder._tensor(fit(position, shapeless, next(shapes, None))))
    indexes = [builder._index(tensor) if tensor else None for tensor in tensors]
    builder._spec.add(op, indexes, [result._index for result in results], computed)
    return results[0] if kind.has_one_output else results


def _code(typing: Typing, slot: Slot) -> OperandCode:
    return cast("OperandCode", typing.code(slot))


def _own_type(value: object) -> OperandType | None:
    """The type of a tensor or of an array. Lists and numpy's default dtypes adapt instead."""
    if isinstance(value, Tensor):
        return value._type
    if isinstance(value, np.ndarray) and value.dtype.name not in NARROWED:
        return OperandType(code_of(value.dtype), value.shape)
    return None


def _tensors(
    builder: Builder, op: Op, given: Sequence[tuple[Slot, object]], typing: Typing
) -> list[Tensor | None]:
    """The tensor for each slot, with a constant made of each array, list and number."""
    has_rank = any(isinstance(value, Tensor) and value.shape for _, value in given)
    tensors: list[Any] = []

    def constant(slot: Slot, value: object) -> Tensor:
        element, scale = ELEMENTS[_code(typing, slot)], None
        dtype = None if _own_type(value) else element.dtype
        if (slot.role, slot.type) == ("bias", B):
            x, weights = tensors
            scale = x.scale * weights.scale or None
            if value is None and weights.shape:
                value = np.zeros(weights.shape[-1 if isinstance(op, DepthwiseConv2D) else 0])
        if value is None:
            raise BadDataError("it is required")
        if element.is_quantized:
            raise BadDataError("it is quantised; expected a Tensor, from constant(..., scale=...)")
        if has_rank and isinstance(op, Elementwise):
            value = np.atleast_1d(numbers(value))  # the C API has no constant of rank 0
        return builder._constant(value, dtype, scale)

    for slot, value in given:
        is_ready = isinstance(value, Tensor) or (value is None and slot.optional)
        try:
            tensors.append(value if is_ready else constant(slot, value))
        except Error as error:
            raise error.within(slot.role) from None
    return tensors
