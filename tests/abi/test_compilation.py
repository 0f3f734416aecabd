import os

import pytest

from nnapi_py.core.codes import DeviceTypeCode, OperationCode
from nnapi_py.runtime import compilation as compilations
from tests.abi.client import (
    F32,
    READ_WRITE,
    REFERENCE,
    UINT64_MAX,
    add_model,
    describe_add,
    ffi,
    floats,
    lib,
)

TOKEN = bytes(32)
PREFERENCES = [
    f"Compilation_getPreferredMemory{what}For{side}"
    for what in ("Alignment", "Padding")
    for side in ("Input", "Output")
]


@pytest.fixture
def oem_model(c):
    builder = describe_add(c)
    y = builder.operand(F32, [2])
    builder.operation(OperationCode.OEM_OPERATION, [3], [y])
    c.Model_finish(builder.model)
    return builder.model


def test_the_devices_describe_themselves(c, refused):
    devices = c.devices()
    assert {REFERENCE, b"nnapi-jit"} <= devices.keys()
    assert devices == c.devices()
    for device in devices.values():
        c.Device_wait(device)
        assert ffi.string(c.Device_getVersion(device))
        assert c.Device_getFeatureLevel(device) == 1000008
    assert c.Device_getType(devices[REFERENCE]) == DeviceTypeCode.CPU
    with refused("BAD_DATA", f"no device {len(devices)}"):
        c.getDevice(len(devices))


def test_the_runtime_describes_itself(c, monkeypatch):
    assert lib.ANeuralNetworks_getDefaultLoopTimeout() == 2_000_000_000
    assert lib.ANeuralNetworks_getMaximumLoopTimeout() == 15_000_000_000
    assert lib.ANeuralNetworks_getRuntimeFeatureLevel() == 1000008
    device = c.devices()[REFERENCE]
    monkeypatch.setenv("NNAPI_FEATURE_LEVEL", "3")
    assert lib.ANeuralNetworks_getRuntimeFeatureLevel() == c.Device_getFeatureLevel(device) == 29


@pytest.mark.parametrize(
    "name", ["Compilation_createForDevices", "Model_getSupportedOperationsForDevices"]
)
def test_a_list_of_devices_is_checked(c, refused, builder, name):
    model, device = add_model(c), c.devices()[REFERENCE]
    with refused("BAD_DATA", "the device count is 0"):
        c.call(name, builder.model, [device], 0)
    with refused("BAD_STATE", "not finished"):
        c.call(name, builder.model, [device], 1)
    with refused("UNEXPECTED_NULL", "device 1"):
        c.call(name, model, [device, ffi.NULL], 2)
    with refused("BAD_DATA", "in the list twice"):
        c.call(name, model, [device, device], 2)
    with refused("BAD_DATA", "another kind"):
        c.call(name, model, [ffi.cast("void *", model)], 1)


def test_support_is_reported_for_each_operation(c, oem_model):
    supported, devices = ffi.new("bool[]", [False, True, True]), list(c.devices().values())
    c.Model_getSupportedOperationsForDevices(oem_model, devices, len(devices), supported)
    assert list(supported) == [True, False, True]


@pytest.mark.parametrize("state", ["already finished", "invalid"])
def test_nothing_changes_a_compilation_after_finish(c, refused, adder, oem_model, state):
    compilation = adder
    if state == "invalid":
        with refused("BAD_DATA", "operation 1", "OEM_OPERATION"):
            c.Compilation_finish(compilation := c.Compilation_create(oem_model))
    calls = {
        "setPreference": [99],
        "setPriority": [99],
        "setCaching": [b"folder", TOKEN],
        "setTimeout": [1],
        "addExtensionAttribute": [b"a.b", 0, None, 0],
        "finish": [],
    }
    for name, arguments in calls.items():
        with refused("BAD_STATE", state):
            c.call(f"Compilation_{name}", compilation, *arguments)


def test_an_unfinished_compilation_cannot_be_used(c, refused):
    compilation = c.Compilation_create(add_model(c))
    for name in ("Execution_create", "Burst_create"):
        with refused("BAD_STATE", "not finished"):
            c.call(name, compilation)
    for name in PREFERENCES:
        with refused("BAD_STATE", "not finished"):
            c.call(name, compilation, 0)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("Preference", (0, 1, 2), (3, -1)), ("Priority", (90, 100, 110), (0, 101))],
)
def test_hints_are_checked(c, refused, name, good, bad):
    compilation = c.Compilation_create(add_model(c))
    for value in good:
        c.call(f"Compilation_set{name}", compilation, value)
    for value in bad:
        with refused("BAD_DATA", f"is {value}; expected {good[0]} (LOW"):
            c.call(f"Compilation_set{name}", compilation, value)


@pytest.mark.parametrize("name", PREFERENCES)
def test_preferred_alignment_and_padding(c, refused, adder, name):
    assert c.call(name, adder, 0) == 64
    with refused("BAD_DATA", "put 2"):
        c.call(name, adder, 2)


def test_a_timeout_needs_exactly_one_device(c, refused):
    model, devices = add_model(c), list(c.devices().values())
    several = c.Compilation_createForDevices(model, devices, len(devices))
    for compilation in (c.Compilation_create(model), several):
        with refused("BAD_DATA", "exactly one device"):
            c.Compilation_setTimeout(compilation, 0)


def test_a_missed_deadline_leaves_the_compilation_invalid(c, refused):
    compilation = c.compilation(add_model(c), pinned=True)
    c.Compilation_setTimeout(compilation, 1)
    with refused("MISSED_DEADLINE_PERSISTENT", "the timeout is 1 ns"):
        c.Compilation_finish(compilation)
    with refused("BAD_STATE", "invalid"):
        c.Execution_create(compilation)


@pytest.mark.parametrize("nanoseconds", [0, UINT64_MAX])
def test_a_timeout_can_be_lifted(c, nanoseconds):
    compilation = c.compilation(add_model(c), pinned=True)
    c.Compilation_setTimeout(compilation, 1)
    c.Compilation_setTimeout(compilation, nanoseconds)
    c.Compilation_finish(compilation)
    assert c.Execution_create(compilation)


def test_caching_sets_the_folder_of_one_compilation(c, tmp_path, monkeypatch):
    folders, program = [], compilations.Program

    def watched(spec, devices, settings):
        folders.append(settings.cache_dir)
        return program(spec, devices, settings)

    monkeypatch.setattr(compilations, "Program", watched)
    monkeypatch.delenv("NNAPI_CACHE_DIR", raising=False)
    folder, model = tmp_path / os.fsdecode(b"caf\xe9"), add_model(c)
    compilation = c.Compilation_create(model)
    c.Compilation_setCaching(compilation, bytes(folder), TOKEN)
    c.Compilation_finish(compilation)
    c.compile(model)
    assert folders == [folder, None]


def test_a_constant_that_cannot_be_mapped_fails_the_compilation(c, refused):
    builder = describe_add(c)
    memory = c.Memory_createFromFd(4096, READ_WRITE, c.file(floats(0))[0], 0)
    c.Model_setOperandValueFromMemory(builder.model, 2, memory, 4000, 4)
    c.Model_finish(builder.model)
    assert c.Model_getSupportedOperationsForDevices(builder.model, [c.devices()[REFERENCE]], 1)
    with refused("UNMAPPABLE", "operand 2", "4096 bytes"):
        c.compile(builder.model)
