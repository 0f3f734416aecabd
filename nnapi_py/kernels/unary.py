"""Mathematical functions of one number."""

from typing import Any

import numpy as np

from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import applying, elementwise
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
    kernel(_kind)(elementwise()(applying(_ufunc)))


def _rsqrt(op: unary.Rsqrt, x: TypedArray, out: TypedArray) -> Any:
    return 1 / np.sqrt(x.real)


def _quantized_rsqrt(op: unary.Rsqrt, x: TypedArray, out: TypedArray) -> Any:
    # Android gives the greatest value for a negative input too.
    return out.from_real(np.fmin(_rsqrt(op, x, out), np.inf))


kernel(unary.Rsqrt)(elementwise(_quantized_rsqrt)(_rsqrt))
