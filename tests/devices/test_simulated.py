import time
from pathlib import Path

import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.codes import DeviceTypeCode, Layout, OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.devices.registry import available_devices, find_device
from nnapi_py.devices.simulated import SimulatedDevice
from nnapi_py.ops.activation import Gelu, HardSwish, Relu, Tanh
from tests.graphs import assert_as_interpreted, compiled, convolution_chain, random_inputs, run
from tests.support import Builder, type_of

EXAMPLES = Path(__file__).parents[2] / "examples" / "simulated"
HEAD = 'version = 1\n[[device]]\nname = "x"\n'


def offered(**settings):
    return [device.name for device in available_devices(Settings(**settings))]


def placed(spec, file):
    return Program(spec, None, Settings(simulate=EXAMPLES / file)).placements()


def test_simulated_devices_come_first_and_the_fastest_leads():
    assert offered(simulate=EXAMPLES / "old_phone.toml")[:2] == ["old-dsp", "old-gpu"]
    assert offered()[-2:] == ["nnapi-jit", "nnapi-reference"]
    chosen = ["nnapi-reference", "old-gpu"]
    assert offered(simulate=EXAMPLES / "old_phone.toml", devices=chosen) == chosen


def test_the_same_settings_give_the_same_devices_within_the_feature_level():
    settings = Settings(simulate=EXAMPLES / "gpu.toml", feature_level=2)
    assert available_devices(settings) == available_devices(settings)
    assert {device.feature_level for device in available_devices(settings)} == {2}
    assert find_device("nnapi-reference").feature_level == 8


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (
            {"devices": "nnapi-jot"},
            "NNAPI_DEVICES .*'nnapi-jot'; expected .*jit or nnapi-reference",
        ),
        ({"op_device": "ADD=cpu"}, "NNAPI_OP_DEVICE .*'cpu'; expected .*nnapi-reference"),
        ({"op_device": "CONV2D=nnapi-jit"}, "'CONV2D'; expected .* CONV_2D,"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_valid_ones(settings, complaint):
    with pytest.raises(BadDataError, match=complaint):
        offered(**settings)


def test_the_dsp_takes_only_quantised_operations_that_it_lists():
    builder = Builder()
    results = [
        builder.add(op, builder.input(type_of(dtype, (4,), scale)))
        for op, dtype, scale in [(Relu(), "uint8", 1), (Relu(), "float32", 0), (Tanh(), "uint8", 1)]
    ]
    refusals = [
        p.refusals.get("simulated-dsp") for p in placed(builder.finish(*results), "dsp.toml")
    ]
    assert refusals == [
        None,
        "it does not have the type TENSOR_FLOAT32",
        "it does not have this operation",
    ]


def test_an_old_phone_leaves_newer_operations_to_the_cpu():
    convolution, swish, _, gelu = placed(convolution_chain(HardSwish(), Gelu()), "old_phone.toml")
    assert convolution.device == "old-gpu"
    assert "feature level 2, and 4 is needed" in swish.refusals["old-gpu"]
    assert "no Android runs it" in gelu.refusals["old-gpu"]


def test_the_gpu_rounds_to_float16():
    spec = convolution_chain(Relu(), Tanh())
    program = Program(spec, None, Settings(simulate=EXAMPLES / "gpu.toml"))
    assert_as_interpreted(program, tolerance=1e-2)
    (result,) = run(program, *random_inputs(spec))
    np.testing.assert_array_equal(result, result.astype(np.float16))


def test_a_slow_device_takes_its_time_and_a_fast_one_reports_its_own():
    spec = convolution_chain(Relu())
    inputs = random_inputs(spec)
    slow, fast = (compiled(spec, SimulatedDevice(name="x", speed=s)).plan for s in (0.01, 100))

    def seconds(plan):
        start = time.perf_counter()
        plan.run(inputs)
        return time.perf_counter() - start

    real = min(seconds(fast) for _ in range(10))
    assert seconds(slow) > 10 * real
    assert min(fast.profile(inputs)[0].seconds for _ in range(10)) < real / 10


def test_a_file_of_version_1_opens_whole():
    device = available_devices(Settings(simulate=Path(__file__).with_name("version_1.toml")))[0]
    assert vars(device) == {
        "name": "old.gpu_1",
        "type": DeviceTypeCode.GPU,
        "feature_level": 3,
        "operations": {"ADD", "CONV_2D"},
        "operand_types": {OperandCode.TENSOR_FLOAT32},
        "layout": Layout.NCHW,
        "precision": "float16",
        "speed": 2.5,
    }


def test_a_file_is_read_as_people_save_it(tmp_path):
    text = HEAD + 'type = "gpu"\nlayout = "nchw"\noperations = ["ANEURALNETWORKS_ADD", " mul"]\n'
    (tmp_path / "x.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    device = find_device("x", Settings(simulate=tmp_path / "x.toml"))
    assert (device.type, device.layout) == (DeviceTypeCode.GPU, Layout.NCHW)
    assert device.operations == {"ADD", "MUL"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "No such file"),
        (HEAD.encode("utf-16"), "not UTF-8"),
        (b"#" * (2 << 20), "longer than"),
        ("version = ", "line 1|end of document"),
        (HEAD.replace("1", "2"), "version has 2; expected 1"),
        (HEAD.replace("version = 1", ""), "'version' is missing"),
        (HEAD.replace("[[device]]", "[device]"), r"expected a \[\[device\]\] table"),
        (HEAD.replace('"x"', '"a,b"'), "name is 'a,b'"),
        (HEAD.replace('"x"', '"nnapi-jit"'), "another device is named"),
        (HEAD + '[[device]]\nname = "x"', "device 2: another device is named"),
        (HEAD + "sped = 2", "'sped' is no key; expected name, .* or speed"),
        (HEAD + "speed = nan", "expected a number from"),
        (HEAD + "feature_level = 29", "expected 1, 2, .* or 8"),
        (HEAD + 'operations = "ADD"', "expected a list"),
        (HEAD + 'operand_types = ["int8"]', "has 'int8'; expected TENSOR_FLOAT32"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, complaint):
    path = tmp_path / "x.toml"
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(BadDataError, match=f"the device file .*x.toml': .*({complaint})"):
        offered(simulate=path)
