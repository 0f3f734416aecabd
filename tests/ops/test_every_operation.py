"""What must hold for each operation, so that a new one is tested as soon as it is declared."""

import dataclasses
import itertools
from enum import EnumType

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.levels import BEYOND_NNAPI, RELEASES
from nnapi_py.core.types import ELEMENTS, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.parameters import Literal, decode, encode
from nnapi_py.kernels import has_kernel
from nnapi_py.ops import BY_CODE, BY_NAME
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.ops.custom import OemOperation

KINDS = [kind for kind in BY_NAME.values() if kind.__module__.startswith("nnapi_py.ops.")]
every_operation = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


def operand(slot, typing):
    code = typing.code(slot)
    code = OperandCode.TENSOR_FLOAT32 if code is None else code
    return OperandType(code, None if ELEMENTS[code].is_tensor else ())


def operand_lists(kind):
    for form, typing in itertools.product(kind.forms, kind.types):
        sides = form.inputs, form.outputs
        yield form, *([operand(slot, typing) for slot in slots] for slots in sides)


def sample(slot, type, position):
    """A value for a parameter. It depends on the position, so that a mix-up shows."""
    if (parameter := slot.parameter) is None:
        return None
    if parameter.only is not None:
        return np.array(parameter.only, type.dtype)
    if isinstance(parameter.parse, EnumType):
        return np.array(max(parameter.parse), type.dtype)
    for shape in [(2,), (2, 2), (1,)] if type.is_tensor else [()]:
        value = np.full(shape, position + 1, type.dtype)
        try:
            parameter.parse(value.tolist())
        except (ValueError, TypeError):
            continue
        return value
    pytest.fail(f"no sample suits the {slot.role}")


def test_every_code_has_its_operation():
    assert {code: BY_CODE[code].name for code in OperationCode} == {
        code: code.name for code in OperationCode
    }


@every_operation
def test_it_has_a_description_shapes_and_a_kernel(kind):
    assert not kind.__doc__.startswith(kind.__name__ + "("), "the docstring is missing"
    assert kind.level in (*RELEASES, BEYOND_NNAPI)
    if not issubclass(kind, ControlFlow | OemOperation):
        assert callable(kind.infer)
        assert has_kernel(kind)


@every_operation
def test_its_parameters_are_its_fields(kind):
    said = {slot.parameter.field for form in kind.forms for slot in form.inputs if slot.parameter}
    fields = dataclasses.fields(kind)
    assert said <= {field.name for field in fields}
    assert said >= {field.name for field in fields if field.default is dataclasses.MISSING}


@every_operation
def test_encoding_undoes_decoding(kind):
    for form, inputs, outputs in operand_lists(kind):
        slots = signature.match(kind, inputs, outputs).inputs
        op = decode(kind, slots, list(map(sample, slots, inputs, itertools.count())))
        tensors = [given for slot, given in zip(slots, inputs, strict=True) if not slot.parameter]

        encoded = encode(op, tensors, outputs).inputs
        types = [item.type if isinstance(item, Literal) else tensors[item] for item in encoded]
        values = [item.value if isinstance(item, Literal) else None for item in encoded]
        assert decode(kind, signature.match(kind, types, outputs).inputs, values) == op, form
        assert [item for item in encoded if isinstance(item, int)] == list(range(len(tensors)))


@every_operation
def test_an_operand_of_the_wrong_type_is_named(kind):
    form, inputs, outputs = next(operand_lists(kind))
    stranger = OperandType(OperandCode.OEM_SCALAR)
    for position, slot in enumerate(form.inputs):
        if kind.types[0].code(slot) is not None:
            wrong = [*inputs[:position], stranger, *inputs[position + 1 :]]
            with pytest.raises(BadDataError, match=rf"input {position} \(.+\) is OEM_SCALAR; expe"):
                signature.match(kind, wrong, outputs)


@every_operation
def test_missing_operands_are_counted(kind):
    _, inputs, outputs = next(operand_lists(kind))
    with pytest.raises(BadDataError, match="the input count is 0; expected"):
        signature.match(kind, [], outputs)
    with pytest.raises(BadDataError, match="the output count is 0; expected"):
        signature.match(kind, inputs, [])


@every_operation
def test_a_parameter_that_is_required_cannot_be_omitted(kind):
    form, inputs, _ = next(operand_lists(kind))
    values = list(map(sample, form.inputs, inputs, itertools.count()))
    for position, slot in enumerate(form.inputs):
        if slot.parameter and not slot.optional:
            with pytest.raises(OpFailedError, match=rf"input {position} \({slot.role}\) is omit"):
                decode(kind, form.inputs, [*values[:position], None, *values[position + 1 :]])
