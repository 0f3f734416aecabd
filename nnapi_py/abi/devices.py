"""ANeuralNetworksDevice, and the queries about the runtime."""

from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

from nnapi_py.abi import handles
from nnapi_py.abi.calls import Pointer, as_text, function, unexpected_null
from nnapi_py.abi.exports import export, ffi
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import RELEASES
from nnapi_py.core.limits import DEFAULT_LOOP_TIMEOUT_NS, MAX_LOOP_TIMEOUT_NS
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.devices.base import Device
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.devices.registry import available_devices
from nnapi_py.kernels.custom import find_extension


class DeviceEntry:
    """A device with its handle and its strings, all of which last as long as the process."""

    noun: ClassVar[str] = "device"

    def __init__(self, device: Device) -> None:
        self.device = device
        self.name = ffi.new("char[]", device.name.encode())
        self.version = ffi.new("char[]", device.version.encode())
        self.handle = handles.issue(self)


_entries: dict[Device, DeviceEntry] = {}


@cache
def _offered() -> list[DeviceEntry]:
    # Threads that race here still get the same handles.
    return [_entries.setdefault(device, DeviceEntry(device)) for device in available_devices()]


def read_devices(devices: Pointer, count: int) -> Sequence[Device]:
    """The devices behind an array of handles."""
    if not count:
        raise BadDataError("the device count is 0; expected at least 1")
    found: list[Device] = []
    for position, handle in enumerate(devices[0:count]):
        if not handle:
            raise unexpected_null(f"device {position}")
        device = handles.find(handle, DeviceEntry).device
        if device in found:
            raise BadDataError(f"device {position}, {device.name}, is in the list twice")
        found.append(device)
    return found


export("getRuntimeFeatureLevel")(lambda: RELEASES[Settings().feature_level].code)
export("getDefaultLoopTimeout")(lambda: DEFAULT_LOOP_TIMEOUT_NS)
export("getMaximumLoopTimeout")(lambda: MAX_LOOP_TIMEOUT_NS)


@function("getDeviceCount")
def get_device_count() -> int:
    return len(_offered())


@function("getDevice")
def get_device(index: int) -> Any:
    if index >= len(offered := _offered()):
        raise BadDataError(f"there is no device {index} among {counted(len(offered), 'device')}")
    return offered[index].handle


@function("Device_getName")
def get_name(device: DeviceEntry) -> Any:
    return device.name


@function("Device_getVersion")
def get_version(device: DeviceEntry) -> Any:
    return device.version


@function("Device_getType")
def get_type(device: DeviceEntry) -> int:
    return device.device.type


@function("Device_getFeatureLevel")
def get_feature_level(device: DeviceEntry) -> int:
    return RELEASES[min(device.device.feature_level, Settings().feature_level)].code


@function("Device_wait")
def wait(device: DeviceEntry) -> None:
    """Every device lives in this process, and so is ready."""


@function("Device_getExtensionSupport")
def get_extension_support(device: DeviceEntry, name: Pointer) -> bool:
    return device.device.name == REFERENCE and find_extension(as_text(name)) is not None
