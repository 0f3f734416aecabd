import numpy as np
import pytest

from nnapi_py.compiler import device_set
from nnapi_py.compiler.program import Program, supported_operations
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.settings import Settings
from nnapi_py.ops.activation import Logistic, Relu, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.rearrangement import Transpose
from tests.graphs import (
    REFERENCE,
    FakeDevice,
    assert_as_interpreted,
    compiled,
    convolution_chain,
    floats,
    run,
)
from tests.support import Builder

CHAIN = convolution_chain(Tanh(), Logistic())


@pytest.fixture
def unpinned(monkeypatch):
    def compile_with(spec, *devices, **settings):
        monkeypatch.setattr(device_set, "available_devices", lambda settings: devices)
        return Program(spec, None, Settings(**settings))

    return compile_with


def devices_of(program):
    return [placement.device for placement in program.placements()]


def fail(*arguments):
    raise RuntimeError("on fire")


def test_each_operation_goes_to_the_first_device_that_runs_it():
    program = compiled(
        CHAIN, REFERENCE, FakeDevice("a", {"TANH"}), FakeDevice("b", {"TANH", "CONV_2D"})
    )
    assert devices_of(program) == ["b", "a", "b", "nnapi-reference"]
    assert program.placements()[3].refusals == dict.fromkeys("ab", "it lacks this operation")


def test_a_wish_by_number_outranks_one_by_type():
    devices = FakeDevice("a"), FakeDevice("b"), FakeDevice("c")
    assert devices_of(compiled(CHAIN, *devices, op_device="CONV_2D=b,2=c")) == [*"baca"]


def test_a_wish_that_cannot_be_met_is_reported_once(capfd):
    devices = FakeDevice("a"), FakeDevice("b", {"TANH"})
    assert len(compiled(CHAIN, *devices, op_device="CONV_2D=b").plan.steps) == 1
    assert capfd.readouterr().err.count("asks b for operation 0 (CONV_2D), but it lacks") == 1


def test_branches_are_gathered_into_the_fewest_partitions():
    builder = Builder()
    x = total = builder.input(floats(4))
    for _ in range(3):
        total = builder.add(Add(), total, builder.add(Logistic(), x))
    spec = builder.finish(builder.add(Tanh(), x), total)
    spec.operations.reverse()
    device = FakeDevice("a", {"ADD", "TANH"})
    program = compiled(spec, device, REFERENCE)
    assert [sorted(names) for names in device.compiled] == [["ADD", "ADD", "ADD", "TANH"]]
    assert len(program.lower().partitions) == 2
    assert_as_interpreted(program)


def test_the_log_says_where_and_why_a_model_was_cut(capfd):
    compiled(CHAIN, FakeDevice("a", {"CONV_2D", "LOGISTIC"}), REFERENCE, log="info")
    log = capfd.readouterr().err
    assert "has 3 partitions" in log
    assert "nnapi-reference: 1 operation from operation 1 (TANH); not a, as it lacks" in log
    compiled(CHAIN)
    assert not capfd.readouterr().err


def test_a_device_that_does_not_pay_off_is_used_only_if_it_is_named(unpinned):
    device = FakeDevice("a")
    device.pays_off = lambda graph: False
    program = unpinned(CHAIN, device)
    assert set(devices_of(program)) == {"nnapi-reference"}
    assert "too small" in program.placements()[0].refusals["a"]
    assert not device.compiled
    assert set(devices_of(unpinned(CHAIN, device, devices="a"))) == {"a"}
    assert set(devices_of(compiled(CHAIN, device))) == {"a"}
    assert devices_of(unpinned(CHAIN, device, op_device="TANH=a"))[1] == "a"


@pytest.mark.parametrize("method", ["decline", "pays_off", "compile"])
def test_a_device_that_fails_is_reported_and_the_model_falls_back(unpinned, capfd, method):
    device = FakeDevice("a")
    setattr(device, method, fail)
    program = unpinned(CHAIN, device)
    (message,) = capfd.readouterr().err.splitlines()
    assert "a failed to" in message
    assert "RuntimeError: on fire" in message
    assert set(devices_of(program)) == {"nnapi-reference"}
    assert_as_interpreted(program)


def test_chosen_devices_never_fall_back():
    device = FakeDevice("a")
    device.compile = fail
    with pytest.raises(Error, match=r"a failed to compile .* on fire") as caught:
        compiled(CHAIN, device, REFERENCE)
    assert caught.value.code is ResultCode.OP_FAILED


@pytest.mark.parametrize("executor", ["linear", "interpreter"])
def test_an_operation_that_no_chosen_device_runs_is_refused(executor):
    device = FakeDevice("a", {"CONV_2D", "TANH"})
    assert supported_operations(CHAIN, [device]) == [True, True, True, False]
    with pytest.raises(BadDataError, match=r"no device runs operation 3 \(LOGISTIC\): a: it lacks"):
        compiled(CHAIN, device, executor=executor)


def test_a_device_that_fails_in_a_run_is_named():
    device = FakeDevice("a")
    device.compile = lambda graph, settings: fail
    with pytest.raises(Error, match=r"\(CONV_2D\) and 3 more on a: RuntimeError: on fire"):
        run(compiled(CHAIN, device), np.zeros((1, 6, 5, 3), np.float32))


def test_a_feature_level_limits_the_runtime_and_each_device():
    builder = Builder()
    spec = builder.finish(
        builder.add(Transpose(), builder.add(Relu(), builder.input(floats(2, 3))))
    )
    with pytest.raises(BadDataError, match=r"\(TRANSPOSE\) needs feature level 2 \(Android 9\)"):
        compiled(spec, feature_level=1)
    device = FakeDevice("a")
    device.feature_level = 1
    assert devices_of(compiled(spec, device, REFERENCE, feature_level=2)) == [
        "a",
        "nnapi-reference",
    ]
