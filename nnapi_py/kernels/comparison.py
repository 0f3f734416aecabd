"""Operations that give or take truth values: comparisons, logic and SELECT."""

from functools import partial
from typing import Any

import numpy as np

from nnapi_py.declare.op import Op
from nnapi_py.kernels.arithmetic import as_output
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import applying
from nnapi_py.kernels.wrappers import as_float32
from nnapi_py.ops import comparison

_COMPARISONS: dict[type[Op], np.ufunc] = {
    comparison.Equal: np.equal,
    comparison.NotEqual: np.not_equal,
    comparison.Greater: np.greater,
    comparison.GreaterEqual: np.greater_equal,
    comparison.Less: np.less,
    comparison.LessEqual: np.less_equal,
}


def _compare(ufunc: np.ufunc, op: Op, *inputs: TypedArray, out: TypedArray) -> Any:
    numbers = (as_float32(x) if x.type.is_quantized else x for x in inputs)
    return out.tape.do(ufunc, *(x.data for x in numbers), out=out.data)


for _kind, _ufunc in _COMPARISONS.items():
    kernel(_kind)(partial(_compare, _ufunc))

kernel(comparison.LogicalAnd)(applying(np.logical_and))
kernel(comparison.LogicalOr)(applying(np.logical_or))
kernel(comparison.LogicalNot)(applying(np.logical_not))


@kernel(comparison.Select)
def select(
    op: comparison.Select, condition: TypedArray, a: TypedArray, b: TypedArray, out: TypedArray
) -> Any:
    return np.where(condition.data, as_output(a, out), as_output(b, out))
