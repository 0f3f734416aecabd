"""The loader's operators, also with types and ranks that NNAPI lacks."""

import numpy as np
import pytest

from nnapi_py.devices.jit import JitDevice
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load
from tests.formats.operator_cases import CASES, HYBRID_CASES, op
from tests.formats.rare_operator_cases import RARE_CASES, integers
from tests.formats.test_operators import assert_same, first_operator
from tests.graphs import REFERENCE, compiled, run


@pytest.mark.parametrize("case", [*CASES, *HYBRID_CASES, *RARE_CASES], ids=first_operator)
def test_an_operator_agrees_with_the_reference(tmp_path, case):
    spec = load(tmp_path, flatbuffer(*case))._finished()
    arrays = [*case[0].arrays, *spec.initial_state()]
    # With the devices named, a failure of the JIT is not covered up by falling back.
    assert_same(run(compiled(spec, JitDevice(), REFERENCE), *arrays), run(compiled(spec), *arrays))


def assert_same_on_the_jit_alone(folder, graph):
    spec = load(folder, flatbuffer(graph))._finished()
    got, expected = (run(compiled(spec, *jit), *graph.arrays) for jit in ([JitDevice()], []))
    assert_same(got, expected, has_scales=False)


@pytest.mark.parametrize(
    ("source", "wanted"),
    [("int8", "int32"), ("int32", "int8"), ("int8", "uint8"), ("uint16", "int64")],
)
def test_a_bitcast_between_views_and_joins(tmp_path, source, wanted):
    block = integers(4, 9, 2, dtype=source)
    mixed = op("BITWISE_XOR", block, integers(2, dtype=source), out=source)
    turned = op("TRANSPOSE", *mixed.outputs, const([2, 1, 0]), out=source)
    cast = op("BITCAST", *turned.outputs, out=wanted)
    joined = op("CONCATENATION", *cast.outputs * 2, out=wanted, options="Concatenation")
    assert_same_on_the_jit_alone(tmp_path, Graph(mixed, turned, cast, joined))


@pytest.mark.parametrize("name", ["RIGHT_SHIFT", "STABLEHLO_SHIFT_LEFT"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "int64"])
def test_shifts_by_any_amount(tmp_path, name, dtype):
    amounts = given(np.arange(-3, 70).astype(dtype), dtype)
    graph = Graph(op(name, integers(73, dtype=dtype), amounts, out=dtype))
    assert_same_on_the_jit_alone(tmp_path, graph)


@pytest.mark.parametrize("width", [2, 4, 8, 64, 512])
@pytest.mark.parametrize("shape", [(1, 50), (3, 2, 100), (2, 19, 1, 600)])
def test_a_pure_tone_keeps_its_faint_bins(tmp_path, width, shape):
    tone = np.sin(np.arange(np.prod(shape)) * np.pi / 8).reshape(shape).astype(np.float32)
    spectrum = op("RFFT2D", given(tone), const([1, width]), out="complex64")
    joined = op(
        "CONCATENATION", *spectrum.outputs * 2, out="complex64", options="Concatenation", axis=-1
    )
    spec = load(tmp_path, flatbuffer(Graph(spectrum, joined)))._finished()
    expected = np.fft.rfft(tone[..., :1, :].astype(np.float64), width)
    (got,) = run(compiled(spec, JitDevice()), tone)
    np.testing.assert_allclose(got, np.concatenate([expected] * 2, -1), rtol=1e-6, atol=1e-11)
