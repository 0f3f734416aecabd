"""Devices from other packages."""

import os
import sys
from collections.abc import Iterator, Set
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from nnapi_py.core.codes import DeviceTypeCode, Layout
from nnapi_py.core.levels import LATEST, RELEASES
from nnapi_py.devices.base import NAME_PATTERN, NAME_RULE, Device
from nnapi_py.host.log import logger

ENTRY_POINT_GROUP = "nnapi_py.devices"


def load_plugins(taken: Set[str]) -> Iterator[Device]:
    """A device from each entry point, in the order of their names. One that fails is reported."""
    if not _may_be_installed():
        return
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            device = _checked(entry.load()(), taken)
        except (Exception, SystemExit) as error:  # a plug-in must not end the host
            cause = f"{type(error).__name__}: {error}"
            logger.warning("the plug-in %s (%s) failed to load: %s", entry.name, entry.value, cause)
        else:
            taken = {*taken, device.name}
            yield device


def _may_be_installed() -> bool:
    """Whether `entry_points` could find a plug-in. It takes as long as loading a whole model."""
    if any(hasattr(x, "find_distributions") and x is not PathFinder for x in sys.meta_path):
        return True
    for folder in map(Path, sys.path):
        with suppress(OSError):
            if folder.is_file():  # a zip
                return True
            for name in os.listdir(folder):  # noqa: PTH208 - making a Path of each is slow
                if name.lower().endswith(("dist-info", "egg-info")):
                    with suppress(OSError):
                        if (
                            ENTRY_POINT_GROUP.encode()
                            in (folder / name / "entry_points.txt").read_bytes()
                        ):
                            return True
    return False


def _checked(device: object, taken: Set[str]) -> Device:
    if not isinstance(device, Device):
        raise TypeError(f"it gives {type(device).__name__}; expected a Device")
    if not NAME_PATTERN.fullmatch(device.name):
        raise ValueError(f"its name is {device.name!r}; expected {NAME_RULE}")
    if device.name in taken:
        raise ValueError(f"another device is named {device.name!r}")
    if device.feature_level not in RELEASES:
        raise ValueError(f"its feature level is {device.feature_level!r}; expected 1 to {LATEST}")
    device.type, device.version = DeviceTypeCode(device.type), str(device.version)
    device.layout = None if device.layout is None else Layout(device.layout)
    return device
