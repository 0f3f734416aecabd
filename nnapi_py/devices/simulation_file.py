"""Reads the TOML file that NNAPI_SIMULATE names."""

import tomllib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from nnapi_py.core.codes import DeviceTypeCode, Layout, OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import BEYOND_NNAPI, RELEASES
from nnapi_py.core.text import one_of
from nnapi_py.core.types import ELEMENTS
from nnapi_py.devices.base import NAME_PATTERN, NAME_RULE
from nnapi_py.devices.simulated import SimulatedDevice
from nnapi_py.ops import BY_CODE

FORMAT_VERSION = 1
_MAX_CHARACTERS = 1 << 20
_SLOWEST, _FASTEST = 0.001, 1000


def simulated_devices(path: Path, taken: frozenset[str], level: int) -> tuple[SimulatedDevice, ...]:
    """The file's devices, fastest first, with feature levels of `level` at most."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _parse(file.read(_MAX_CHARACTERS + 1), taken, level)
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeError:
        cause = "it is not UTF-8 text; save it as that"
    except (RecursionError, ValueError) as error:
        cause = str(error)
    raise BadDataError(f"the device file '{path}': {cause}")


@lru_cache(16)
def _parse(text: str, taken: frozenset[str], level: int) -> tuple[SimulatedDevice, ...]:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"it is longer than {_MAX_CHARACTERS} characters")
    document = _table(tomllib.loads(text), _FILE_KEYS, required=("version", "device"))
    devices = []
    for number, table in enumerate(document["device"], 1):
        try:
            device = SimulatedDevice(**_table(table, _DEVICE_KEYS, required=("name",)))
            if device.name in taken:
                raise ValueError(f"another device is named {device.name!r}")
        except ValueError as error:
            raise ValueError(f"device {number}: {error}") from None
        taken |= {device.name}
        device.feature_level = min(device.feature_level, level)
        devices.append(device)
    return tuple(sorted(devices, key=lambda device: -device.speed))


def _table(
    table: Mapping[str, Any], parsers: Mapping[str, Callable[[Any], Any]], required: tuple[str, ...]
) -> dict[str, Any]:
    parsed = {}
    for key, value in table.items():
        if key not in parsers:
            raise ValueError(f"{key!r} is no key; expected {one_of(parsers)}")
        try:
            parsed[key] = parsers[key](value)
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    for key in required:
        if key not in parsed:
            raise ValueError(f"the key {key!r} is missing")
    return parsed


def _such_that(is_valid: Callable[[Any], object], expected: str) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if not is_valid(value):
            raise ValueError(f"is {value!r}; expected {expected}")
        return value

    return parse


def _choice(choices: Mapping[Any, object]) -> Callable[[Any], Any]:
    """Takes any case, and a constant's whole name as the headers have it."""
    spellings = {str(name).upper(): choice for name, choice in choices.items()}

    def parse(value: Any) -> Any:
        spelling = str(value).strip().upper().removeprefix("ANEURALNETWORKS_")
        if spelling not in spellings:
            raise ValueError(f"has {value!r}; expected {one_of(choices)}")
        return spellings[spelling]

    return parse


def _some_of(choices: Mapping[str, object]) -> Callable[[Any], Any]:
    as_list = _such_that(lambda value: isinstance(value, list), "a list of names")
    choice = _choice(choices)
    return lambda value: frozenset(map(choice, as_list(value)))


_TENSOR_CODES = {
    code.name: code
    for code, element in ELEMENTS.items()
    if element.is_tensor and element.level < BEYOND_NNAPI and code < OperandCode.OEM_SCALAR
}
_FILE_KEYS = {
    "version": _choice({FORMAT_VERSION: FORMAT_VERSION}),
    "device": _such_that(
        lambda tables: isinstance(tables, list) and all(isinstance(t, dict) for t in tables),
        "a [[device]] table for each device",
    ),
}
_DEVICE_KEYS = {
    "name": _such_that(lambda name: type(name) is str and NAME_PATTERN.fullmatch(name), NAME_RULE),
    "type": _choice({code.name: code for code in DeviceTypeCode}),
    "feature_level": _choice({level: level for level in RELEASES}),
    "operations": _some_of({name: name for name in sorted(op.name for op in BY_CODE.values())}),
    "operand_types": _some_of(_TENSOR_CODES),
    "layout": _choice({"any": None, **{layout.name: layout for layout in Layout}}),
    "precision": _choice({name: name for name in ("float32", "float16")}),
    "speed": _such_that(
        lambda speed: type(speed) in (int, float) and _SLOWEST <= speed <= _FASTEST,
        f"a number from {_SLOWEST} to {_FASTEST}",
    ),
}
