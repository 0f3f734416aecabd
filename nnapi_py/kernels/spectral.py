"""The Fourier transform and complex numbers."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.spectral import ComplexAbs, Imag, Real, Rfft2D


@kernel(Rfft2D)
def rfft_2d(op: Rfft2D, x: TypedArray, out: TypedArray) -> Array:
    # In double precision, as TFLite does: a logarithm often follows, and magnifies the noise.
    return np.fft.rfft2(x.data.astype(np.float64), op.fft_length)


kernel(ComplexAbs)(lambda op, x, out: np.abs(x.data))
kernel(Real)(lambda op, x, out: x.data.real)
kernel(Imag)(lambda op, x, out: x.data.imag)
