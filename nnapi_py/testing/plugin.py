"""The pytest plug-in: a test that takes `nnapi_device` runs once on each device."""

from __future__ import annotations

import pytest

_FIXTURE = "nnapi_device"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--nnapi-device",
        action="append",
        default=[],
        metavar="NAME",
        help=f"Give the fixture {_FIXTURE} this device, not every one. It may be repeated.",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _FIXTURE in metafunc.fixturenames:
        from nnapi_py.devices.registry import available_devices

        offered = [device.name for device in available_devices()]
        names = metafunc.config.getoption("nnapi_device") or offered
        metafunc.parametrize(_FIXTURE, names, indirect=True)


@pytest.fixture
def nnapi_device(request: pytest.FixtureRequest) -> object:
    """Each device on offer in turn, or each that --nnapi-device names."""
    from nnapi_py.devices.registry import find_device

    return find_device(request.param)
