"""Which devices there are."""

from functools import cache

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import one_of
from nnapi_py.devices.base import Device
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.reference import ReferenceDevice


def available_devices(settings: Settings | None = None) -> tuple[Device, ...]:
    """The devices on offer, the most preferred first. The same settings give the same objects."""
    settings = settings or Settings()
    known = {device.name: device for device in _built_in(settings.feature_level)}
    return tuple(known[name] for name in settings.devices or known)


def find_device(name: str, settings: Settings | None = None) -> Device:
    """The device on offer that has this name."""
    offered = {device.name: device for device in available_devices(settings)}
    if name not in offered:
        raise BadDataError(f"no device is named {name!r}; expected {one_of(offered)}")
    return offered[name]


@cache
def _built_in(level: int) -> tuple[Device, ...]:
    devices = JitDevice(), ReferenceDevice()
    for device in devices:
        device.feature_level = min(device.feature_level, level)
    return devices
