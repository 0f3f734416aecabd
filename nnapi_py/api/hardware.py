"""The devices that a model can be compiled for."""

from nnapi_py.api.failures import only_errors
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device
from nnapi_py.devices.registry import available_devices


@only_errors()
def devices(settings: Settings | None = None) -> list[Device]:
    """The devices on offer. Each has a `name`, a `type`, a `version` and a `feature_level`."""
    return list(available_devices(settings))
