"""`nnapi-jit`: machine code generated for this model and this CPU."""

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device, Executable
from nnapi_py.ir.graph import Graph, Node


class JitDevice(Device):
    """Compiles a partition into one native call."""

    name = "nnapi-jit"
    layout = Layout.NHWC

    def decline(self, node: Node) -> str | None:
        return "it has no code generator for this operation"

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        raise OpFailedError("it has no code generator for this operation")
