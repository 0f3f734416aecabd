"""Writes the stub that shows `nn.Model`'s methods to editors and type checkers."""

import inspect
import re
import textwrap
from pathlib import Path

from nnapi_py.api.building import operations

STUB = Path(operations.__file__).with_suffix(".pyi")

HEADER = """\
# Written by tools/method_stubs.py from nnapi_py/ops/. Change those, and run `make generate`.
# fmt: off
# ruff: noqa: E501, F403, F405, I001
from collections.abc import Sequence
from typing import Literal
from numpy.typing import DTypeLike
from nnapi_py.api.building.annotations import *
from nnapi_py.api.building.control_flow import ControlFlowMethods
from nnapi_py.api.tensor import Tensor

class OperationMethods(ControlFlowMethods):
"""


def stub() -> str:
    """Return the text of the stub."""
    methods = []
    for name in sorted(vars(operations.OperationMethods)):
        if inspect.isfunction(method := getattr(operations.OperationMethods, name)):
            # The annotations are strings, which a signature prints in quotes.
            signature = re.sub(r"(: |-> )(['\"])(.*?)\2", r"\1\3", str(inspect.signature(method)))
            summary = (method.__doc__ or "").splitlines()[0]
            methods.append(f'def {name}{signature}:\n    """{summary}"""\n')
    return HEADER + textwrap.indent("".join(methods), "    ")


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
