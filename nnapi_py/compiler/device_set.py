"""The devices that a compilation may use, and the calls to them, with their errors caught."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.levels import BEYOND_NNAPI, LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device, Executable
from nnapi_py.devices.reference import REFERENCE, ReferenceDevice
from nnapi_py.devices.registry import available_devices
from nnapi_py.ir.control_flow import Nested
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.passes.relayout import needs_relayout, relaid

_Answer = TypeVar("_Answer")

# It runs the Permutes that no other device accepts, even if the model is pinned.
_HOST = ReferenceDevice()


class DeviceError(OpFailedError):
    """A device has raised an exception."""

    device = ""


@dataclass(frozen=True)
class DeviceSet:
    """`devices` are in order of preference. `requested` are those that the user has named."""

    devices: dict[str, Device]
    requested: frozenset[str]
    may_fall_back: bool
    # Whether the `tiered` devices are left out, as they are for the first runs of a small model.
    is_cold: bool = False

    @classmethod
    def of(cls, devices: Sequence[Device] | None, settings: Settings) -> DeviceSet:
        """Return the set of `devices`, or for None all available, with the reference last."""
        if devices is None:
            offered = {device.name: device for device in available_devices(settings)}
            offered.setdefault(REFERENCE, _HOST)
            return cls(offered, frozenset(settings.devices), may_fall_back=True)
        ranked = sorted(devices, key=lambda device: device.name == REFERENCE)
        chosen = {device.name: device for device in ranked}
        return cls(chosen, frozenset(chosen), may_fall_back=False)

    def without(self, name: str) -> DeviceSet:
        """Return the set without a device that has failed."""
        return replace(self, devices={n: d for n, d in self.devices.items() if n != name})

    def __getitem__(self, name: str) -> Device:
        return self.devices.get(name, _HOST)

    @property
    def layouts(self) -> dict[str, Layout | None]:
        """The layout that each device wants."""
        return {name: device.layout for name, device in self.devices.items()}

    @property
    def tiered(self) -> list[str]:
        """The devices that a small model starts without."""
        return [n for n, d in self.devices.items() if d.is_tiered and n not in self.requested]

    @property
    def control_flow_device(self) -> str | None:
        """The most preferred device, if it compiles IF and WHILE itself."""
        name, device = next(iter(self.devices.items()))
        is_left_out = self.is_cold and name in self.tiered
        return name if device.runs_control_flow and not is_left_out else None

    def refusals(self, node: Node, spec: ModelSpec | None) -> dict[str, str]:
        """Return the reason of each device that declines `node`, an operation of `spec` if any."""
        return {
            name: reason
            for name, device in self.devices.items()
            if (reason := (spec and _too_new(device, node, spec)) or _decline(device, node))
        }

    def takes(self, name: str, node: Node, spec: ModelSpec) -> bool:
        """Whether a device can run `node`, which is an operation of `spec`."""
        return not (_too_new(self[name], node, spec) or _decline(self[name], node))

    def accepts(self, node: Node) -> bool:
        """Whether the device that a node names can run it."""
        return not _decline(self[node.device], node)

    def pays_off(self, name: str, graph: Graph) -> bool:
        """Whether a device finds a partition worth compiling."""
        if name in self.tiered:
            return not self.is_cold and graph.nodes[0].is_resolved
        return _ask(self[name], "weigh a partition", lambda device: device.pays_off(graph))

    def compile(self, name: str, graph: Graph, settings: Settings) -> Executable:
        """Have a device prepare a partition."""
        task = f"compile {graph.nodes[0].label}" + " and more" * (len(graph.nodes) > 1)
        return _ask(self[name], task, lambda device: device.compile(graph, settings))


def _too_new(device: Device, node: Node, spec: ModelSpec) -> str | None:
    if device.extends_nnapi and device.feature_level >= LATEST:
        return None
    level, reason = spec.need(spec.operations[node.index])
    if level == BEYOND_NNAPI:
        return f"no Android runs it: {reason}"
    if level > device.feature_level:
        return f"it has feature level {device.feature_level}, and {level} is needed: {reason}"
    return None


def _decline(device: Device, node: Node) -> str | None:
    if issubclass(node.kind, Nested | ControlFlow) and device.runs_control_flow:
        return None  # it is asked about the operations inside
    if isinstance(node.op, Nested):
        return "another device has compiled it whole"
    offered: Node | None = node
    if device.layout is not None and needs_relayout(node, device.layout):
        offered = relaid(node, device.layout)
    if offered is None:
        return "the operation cannot be brought into the layout that it wants"
    return _ask(device, "judge an operation", lambda device: device.decline(offered))


def _ask(device: Device, task: str, question: Callable[[Device], _Answer]) -> _Answer:
    try:
        return question(device)
    except (Exception, SystemExit) as cause:  # a plug-in must not end the host
        known = isinstance(cause, Error)
        reason = cause if known else f"{type(cause).__name__}: {cause}"
        error = DeviceError(f"{device.name} failed to {task}: {reason}")
        error.device = device.name
        if isinstance(cause, Error):
            error.code = cause.code
        raise error from cause
