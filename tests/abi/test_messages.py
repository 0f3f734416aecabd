"""The mistakes that people make most, each answered by one line that says what to change."""

import sys

import numpy as np
import pytest

from tests.abi.client import F32, I32, Q8, add_model, describe_add, floats
from tests.native import ROOT, run


@pytest.fixture(params=["buffer", "memory"])
def give_value(request, c):
    def give(model, index, value):
        if request.param == "buffer":
            c.Model_setOperandValue(model, index, value, value.nbytes)
        else:
            c.Model_setOperandValueFromMemory(model, index, c.memory(value)[0], 0, value.nbytes)

    return give


@pytest.mark.parametrize(
    ("dims", "cause"),
    [
        ([], "has unknown rank; for one element use [1]"),
        ([0, 1], "TENSOR_FLOAT32[?, 1] (a dimension of 0 is unknown)"),
        ([2, 3], "given 4 bytes; expected 24, the size of TENSOR_FLOAT32[2, 3]"),
    ],
)
def test_a_constant_that_does_not_suit_its_operand(builder, refused, give_value, dims, cause):
    with refused("BAD_DATA", "operand 0", cause):
        give_value(builder.model, builder.operand(F32, dims), floats(1))


def test_a_buffer_of_the_wrong_length(c, refused):
    execution = c.Execution_create(c.compile(add_model(c, [2, 3])))
    with refused("BAD_DATA", "input 1 was given 6 bytes; expected 24", "TENSOR_FLOAT32[2, 3]"):
        c.Execution_setInput(execution, 1, None, floats(0, 0), 6)


def test_a_wrong_count_type_or_rank(c, refused):
    builder = describe_add(c)
    label, integers, deep = "operation 1 (MUL)", builder.operand(I32), builder.operand(F32, [1] * 5)
    with refused("BAD_DATA", label, "the input count is 2; expected 3", "a, b, activation"):
        builder.operation("MUL", [0, 1], [3])
    with refused("BAD_DATA", label, "the output count is 2; expected 1"):
        builder.operation("MUL", [0, 1, 2], [3, 3])
    with refused("BAD_DATA", label, "input 1 (b) is TENSOR_INT32; expected TENSOR_FLOAT32"):
        builder.operation("MUL", [0, integers, 2], [3])
    with refused("BAD_DATA", label, "input 0 (a)", "[1, 1, 1, 1, 1]; expected rank 4 at most"):
        builder.operation("MUL", [deep, 1, 2], [3])


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        ([0, 0], [1], "model input 1 is operand 0, which is also model input 0"),
        ([0], [1, 0], "model output 1 is operand 0, which is also model input 0"),
        ([2], [1], "model input 0 is operand 2, which is also a constant"),
    ],
)
def test_an_operand_listed_in_two_roles(builder, refused, inputs, outputs, cause):
    builder.operand(F32), builder.operand(F32), builder.integer(0)
    with refused("BAD_DATA", cause):
        builder.identify(inputs, outputs)


@pytest.mark.parametrize(
    ("written", "cause"),
    [(0, "it is a model input"), (3, "operation 0 (ADD) writes it too"), (4, "it is a constant")],
)
def test_an_operand_with_two_sources(c, refused, written, cause):
    builder = describe_add(c)
    builder.operand(F32, [2], value=floats(1, 2))
    builder.operation("NEG", [1], [written])
    with refused("BAD_DATA", f"operation 1 (NEG) writes operand {written}", cause):
        c.Model_finish(builder.model)


def test_an_input_that_is_given_a_value_later(c, refused, give_value):
    model = describe_add(c).model
    give_value(model, 1, floats(1, 2))
    with refused("BAD_DATA", "model input 1 is operand 1, which was given a value"):
        c.Model_finish(model)


@pytest.mark.parametrize(
    ("depth", "bias_scale", "causes"),
    [(3, 0.125, ("filter", "depth", "3", "2")), (2, 0.5, ("bias", "scale", "0.5", "0.125"))],
)
def test_a_convolution_that_only_the_run_refuses(c, builder, refused, depth, bias_scale, causes):
    x, y = builder.operand(Q8, [1, 1, 1, 2], 0.5), builder.operand(Q8, [1, 1, 1, 1], 1)
    weights = builder.operand(Q8, [1, 1, 1, depth], 0.25, value=np.ones(depth, np.uint8))
    bias = builder.operand(I32, [1], bias_scale, value=np.zeros(1, np.int32))
    builder.operation("CONV_2D", [x, weights, bias, *map(builder.integer, (2, 1, 1, 0))], [y])
    compilation = c.compile(builder.finish([x], [y]))
    execution = c.execution(compilation, [np.ones(2, np.uint8)], [np.ones(1, np.uint8)])
    with refused("OP_FAILED", "operation 0 (CONV_2D)", *causes):
        c.Execution_compute(execution)


@pytest.mark.parametrize("is_read", [True, False])
def test_an_operand_that_nothing_writes(c, refused, is_read):
    builder = describe_add(c)
    orphan = builder.operand(F32, [2])
    if is_read:
        builder.operation("NEG", [orphan], [builder.operand(F32)])
    with refused("BAD_DATA", "operand 4", "nothing writes", "operation 1 (NEG)" * is_read):
        c.Model_finish(builder.model)


def test_a_cycle(c, refused):
    builder = describe_add(c)
    a, b = builder.operand(F32), builder.operand(F32)
    builder.operation("NEG", [a], [b])
    builder.operation("ABS", [b], [a])
    with refused("BAD_DATA", "cycle", "operation 1 (NEG)", "operation 2 (ABS)"):
        c.Model_finish(builder.model)


def test_an_unbound_input(c, refused, adder, total):
    execution = c.execution(adder, [floats(1, 2)], [total])
    with refused("BAD_DATA", "input 1, TENSOR_FLOAT32[2], is unbound; expected setInput"):
        c.Execution_compute(execution)


def log_of(script, **variables):
    """What a Python program logs. `c` is its client."""
    preamble = "from tests.abi.client import *; c = Client()\n"
    done = run(sys.executable, "-c", preamble + script, env=variables, cwd=ROOT)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    return done.stderr


def test_objects_that_were_never_freed_are_counted():
    script = "c.devices(); c.Model_create(); c.Model_create(); c.MemoryDesc_create()"
    expected = "nnapi-py: 3 objects never freed (model: 2, memory descriptor: 1)\n"
    assert log_of(script, NNAPI_LOG="info") == expected
    assert log_of(script + "; c.close()", NNAPI_LOG="info") == ""
    assert log_of(script) == ""


def test_a_model_in_many_partitions(tmp_path):
    script = """
b = Builder(c)
x = b.operand(F32, [2])
for name in ("ADD", "MUL", "ADD"):
    b.operation(name, [x, x, b.integer(0)], [x := b.operand(F32, [2])])
c.compile(b.finish([0], [x]))
"""
    profile = tmp_path / "adder.toml"
    profile.write_text('version = 1\n[[device]]\nname = "sim-adder"\noperations = ["ADD"]')
    log = log_of(script, NNAPI_LOG="info", NNAPI_SIMULATE=str(profile))
    assert "3 partitions" in log
    assert "operation 1 (MUL); not sim-adder, as" in log


def test_an_allocation_that_fails():
    script = """
import resource
compilation = c.compile(add_model(c, [0]))
used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
try:
    c.opaque((compilation, "Input", 0), dims=[2**29])
except Refused as refusal:
    assert refusal.code is ResultCode.OUT_OF_MEMORY
c.opaque((compilation, "Input", 0), dims=[2])
"""
    assert log_of(script).startswith(
        "nnapi-py: ANeuralNetworksMemory_createFromDesc: OUT_OF_MEMORY"
    )
