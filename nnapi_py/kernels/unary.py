"""Mathematical functions of one number."""

from typing import Any

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.wrappers import applying, for_8_bits, through_float
from nnapi_py.ops import unary

_UFUNCS: dict[type[unary.Unary], np.ufunc] = {
    unary.Abs: np.abs,
    unary.Neg: np.negative,
    unary.Sign: np.sign,
    unary.Square: np.square,
    unary.Sqrt: np.sqrt,
    unary.Exp: np.exp,
    unary.Log: np.log,
    unary.Sin: np.sin,
    unary.Cos: np.cos,
    unary.Floor: np.floor,
    unary.Ceil: np.ceil,
    unary.Round: np.rint,
}
for _kind, _ufunc in _UFUNCS.items():
    kernel(_kind)(applying(_ufunc))


def _quantized_rsqrt(op: unary.Rsqrt, x: TypedArray, out: TypedArray) -> Array:
    # Android gives the greatest value for a negative input too.
    return out.from_real(np.where(x.real > 0, 1 / np.sqrt(x.real), np.inf))


@kernel(unary.Rsqrt)
@for_8_bits(_quantized_rsqrt)
@through_float
def rsqrt(op: unary.Rsqrt, x: Array) -> Any:
    return 1 / np.sqrt(x)
