# Written by tools/method_stubs.py from nnapi_py/ops/. Change those, and run `make generate`.
# fmt: off
# ruff: noqa
from collections.abc import Sequence
from typing import Literal
from numpy.typing import DTypeLike
from nnapi_py.api.building.annotations import *
from nnapi_py.api.building.control_flow import ControlFlowMethods
from nnapi_py.api.tensor import Tensor

class OperationMethods(ControlFlowMethods):
