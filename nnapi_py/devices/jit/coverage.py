"""The operations that the JIT has code for, with the types that their first input may have."""

from nnapi_py.core.codes import OperandCode
from nnapi_py.ops import Op

COVERAGE: dict[type[Op], set[OperandCode]] = {}
