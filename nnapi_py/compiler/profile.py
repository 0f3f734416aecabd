"""The file of measured times that NNAPI_PROFILE names."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from nnapi_py.core.errors import BadDataError
from nnapi_py.host.files import write_atomically
from nnapi_py.ir.graph import Node
from nnapi_py.ir.text import parameters

FORMAT_VERSION = 1
_MAX_BYTES = 64 << 20
# What one more step costs the executor.
_HANDOVER_SECONDS = 5e-6
# A key has its parameters as version 1 lists them, and newer ones only if they are set.
_FIELD_ORDER = dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX"), ("beta", "axis"))
_NEWER_FIELDS = {"input_quantization", "end_is_offset"}


def operation_key(node: Node) -> str:
    """All that a resolved node's time depends on, so that other models can use it too."""

    def types(values: Iterable[object]) -> str:
        return ", ".join(map(str, values))

    inputs = [
        value and f"{'constant ' * value.is_constant}{value.type.code.name}{list(value.type.dims)}"
        for value in node.inputs
    ]
    outputs = [value.type.code.name for value in node.outputs]
    values, name = vars(node.op), node.kind.name
    fields = [x for x in _FIELD_ORDER.get(name, values) if x not in _NEWER_FIELDS or values[x]]
    return f"{name}({types(inputs)}; {parameters(node, fields)}) -> {types(outputs)}"


@dataclass
class DeviceTimes:
    """Seconds for each `operation_key`, and for each byte that enters or leaves the device."""

    operations: dict[str, float] = field(default_factory=dict)
    transfer_seconds_per_byte: float = 0.0

    def __post_init__(self) -> None:
        for seconds in (*self.operations.values(), self.transfer_seconds_per_byte):
            if type(seconds) not in (int, float) or not 0 <= seconds < math.inf:
                raise ValueError(f"{seconds!r} is not a number of seconds")


@dataclass
class Profile:
    """Times by device."""

    devices: dict[str, DeviceTimes] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Profile:
        """Read what `save` wrote."""
        try:
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
            if len(content) > _MAX_BYTES:
                raise ValueError(f"it is longer than {_MAX_BYTES} bytes")
            stored = json.loads(content)
            if stored["version"] != FORMAT_VERSION:
                raise ValueError(f"its version is {stored['version']!r}; expected {FORMAT_VERSION}")
            return cls({name: DeviceTimes(**times) for name, times in stored["devices"].items()})
        except OSError as error:
            cause = str(error.strerror)
        except KeyError as error:
            cause = f"it lacks the key {error}"
        except (AttributeError, RecursionError, TypeError, ValueError) as error:
            cause = str(error)
        hint = "`nnapi bench --profile` writes one"
        raise BadDataError(f"NNAPI_PROFILE is '{path}', which is no profile ({hint}): {cause}")

    def save(self, path: Path) -> None:
        """Replace the file atomically."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            found = f"NNAPI_PROFILE is '{path}', which cannot be written"
            raise BadDataError(f"{found}: {error.strerror}") from None
        content = json.dumps({"version": FORMAT_VERSION, **asdict(self)}, indent=1)
        write_atomically(path, [content.encode()])

    def times(self, node: Node, devices: Iterable[str]) -> dict[str, float]:
        """The seconds that `node` takes on those of `devices` where that was measured."""
        key = operation_key(node) if node.is_resolved else ""
        known = (name for name in devices if name in self.devices)
        return {
            n: self.devices[n].operations[key] for n in known if key in self.devices[n].operations
        }

    def transfer(self, source: str | None, target: str | None, size: int) -> float:
        """The seconds to move `size` bytes between devices. None is the caller's memory."""
        if source == target:
            return 0.0
        ends = [self.devices[name] for name in (source, target) if name in self.devices]
        handover = _HANDOVER_SECONDS if source and target else 0.0
        return handover + size * sum(times.transfer_seconds_per_byte for times in ends)
