"""The Fourier transform and complex numbers, which TFLite has and NNAPI lacks."""

import math

import numpy as np

from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import Form, R, tensor, vector


class Rfft2D(Op, name="RFFT2D"):
    """The spectrum of the last two dimensions, cut or padded with zeros to `fft_length`.

    Only the first half of the last dimension is given, as the rest mirrors it.
    """

    fft_length: tuple[int, ...]

    forms = (Form((tensor("input"), vector("fft_length")), (tensor("output", COMPLEX64),)),)
    types = typings(FLOAT32)

    def infer(self, x: OperandType) -> Dims:
        require(x.rank >= 2, f"the input is {x}; expected rank 2 or more")
        require(
            np.shape(self.fft_length) == (2,) and min(self.fft_length) > 0,
            f"the FFT length is {self.fft_length}; expected two lengths of 1 or more",
        )
        height, width = self.fft_length
        return (*x.dims[:-2], height, width // 2 + 1)


def complex_parts(b: Builder, x: Symbol) -> list[Symbol]:
    """Return the real and the imaginary parts of a complex64 tensor."""
    pairs = b.bitcast(b.reshape(x, shape=(-1,)), item_size=4, out=REAL)
    return [b.reshape(part, shape=x.type.dims) for part in b.split(pairs, axis=1, count=2)]


class ComplexPart(Op):
    """A real number from each complex one."""

    forms = (Form((tensor("input"),), (tensor("output", R),)),)
    types = (*typings(COMPLEX64, R=FLOAT32), *typings(COMPLEX128, R=FLOAT64))

    def infer(self, x: OperandType) -> Dims:
        return x.dims


class ComplexAbs(ComplexPart, name="COMPLEX_ABS"):
    """The magnitude."""

    @decomposition()
    def as_hypotenuse(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        """It squares only the ratio of the parts, which can neither overflow nor matter if tiny."""
        real, imaginary = (b.abs(part) for part in complex_parts(b, x))
        large, small = b.maximum(real, imaginary), b.minimum(imaginary, real)
        ratio = b.select(b.equal(small, large), 1.0, b.div(small, large))
        length = b.mul(large, b.sqrt(b.add(b.mul(ratio, ratio), 1.0)))
        is_infinite = b.logical_or(b.equal(real, math.inf), b.equal(imaginary, math.inf))
        return b.select(is_infinite, math.inf, length)


class Real(ComplexPart, name="REAL"):
    """The real part."""

    @decomposition(exact=always)
    def as_slice(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return complex_parts(b, x)[0]


class Imag(ComplexPart, name="IMAG"):
    """The imaginary part."""

    @decomposition(exact=always)
    def as_slice(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return complex_parts(b, x)[1]
