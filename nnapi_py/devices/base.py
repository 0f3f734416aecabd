"""What a device is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from nnapi_py.core.codes import DeviceTypeCode, Layout
from nnapi_py.core.levels import LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.core.version import VERSION
from nnapi_py.ir.graph import Graph, Node

# A name has to fit in the settings' lists, and in a C string.
NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
NAME_RULE = "letters, digits, '.', '_' and '-', as in vendor-device"


class Executable(Protocol):
    """A compiled partition. Several threads may call it at once.

    It may also have:

    - `run(inputs, outputs, limits)`, which is called in place of `__call__`. It calls
      `limits.check()` every few tens of milliseconds, so that the run can be stopped.
    - `bind(inputs, outputs)`, which returns a function of the limits that runs it on these arrays.
    - `arena_bytes` and `code_bytes`: the scratch memory, and the other memory, that it shares
      with no other executable.
    """

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        """Read the graph's inputs and fill its outputs. All are C-contiguous and of their type."""


class Device(ABC):
    """Something that runs operations. It only ever compiles graphs that are fully resolved."""

    name: str
    type: DeviceTypeCode = DeviceTypeCode.CPU
    version: str = VERSION
    feature_level: int = LATEST
    # Whether, at the latest level, it is also offered what no Android has; and whether it is
    # offered the parts of an operation that it declines.
    extends_nnapi: bool = True
    # The layout that its image operations must have; None takes either.
    layout: Layout | None = None
    # Whether it compiles neighbouring operations together, or each alone.
    fuses: bool = True
    # Whether it compiles an IF or a WHILE of fixed shapes, as a `Branch` or a `Loop`.
    runs_control_flow: bool = False
    # Whether it compiles so slowly that small models start without it, and that the reference
    # computes a deferred node which keeps changing. Its results must be the reference's.
    is_tiered: bool = False

    @abstractmethod
    def decline(self, node: Node) -> str | None:
        """Why it cannot run `node`, or None if it can.

        An image operation comes in the device's layout. An unresolved node is offered again at
        the run, once its parameters are known.
        """

    @abstractmethod
    def compile(self, graph: Graph, settings: Settings) -> Executable:
        """Prepare a partition of nodes that it did not decline."""

    def pays_off(self, graph: Graph) -> bool:
        """Whether a partition is worth compiling, when nobody asked for this device by name.

        Its nodes have their model's layout, and are either all resolved or all unresolved.
        """
        return True

    def __repr__(self) -> str:
        return f"<Device {self.name}: {self.type.name}, feature level {self.feature_level}>"
