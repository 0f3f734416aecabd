import mmap

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.limits import MAX_NESTING
from tests.abi.client import (
    BOOL8,
    F32,
    I32,
    INT,
    Q8,
    Builder,
    add_model,
    counting_model,
    describe_add,
    ffi,
    floats,
)

PER_CHANNEL = OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL


def scales(c, axis, values):
    array = c.keep(ffi.new("float[]", values)) if values else ffi.NULL
    return ffi.new("ANeuralNetworksSymmPerChannelQuantParams *", (axis, len(values), array))


@pytest.mark.parametrize("state", ["already finished", "invalid"])
def test_nothing_changes_a_model_after_finish(c, refused, builder, state):
    model = add_model(c)
    if state == "invalid":
        with refused("BAD_DATA", "no operation"):
            c.Model_finish(model := builder.model)
    # Each call has bad data too, which is looked at later.
    calls = {
        "addOperand": [c.type(-1)],
        "setOperandValue": [99, floats(1), 4],
        "setOperandValueFromMemory": [99, c.memory(floats(1))[0], 0, 4],
        "setOperandValueFromModel": [99, add_model(c)],
        "setOperandSymmPerChannelQuantParams": [99, scales(c, 0, [])],
        "setOperandExtensionData": [99, b"x", 1],
        "addOperation": [-1, 1, [99], 1, [99]],
        "addOperationEx": [1, 1, [99], 1, [99]],
        "identifyInputsAndOutputs": [1, [99], 1, [99]],
        "relaxComputationFloat32toFloat16": [True],
        "finish": [],
    }
    for name, arguments in calls.items():
        with refused("BAD_STATE", state):
            c.call(f"Model_{name}", model, *arguments)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ((-1,), "type code is -1"),
        ((16,), "type code is 16"),
        ((OperandCode.TENSOR_INT64, [1]), "type code is 20001"),
        ((INT, [1]), "scalar type INT32 was given 1 dimension"),
        ((OperandCode.MODEL, [1]), "scalar type MODEL"),
        ((F32, [0, 2**15, 2**15]), "4294967296 bytes"),
        ((F32, [1] * 33), "the rank is 33; the limit is 32"),
        ((F32, [1], 0.5), "scale 0.5; expected 0"),
        ((F32, [1], 0, 1), "zero point 1; expected 0"),
        ((PER_CHANNEL, [1], 1), "scale 1; expected 0"),
        ((Q8, [1], 0), "scale 0; expected above 0"),
        ((Q8, [1], float("nan")), "scale nan"),
        ((Q8, [1], 1, 256), "expected 0 to 255"),
        ((OperandCode.TENSOR_QUANT8_ASYMM_SIGNED, [1], 1, -129), "expected -128 to 127"),
        ((OperandCode.TENSOR_QUANT16_ASYMM, [1], 1, 65536), "expected 0 to 65535"),
        ((OperandCode.TENSOR_QUANT8_SYMM, [1], 1, 1), "zero point 1; expected 0"),
        ((OperandCode.TENSOR_QUANT16_SYMM, [1], -1), "scale -1"),
    ],
)
def test_a_bad_operand_type_is_refused(builder, refused, fields, cause):
    with refused("BAD_DATA", "operand 0", cause):
        builder.operand(*fields)


@pytest.mark.parametrize(("count", "cause"), [(0, "not NULL"), (2**32 - 1, "the limit is 32")])
def test_dimensions_must_suit_their_count(c, builder, refused, count, cause):
    described = c.type(F32, [1])
    described.dimensionCount = count
    with refused("BAD_DATA", cause):
        c.Model_addOperand(builder.model, described)


def test_refused_calls_leave_the_model_as_it_was(c, refused):
    builder = Builder(c)
    x, y = builder.operand(F32, [2]), builder.operand(F32, [2])
    with refused("BAD_DATA"):
        builder.operand(-1)
    with refused("BAD_DATA"):
        builder.operation("ADD", [x], [y])
    with refused("BAD_DATA"):
        builder.identify([x], [y, y])
    builder.operation("NEG", [x], [y])
    (result,) = c.run(builder.finish([x], [y]), [floats(1, 2)], [floats(0, 0)])
    assert result.tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("index", "length", "cause"),
    [
        (-1, 4, "no operand -1"),
        (1, 4, "no operand 1: the model has 1 operand"),
        (0, 0, "to omit it, pass NULL"),
        (0, 2**64 - 1, "the limit is 4294967295"),
    ],
)
def test_a_bad_value_is_refused(c, builder, refused, index, length, cause):
    builder.operand(F32, [1])
    with refused("BAD_DATA", cause):
        c.Model_setOperandValue(builder.model, index, floats(1), length)


@pytest.mark.parametrize(("size", "expected"), [(32, 1), (33, 2)])
def test_a_small_value_is_copied_at_once_and_a_large_one_by_finish(c, builder, size, expected):
    value = np.ones(size, np.float32)
    x, y = builder.operand(F32, [size]), builder.operand(F32, [size])
    builder.operation("MAXIMUM", [x, builder.operand(F32, [size], value=value)], [y])
    value[:] = 2
    model = builder.finish([x], [y])
    value[:] = 3
    (result,) = c.run(model, [np.zeros_like(value)], [np.zeros_like(value)])
    assert set(result) == {expected}


def test_operations_and_values_come_in_any_order_and_the_last_value_counts(c, builder):
    x, constant, between, y = (builder.operand(F32, [40]) for _ in range(4))
    builder.identify([x], [y])
    builder.operation("NEG", [between], [y])
    builder.operation("MAXIMUM", [x, constant], [between])
    ones = np.ones(40, np.float32)
    c.Model_setOperandValue(builder.model, constant, ones * 7, 160)
    c.Model_setOperandValueFromMemory(builder.model, constant, c.memory(ones * 5)[0], 0, 160)
    c.Model_relaxComputationFloat32toFloat16(builder.model, True)
    c.Model_finish(builder.model)
    assert set(c.run(builder.model, [ones], [ones.copy()])[0]) == {-5}


@pytest.mark.parametrize("offset", [4, 1])
def test_a_constant_lies_anywhere_in_a_read_only_memory(c, builder, offset):
    content = np.frombuffer(bytes(offset) + floats(5, 6).tobytes(), np.uint8)
    memory, _ = c.memory(content, mmap.PROT_READ)
    x, constant, y = (builder.operand(F32, [2]) for _ in range(3))
    c.Model_setOperandValueFromMemory(builder.model, constant, memory, offset, 8)
    c.Memory_free(memory)
    builder.operation("MAXIMUM", [x, constant], [y])
    (result,) = c.run(builder.finish([x], [y]), [floats(9, 0)], [floats(0, 0)])
    assert result.tolist() == [9, 6]


def test_a_constant_must_lie_within_a_plain_memory(c, builder, refused, adder):
    memory, _ = c.memory(floats(1, 2))
    index = builder.operand(F32, [2])
    for offset in (4, 2**32, 2**64 - 4):
        with refused("BAD_DATA", "operand 0", "the memory has 8"):
            c.Model_setOperandValueFromMemory(builder.model, index, memory, offset, 8)
    opaque = c.opaque((adder, "Input", 0))
    with refused("BAD_DATA", "made from a descriptor", "constant"):
        c.Model_setOperandValueFromMemory(builder.model, index, opaque, 0, 8)


def test_finish_refuses_constants_in_executable_memory(c, refused):
    builder = describe_add(c)
    memory, _ = c.memory(floats(0), mmap.PROT_READ | mmap.PROT_EXEC)
    c.Model_setOperandValueFromMemory(builder.model, 2, memory, 0, 4)
    with refused("BAD_DATA", "operand 2", "protection 0x5"):
        c.Model_finish(builder.model)


@pytest.mark.parametrize(
    ("code", "axis", "values", "cause"),
    [
        (F32, 0, [1, 1], "expected TENSOR_QUANT8_SYMM_PER_CHANNEL"),
        (PER_CHANNEL, 2, [1, 1], "the channel dimension is 2"),
        (PER_CHANNEL, 0, [1], "given 1 scale"),
        (PER_CHANNEL, 1, [], "given 0 scales"),
        (PER_CHANNEL, 0, [1, 0], "scale 1 is 0"),
    ],
)
def test_bad_channel_scales_are_refused(c, builder, refused, code, axis, values, cause):
    index = builder.operand(code, [2, 0])
    with refused("BAD_DATA", cause):
        c.Model_setOperandSymmPerChannelQuantParams(builder.model, index, scales(c, axis, values))


def test_channel_scales_are_used(c, builder):
    weights = builder.operand(PER_CHANNEL, [2, 1, 1, 1], value=np.array([4, 4], np.int8))
    c.Model_setOperandSymmPerChannelQuantParams(builder.model, weights, scales(c, 0, [0.5, 2]))
    image, y = builder.operand(Q8, [1, 1, 1, 1], 1), builder.operand(Q8, [1, 1, 1, 2], 1)
    bias = builder.operand(I32, [2], value=np.zeros(2, np.int32))
    builder.operation("CONV_2D", [image, weights, bias, *map(builder.integer, (2, 1, 1, 0))], [y])
    inputs = [np.array([3], np.uint8)]
    (result,) = c.run(builder.finish([image], [y]), inputs, [np.zeros(2, np.uint8)])
    assert result.tolist() == [6, 24]


@pytest.mark.parametrize(
    ("code", "inputs", "count", "cause"),
    [
        (-1, [0], 1, "code is -1"),
        (106, [0], 1, "code is 106"),
        (0x7FFF0000, [0], 1, "expected an OperationCode"),
        (OperationCode.NEG_EX, [0], 1, "expected addOperationEx"),
        (OperationCode.NEG, [0], 0, "the input count is 0"),
        (OperationCode.NEG, [0], 2**32 - 1, "the input count is 4294967295"),
        (OperationCode.NEG, [1], 1, "input 0 is operand 1; the model has 1"),
    ],
)
def test_a_bad_operation_is_refused(c, builder, refused, code, inputs, count, cause):
    builder.operand(F32, [1])
    with refused("BAD_DATA", cause):
        c.Model_addOperation(builder.model, code, count, inputs, 1, [0])


def test_nnfw_operations_have_their_own_function(c, builder, refused):
    a, b, y = (builder.operand(F32, [2]) for _ in range(3))
    constant = builder.operand(F32, [2], value=floats(1, 2))
    builder.identify([a, b], [y])
    code = OperationCode.SQUARED_DIFFERENCE_EX
    with refused("BAD_DATA", "expected an OperationCodeEx"):
        c.Model_addOperationEx(builder.model, OperationCode.MAXIMUM, 2, [a, b], 1, [y])
    c.Model_addOperationEx(builder.model, code, 2, [a, b], 1, [y])
    for taken in (a, y, constant):
        with refused("BAD_DATA", f"writes operand {taken}"):
            c.Model_addOperationEx(builder.model, code, 2, [a, b], 1, [taken])
    c.Model_finish(builder.model)
    assert c.run(builder.model, [floats(1, 5), floats(3, 2)], [floats(0, 0)])[0].tolist() == [4, 9]


def test_inputs_and_outputs_are_named_once(c, refused):
    builder = describe_add(c)
    with refused("BAD_DATA", "named by an earlier call"):
        builder.identify([0, 1], [3])
    with refused("BAD_DATA", "the input count is 0"):
        c.Model_identifyInputsAndOutputs(builder.model, 0, [0], 1, [3])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ((OperandCode.MODEL,), "refers to none"),
        ((PER_CHANNEL, [1]), "has no scales"),
        ((I32, [1], -1), "a scale of 0 or more"),
        ((I32, [1], 0, 1), "zero point 0"),
    ],
)
def test_finish_checks_even_an_unused_operand(c, refused, fields, cause):
    builder = describe_add(c)
    c.Model_setOperandValue(builder.model, builder.operand(*fields), None, 0)
    with refused("BAD_DATA", "operand 4", cause):
        c.Model_finish(builder.model)


def test_finish_allows_what_is_merely_unused(c):
    builder = describe_add(c)
    builder.operand(OperandCode.OEM_SCALAR, (), 3.0, -7, value=np.zeros(200, np.uint8))
    c.Model_setOperandValue(builder.model, builder.operand(F32, [0]), None, 0)
    builder.operation("NEG", [3], [builder.operand(F32)])
    c.Model_finish(builder.model)
    assert c.run(builder.model, [floats(1, 2)] * 2, [floats(0, 0)])[0].tolist() == [2, 4]


def test_only_a_finished_model_is_referred_to_and_only_by_a_model_operand(c, refused):
    builder = describe_add(c)
    with refused("BAD_STATE", "not finished"):
        c.Model_setOperandValueFromModel(builder.model, 99, builder.model)
    c.Model_setOperandValueFromModel(builder.model, builder.operand(F32), add_model(c))
    with refused("BAD_DATA", "operand 4", "expected the type MODEL"):
        c.Model_finish(builder.model)


def test_referenced_models_may_be_freed_first(c):
    model = counting_model(c, step=2)
    for handle in set(c.handles) - {model}:
        c.Model_free(handle)
    assert c.run(model, [floats(0), floats(5)], [floats(0)])[0].tolist() == [6]


def test_models_nest_up_to_the_limit(c, refused):
    model = add_model(c)
    for _ in range(MAX_NESTING):
        outer = Builder(c)
        a, b, y = (outer.operand(F32, [2]) for _ in range(3))
        flag, branch = outer.operand(BOOL8, [1], value=np.array([True])), outer.reference(model)
        outer.operation("IF", [flag, branch, branch, a, b], [y])
        model = outer.finish([a, b], [y])
    assert c.run(model, [floats(1, 2)] * 2, [floats(0, 0)])[0].tolist() == [2, 4]
    with refused("BAD_DATA", f"more than {MAX_NESTING} deep"):
        Builder(c).reference(model)


@pytest.mark.parametrize("limit", ["MAX_OPERANDS", "MAX_OPERATIONS"])
def test_the_size_of_a_model_is_limited(c, refused, monkeypatch, limit):
    builder = describe_add(c)
    monkeypatch.setattr(f"nnapi_py.runtime.model.{limit}", 4 if limit == "MAX_OPERANDS" else 1)
    with refused("BAD_DATA", "which is the limit"):
        builder.operation("NEG", [3], [builder.operand(F32)])


def test_a_lower_feature_level_refuses_what_came_later(c, refused, monkeypatch):
    monkeypatch.setenv("NNAPI_FEATURE_LEVEL", "2")
    builder = describe_add(c)
    with refused("BAD_DATA", "TENSOR_FLOAT16", "level 3 (Android 10)", "NNAPI_FEATURE_LEVEL is 2"):
        builder.operand(OperandCode.TENSOR_FLOAT16)
    y = builder.operand(F32)
    with refused("BAD_DATA", "HARD_SWISH", "level 4 (Android 11)"):
        builder.operation("HARD_SWISH", [3], [y])
    builder.operation("SUB", [0, 1, 2], [y])
    c.Model_finish(builder.model)


def test_a_bad_setting_is_named(c, refused, monkeypatch):
    monkeypatch.setenv("NNAPI_THREADS", "many")
    with refused("BAD_DATA", "NNAPI_THREADS", "many"):
        c.Model_create()
