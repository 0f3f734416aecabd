"""Loading, compiling and running, as a Python program does."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode

A = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def model():
    model = nn.Model()
    a, b = model.input([2, 3], name="a"), model.input([3], name="serving_default:0")
    model.output(model.sub(a, b), name="difference")
    return model


@pytest.fixture
def accumulator():
    """Adds its input to a hidden state, as a loaded recurrent model does."""
    model = nn.Model()
    x, state = model.input([1]), model.input([1])
    for _ in range(2):
        model.output(model.add(x, state))
    model._spec.state_count = 1
    return model.compile()


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "a",
    [A, A.tolist(), np.asfortranarray(A), A.repeat(2, 1)[:, ::2], A.astype(">f4"), unaligned(A)],
)
def test_any_form_of_an_array_gives_the_same(model, a):
    np.testing.assert_array_equal(model.compile().run(a, (1, 1, 1))[0], A - 1)


def test_inputs_go_by_position_or_by_name(model):
    compiled, b = model.compile(), {"serving_default:0": A[1]}
    for (output,) in compiled.run(A, **b), compiled.run(**b, a=A):
        np.testing.assert_array_equal(output, A - A[1])


def test_each_run_gives_new_arrays(model):
    compiled = model.compile()
    (first,) = compiled.run(A, A[0])
    compiled.run(A, A[1])
    np.testing.assert_array_equal(first, A - A[0])


def test_an_input_or_a_constant_as_an_output_is_a_copy():
    model = nn.Model()
    model.output(model.input([2, 3]))
    model.output(model.constant([1.0]))
    compiled = model.compile()
    for output in compiled.run(A):
        output[...] = 7
    assert [output.sum() for output in compiled.run(A)] == [15, 1]


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ([A.T, A[0]], {}, r"input 0 \('a'\): expected float32\[2, 3\], given float32\[3, 2\]"),
        ([A, np.ones(3)], {}, r"input 1 .*: expected float32\[3\], given float64\[3\]"),
        ([A, [1e99, 0, 0]], {}, "cannot hold the given 1e.99"),
        ([A, "abc"], {}, "expected numbers, given str"),
        ([A, None], {}, "expected numbers, given NoneType"),
        ([A], {}, "input 1 .* is missing; expected 2 inputs, given 1"),
        ([A, A, A], {}, "expected 2 inputs, given 3"),
        ([A], {"a": A}, "is given twice"),
        ([A], {"b": A}, "no inputs are named 'b'; expected 'a' or 'serving_default:0'"),
    ],
)
def test_wrong_inputs_are_answered_with_the_expected_and_the_given(model, inputs, named, message):
    with pytest.raises(nn.Error, match=message) as caught:
        model.compile().run(*inputs, **named)
    assert caught.value.code == ResultCode.BAD_DATA


@pytest.mark.parametrize(
    ("call", "message", "code"),
    [
        (lambda m: m.compile("tpu"), "no device is named 'tpu'.*nnapi-reference", "BAD_DATA"),
        (lambda m: m.compile(threads=0), "expected a whole number from 1", "BAD_DATA"),
        (lambda m: m.compile(settings={}), "expected Settings", "BAD_DATA"),
        (lambda m: nn.Model().compile(), "no output", "BAD_STATE"),
        (lambda m: pickle.dumps(m.compile()), "pickle the Model", "BAD_STATE"),
        (lambda m: nn.load("absent.tflite"), "absent.tflite: No such file", "BAD_DATA"),
        (lambda m: nn.load(b"TFL3"), "expected a path, given bytes", "BAD_DATA"),
        (lambda m: m.save("absent/folder/\0"), "null", "BAD_DATA"),
    ],
)
def test_every_failure_is_an_error_with_a_code(model, call, message, code):
    with pytest.raises(nn.Error, match=message) as caught:
        call(model)
    assert pickle.loads(pickle.dumps(caught.value)).code.name == code


def test_a_failed_run_leaves_the_model_usable():
    model = nn.Model()
    model.output(model.gather(A, model.input([1], "int32")))
    compiled = model.compile()
    with pytest.raises(nn.Error, match="GATHER") as caught:
        compiled.run([5])
    assert caught.value.code == ResultCode.OP_FAILED
    assert compiled.run([1])[0].tolist() == [[3, 4, 5]]


def test_state_is_hidden_and_lasts_until_a_reset(accumulator):
    assert (len(accumulator.inputs), len(accumulator.outputs)) == (1, 1)
    assert [accumulator.run([2])[0].item() for _ in range(3)] == [2, 4, 6]
    accumulator.reset()
    assert accumulator.run([5])[0].item() == 5


def test_threads_take_turns_at_state(accumulator):
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda _: accumulator.run([1])[0].item(), range(400))
    assert sorted(totals) == list(range(1, 401))


def test_threads_share_a_compiled_model():
    model = nn.Model()
    x = model.input([None, 64])
    model.output(model.add(model.fully_connected(model.relu(x), np.eye(64)), x))
    compiled = model.compile()

    def is_right(number):
        x = np.full((1 + number % 3, 64), number, np.float32)
        return np.array_equal(compiled.run(x)[0], 2 * x)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(400)))


def test_a_model_survives_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = nn.load(str(tmp_path / "model"))
    for copy in loaded, pickle.loads(pickle.dumps(loaded)), pickle.loads(pickle.dumps(model)):
        assert repr(copy) == repr(model)
        copy.output(copy.neg(copy.outputs[0]))
        np.testing.assert_array_equal(copy.compile().run(A, A[0]), [A - A[0], A[0] - A])


def test_reprs_show_the_interface():
    model = nn.Model()
    x = model.input([None, 2], "uint8", scale=0.5, zero_point=3, name="a\nb")
    model.output(model.dequantize(x))
    described = r"'a\nb' uint8[?, 2] (scale 0.5, zero point 3)"
    assert repr(x) == f"<Tensor {described}>"
    assert repr(model) == f"<Model ({described}) -> (float32[?, 2]), 1 operation>"
    assert repr(model.compile()) == f"<CompiledModel ({described}) -> (float32[?, 2])>"
    assert model.compile().inputs == model.inputs == [x]


def test_a_listed_device_can_be_pinned(model):
    devices = {device.name: device for device in nn.devices()}
    assert {"nnapi-jit", "nnapi-reference"} <= set(devices)
    assert model.compile(devices["nnapi-reference"]).run(A, A[0])[0].sum() == 9


def test_importing_is_lazy_and_every_public_name_exists():
    script = (
        "import sys, nnapi_py as nn; assert 'numpy' not in sys.modules;"
        "from nnapi_py import *; assert len(devices()) >= 2; assert not hasattr(nn, 'lode')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_loading_and_compiling_import_nothing_that_a_first_result_does_not_need(tmp_path):
    model = nn.Model()
    model.output(model.neg(model.input([2])))
    model.save(tmp_path / "model.tflite")
    unneeded = {"PIL", "click", "flatbuffers", "importlib.metadata", "llvmlite", "rich", "zipfile"}
    unneeded |= {"nnapi_py.api.building.calls", "nnapi_py.compiler.heft", "nnapi_py.testing"}
    script = (
        "import sys, nnapi_py as nn; nn.load(sys.argv[1]).compile().run([1, 2]);"
        f"assert not (found := {unneeded} & sys.modules.keys()), found"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.tflite"], check=True)
