"""Operations that give or take truth values: comparisons, logic and SELECT."""

from typing import Any

import numpy as np

from nnapi_py.declare.op import Op
from nnapi_py.kernels.arithmetic import as_output
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.wrappers import applying
from nnapi_py.ops import comparison

_UFUNCS: dict[type[Op], np.ufunc] = {
    comparison.Equal: np.equal,
    comparison.NotEqual: np.not_equal,
    comparison.Greater: np.greater,
    comparison.GreaterEqual: np.greater_equal,
    comparison.Less: np.less,
    comparison.LessEqual: np.less_equal,
}
for _kind, _ufunc in _UFUNCS.items():
    kernel(_kind)(applying(_ufunc))

kernel(comparison.LogicalAnd)(lambda op, a, b, out: np.logical_and(a.data, b.data))
kernel(comparison.LogicalOr)(lambda op, a, b, out: np.logical_or(a.data, b.data))
kernel(comparison.LogicalNot)(lambda op, x, out: np.logical_not(x.data))


@kernel(comparison.Select)
def select(
    op: comparison.Select, condition: TypedArray, a: TypedArray, b: TypedArray, out: TypedArray
) -> Any:
    return np.where(condition.data, as_output(a, out), as_output(b, out))
