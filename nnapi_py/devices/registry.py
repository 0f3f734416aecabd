"""Which devices there are: simulated ones, a library's, plug-ins, the JIT and the reference."""

from collections.abc import Collection
from functools import cache

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import one_of
from nnapi_py.devices.base import Device
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.plugins import load_plugins
from nnapi_py.devices.reference import REFERENCE, ReferenceDevice
from nnapi_py.ops import BY_NAME


def available_devices(settings: Settings | None = None) -> tuple[Device, ...]:
    """The devices on offer, the most preferred first. The same settings give the same objects."""
    settings = settings or Settings()
    known = {device.name: device for device in _installed(settings.feature_level)}
    if settings.library:
        from nnapi_py.devices.library import library_devices

        loaded = library_devices(settings.library, settings.library_timeout)
        known = {device.name: device for device in loaded} | known
    if settings.simulate:
        from nnapi_py.devices.simulation_file import simulated_devices

        simulated = simulated_devices(settings.simulate, frozenset(known), settings.feature_level)
        known = {device.name: device for device in simulated} | known
    for name in settings.devices:
        _require_device("NNAPI_DEVICES", name, known)
    offered = settings.devices or list(known)
    for operation, name in settings.op_device.items():
        _require_device("NNAPI_OP_DEVICE", name, [*offered, REFERENCE])
        if isinstance(operation, str) and operation not in BY_NAME:
            valid = one_of(["an operation's number", *sorted(BY_NAME)])
            raise BadDataError(f"NNAPI_OP_DEVICE names {operation!r}; expected {valid}")
    return tuple(known[name] for name in offered)


def find_device(name: str, settings: Settings | None = None) -> Device:
    """The device on offer that has this name."""
    offered = {device.name: device for device in available_devices(settings)}
    if name not in offered:
        raise BadDataError(f"no device is named {name!r}; expected {one_of(offered)}")
    return offered[name]


def _require_device(variable: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        raise BadDataError(f"{variable} names the device {name!r}; expected {one_of(names)}")


@cache
def _installed(level: int) -> tuple[Device, ...]:
    built_in = JitDevice(), ReferenceDevice()
    devices = *load_plugins({device.name for device in built_in}), *built_in
    for device in devices:
        device.feature_level = min(device.feature_level, level)
    return devices
