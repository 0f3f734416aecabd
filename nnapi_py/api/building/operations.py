"""A method for each operation. `operations.pyi`, which is generated, shows them to editors."""

from nnapi_py.api.building.calls import make_method
from nnapi_py.api.building.control_flow import ControlFlowMethods
from nnapi_py.ops import BY_NAME


class OperationMethods(ControlFlowMethods):
    """Each method appends the operation of its name, and infers the shapes of its results."""


for _kind in BY_NAME.values():
    if _kind.method is not None:
        setattr(OperationMethods, _kind.name.lower(), make_method(_kind, _kind.method))
