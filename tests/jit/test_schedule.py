"""Fusion, tiling and the sharing of weights, as the schedule's listing shows them."""

import re
from dataclasses import replace

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.compiler.program import Program
from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.codegen.target import TARGETS
from nnapi_py.devices.jit.emitters.kernel import KernelSpec
from nnapi_py.devices.jit.loader.cpu import host_targets
from nnapi_py.devices.jit.loader.program import NativeProgram
from nnapi_py.devices.jit.pipeline import schedule_graph
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from tests.jit import cases
from tests.jit.support import build, listing, on_jit

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def steps(text):
    return re.findall(r"operations \[(.*)\]", text)


def kernels(text):
    return re.findall(r"kernel\d+ = (\w+)", text)


def test_a_residual_and_an_activation_are_a_convolutions_epilogue():
    def block(m, x):
        return m.hard_swish(m.add(m.conv_2d(x, floats(16, 1, 1, 16)), x))

    text = listing(build(block, floats(1, 12, 12, 16)))
    assert (steps(text), kernels(text)) == (["0, 1, 2"], ["gemm"])
    assert re.findall(r"= (accumulator|add|hard_swish)", text) == [
        "accumulator",
        "add",
        "hard_swish",
    ]


def test_the_tile_fills_the_registers():
    text = listing(build(lambda m, x: m.fully_connected(x, floats(96, 64)), floats(120, 64)))
    pixels, channels = map(int, re.search(r"pixels=(\d+), channels=(\d+)", text).groups())
    assert pixels * channels == 12 * 8


def test_layer_normalisation_is_one_kernel():
    case = cases.make(cases.layer_normalization, 0)
    assert kernels(listing(case.model)) == ["loops"]


def test_an_inverted_residual_block_never_stores_its_expansion():
    def block(m, x):
        expanded = m.conv_2d(x, floats(96, 1, 1, 16), activation="relu6")
        spatial = m.depthwise_conv_2d(expanded, floats(1, 3, 3, 96), padding="same")
        return m.conv_2d(spatial, floats(16, 1, 1, 96))

    text = listing(build(block, floats(1, 112, 112, 16)))
    assert steps(text) == ["0, 1, 2"]
    assert int(text.split()[2]) < 112 * 112 * 96 * 4 / 10


def attention(m, queries, keys, values):
    """With two queries for each key, as a converter spells that."""

    def heads(x):
        length = x.shape[1]
        shared = m.broadcast_to(m.reshape(x, [1, length, 2, 1, 32]), [1, length, 2, 2, 32])
        return m.transpose(m.reshape(shared, [1, length, 4, 32]), [0, 2, 1, 3])

    scores = m.batch_matmul(queries, m.mul(m.transpose(heads(keys), [0, 1, 3, 2]), 0.25))
    return m.batch_matmul(m.softmax(scores), heads(values))


@pytest.mark.parametrize("rows", [1, 24, 1024])
def test_attention_keeps_neither_scores_nor_copies_of_the_keys(rows):
    queries, keys, values = floats(1, 4, rows, 32), floats(1, 1024, 2, 32), floats(1, 1024, 2, 32)
    k, v = (np.float64(x[0]).repeat(2, 1).swapaxes(0, 1) for x in (keys, values))
    shares = np.exp(queries @ k.mT / 4)
    expected = shares / shares.sum(-1, keepdims=True) @ v
    np.testing.assert_allclose(on_jit(attention, queries, keys, values), expected, atol=1e-5)
    arena = int(listing(build(attention, queries, keys, values)).split()[2])
    # With many rows, the keys and the values are packed into panels.
    assert arena < (keys.nbytes / 4 if rows == 1 else 8 * keys.nbytes)


@pytest.mark.parametrize("seed", [1, 2, 4, 7, 8])
def test_with_no_room_for_spectra_a_filter_is_transformed_at_the_run(monkeypatch, seed):
    monkeypatch.setattr(ScheduleBuilder, "spend", lambda *_, **__: False)
    case, target = cases.make(cases.winograd, seed), host_targets()[-1]
    assert "winograd_filter" in kernels(listing(case.model))
    expected = case.model.compile("nnapi-reference").run(*case.arrays)
    np.testing.assert_equal(case.model.compile(JitDevice(target), 2).run(*case.arrays), expected)


def test_plans_for_other_shapes_share_the_packed_weights(monkeypatch):
    constants, initialize = [], NativeProgram.__init__

    def noting(program, schedule, objects):
        initialize(program, schedule, objects)
        constants.extend(schedule.memory.constants)

    monkeypatch.setattr(NativeProgram, "__init__", noting)
    model, matrix = nn.Model(), np.ones((2048, 2048), np.float32)
    model.output(model.fully_connected(model.input([None, 2048]), matrix))
    run = model.compile("nnapi-jit").run
    assert [run(np.ones((rows, 2048), np.float32))[0].min() for rows in (1, 7, 90)] == [2048] * 3
    assert 1 <= sum(buffer.memory.nbytes for buffer in set(constants)) / matrix.nbytes < 1.1


def test_a_description_shows_all_that_a_kernels_code_depends_on(monkeypatch):
    """The cache relies on this."""
    made, initialize = [], KernelSpec.__init__

    def noting(kernel, emit, **arguments):
        initialize(kernel, emit, **arguments)
        made.append(kernel)

    monkeypatch.setattr(KernelSpec, "__init__", noting)
    for family in cases.FAMILIES:
        for seed in range(3):
            spec = cases.make(family, seed).model._finished()
            graph = Program(spec, [JitDevice()], Settings()).lower().graph
            # The same model with other numbers.
            for _ in range(2):
                schedule_graph(graph, TARGETS[0], 2, "first-fit")
                for value in graph.values():
                    if value.data is not None:
                        value.data = RNG.permutation(value.data.ravel()).reshape(value.data.shape)
                    if value.type.is_quantized and not value.type.channels:
                        zero_point = value.type.zero_point ^ 1
                        value.type = replace(value.type, zero_point=zero_point)
    sources = {}
    for kernel in made:
        source = kernel.emit(TARGETS[0])
        assert sources.setdefault(kernel.description, source) == source
    assert len(sources) < len(made) * 0.7


def test_a_dump_has_the_schedule_the_ir_and_the_assembly(tmp_path):
    model = build(lambda m, x: m.mul(x, x), floats(64))
    model.compile("nnapi-jit", settings=nn.Settings(dump_graph=tmp_path))
    schedule, ir, assembly = (
        next(tmp_path.glob(f"jit*.{x}")).read_text() for x in ("txt", "ll", "s")
    )
    assert "= multiply" in schedule
    assert "fmul" in ir
    assert "kernel0:" in assembly


def test_a_deep_expression_within_a_reduction():
    def chain(m, x):
        total = x
        for step in range(23):
            total = m.add(total, x, quantization=(1.1 + step, 3))
        return m.reduce_max(total, [1], keep_dims=True)

    x = RNG.integers(0, 256, (3, 40), np.uint8)
    model = build(chain, x, scale=1)
    assert len(steps(listing(model))) == 1
    np.testing.assert_equal(
        *(model.compile(f"nnapi-{name}").run(x) for name in ("jit", "reference"))
    )


def test_a_chain_does_not_pass_through_a_reshape_that_changes_the_zero_point():
    x = RNG.integers(0, 256, (1, 4, 4, 8), np.uint8)
    model = build(
        lambda m, x: m.max_pool_2d(m.reshape(m.max_pool_2d(x, 1), x.shape), 1), x, scale=1
    )
    spec = model._finished()
    for operation in spec.operations[1:]:
        operand = spec.operands[operation.outputs[0]]
        operand.type = replace(operand.type, zero_point=100)
    np.testing.assert_array_equal(Program(spec, [JitDevice()], Settings()).plan.run([x])[0], x)


def test_bytes_between_convolutions_are_stored_as_their_reader_wants_them():
    def two_layers(m, x):
        for _ in range(2):
            weights = m.constant(np.ones((16, 1, 1, 16)), "int8", scale=0.5)
            x = m.conv_2d(x, weights, quantization=(1.0, 3))
        return x

    text = listing(build(two_layers, np.zeros((1, 8, 8, 16), np.int8), scale=1.0))
    assert kernels(text).count("rows") == 1  # only the model's input is widened
    assert re.search(r"store %\d+, i16\[1, 8, 8, 16\]", text)
