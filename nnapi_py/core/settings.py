"""What a user can choose, from Python or through the environment."""

# ruff: noqa: RUF009 (each call in the class gives a `field`)

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST
from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.core.text import one_of

LOG_LEVELS = ("off", "error", "info", "debug")
SCHEDULERS = ("manual", "heft")
EXECUTORS = ("linear", "dataflow", "parallel", "interpreter")
MEMORY_PLANNERS = ("bump", "first-fit", "interference")


def variable(name: str) -> str:
    """The environment variable behind a setting."""
    return f"NNAPI_{name.upper()}"


def _setting(name: str, default: object, parse: Callable[[Any], object], expected: str) -> Any:
    return field(
        default_factory=lambda: os.environ.get(variable(name), "").strip() or default,
        metadata={"default": default, "parse": parse, "expected": expected},
    )


def _choice(name: str, default: str, choices: Collection[str]) -> Any:
    spellings = {choice: choice for choice in choices}
    return _setting(name, default, lambda text: spellings[text.strip().lower()], one_of(choices))


def _count(name: str, default: int | None, highest: int) -> Any:
    def parse(number: object) -> int:
        return range(1, highest + 1).index(int(str(number))) + 1

    return _setting(name, default, parse, f"a whole number from 1 to {highest}")


def _path(name: str, *, can_be_off: bool = False) -> Any:
    def parse(path: str | Path) -> Path | str:
        if can_be_off and isinstance(path, str) and path.strip().lower() == "off":
            return "off"
        if "\0" in str(path):
            raise ValueError(path)
        # Absolute, because the host may change its working directory.
        return Path(path).expanduser().absolute()

    return _setting(name, None, parse, "a path")


def _items(items: str | Sequence[str]) -> tuple[str, ...]:
    listed = items.split(",") if isinstance(items, str) else items
    return tuple(dict.fromkeys(item.strip() for item in listed if item.strip()))


def _assignments(given: str | Mapping[str | int, str]) -> dict[str | int, str]:
    pairs = [item.split("=") for item in _items(given)] if isinstance(given, str) else given.items()
    found: dict[str | int, str] = {}
    for operation, device in pairs:
        text = str(getattr(operation, "name", operation)).strip().upper()
        key = int(text) if text.isdecimal() else text.removeprefix("ANEURALNETWORKS_")
        if found.setdefault(key, device.strip()) != device.strip():
            raise ValueError(key)
    return found


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each default comes from the variable NNAPI_<NAME>, and each field also takes its text."""

    devices: Sequence[str] = _setting("devices", (), _items, "names with commas between them")
    op_device: Mapping[str | int, str] = _setting(
        "op_device",
        "",
        _assignments,
        "one device for each operation, as in CONV_2D=nnapi-reference,12=nnapi-jit",
    )
    simulate: Path | None = _path("simulate")
    library: Path | None = _path("library")
    library_timeout: int = _count("library_timeout", 60, 86_400)
    feature_level: int = _count("feature_level", LATEST, LATEST)

    scheduler: str = _choice("scheduler", "manual", SCHEDULERS)
    profile: Path | None = _path("profile")
    executor: str = _choice("executor", "linear", EXECUTORS)
    memory_planner: str = _choice("memory_planner", "interference", MEMORY_PLANNERS)
    threads: int | None = _count("threads", None, MAX_THREADS)
    cache_dir: Path | Literal["off"] | None = _path("cache_dir", can_be_off=True)

    log: str = _choice("log", "error", LOG_LEVELS)
    trace: Path | None = _path("trace")
    dump_graph: Path | None = _path("dump_graph")
    dump_tensors: Path | None = _path("dump_tensors")
    capture: Path | None = _path("capture")

    def __post_init__(self) -> None:
        for setting in fields(self):
            given, rules = getattr(self, setting.name), setting.metadata
            value = rules["default"] if given is None else given
            try:
                parsed = None if value is None else rules["parse"](value)
            except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):
                found = f"{variable(setting.name)} is {given!r}"
                raise BadDataError(f"{found}; expected {rules['expected']}") from None
            object.__setattr__(self, setting.name, parsed)

    @property
    def code_cache(self) -> Path | None:
        """The folder for compiled code: `cache_dir`, or else in the user's cache. None is off."""
        if self.cache_dir is None:
            # Worked out here, since to import platformdirs would add 3% to a first result.
            home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
            return Path(home, "nnapi-py", "code") if home.startswith("/") else None
        return self.cache_dir if isinstance(self.cache_dir, Path) else None

    def __hash__(self) -> int:
        return hash(tuple(value for name, value in vars(self).items() if name != "op_device"))
