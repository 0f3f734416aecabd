"""The Fourier transform and complex numbers."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.spectral import ComplexAbs, Imag, Real, Rfft2D


@kernel(Rfft2D)
def rfft_2d(op: Rfft2D, x: TypedArray, out: TypedArray) -> Array:
    # In double precision, as TFLite does: a logarithm often follows, and magnifies the noise.
    return np.fft.rfft2(x.data.astype(np.float64), op.fft_length)


@kernel(ComplexAbs)
def complex_abs(op: ComplexAbs, x: TypedArray, out: TypedArray) -> Array:
    return np.abs(x.data)


@kernel(Real)
def real(op: Real, x: TypedArray, out: TypedArray) -> Array:
    return x.data.real


@kernel(Imag)
def imag(op: Imag, x: TypedArray, out: TypedArray) -> Array:
    return x.data.imag
