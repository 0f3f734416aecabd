"""Functions of one tensor: mathematics, activations, conversions and spectra."""

from __future__ import annotations

from numpy.typing import DTypeLike

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import (
    Integers,
    Operand,
    Quantization,
)
from nnapi_py.api.tensor import Tensor


class Functions(Builder):
    """`logistic`, `tanh` and the softmaxes quantise their results as NNAPI prescribes."""

    @operation
    def abs(self, x: Operand, *, quantization: Quantization = "same") -> Tensor:
        """|x|."""

    @operation
    def neg(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """-x."""

    @operation
    def sign(self, x: Operand) -> Tensor:
        """-1, 0 or 1."""

    @operation
    def square(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """x * x."""

    @operation
    def sqrt(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """The square root."""

    @operation
    def rsqrt(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """1 / sqrt(x)."""

    @operation
    def exp(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """e ** x."""

    @operation
    def log(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """The natural logarithm."""

    @operation
    def sin(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """The sine of an angle in radians."""

    @operation
    def cos(self, x: Operand, *, quantization: Quantization = None) -> Tensor:
        """The cosine of an angle in radians."""

    @operation
    def floor(self, x: Operand) -> Tensor:
        """The greatest whole number that is not above x."""

    @operation
    def ceil(self, x: Operand) -> Tensor:
        """The least whole number that is not below x."""

    @operation
    def round(self, x: Operand) -> Tensor:
        """The nearest whole number, or the even one of two."""

    @operation
    def relu(self, x: Operand) -> Tensor:
        """max(x, 0)."""

    @operation
    def relu1(self, x: Operand) -> Tensor:
        """x held between -1 and 1."""

    @operation
    def relu6(self, x: Operand) -> Tensor:
        """x held between 0 and 6."""

    @operation
    def leaky_relu(
        self, x: Operand, alpha: float = 0.2, *, quantization: Quantization = "same"
    ) -> Tensor:
        """x, or below zero alpha * x."""

    @operation
    def prelu(self, x: Operand, alpha: Operand, *, quantization: Quantization = "same") -> Tensor:
        """x, or below zero alpha * x, where alpha is a tensor that broadcasts."""

    @operation
    def elu(self, x: Operand, alpha: float = 1.0) -> Tensor:
        """x, or below zero alpha * (exp(x) - 1)."""

    @operation
    def gelu(
        self, x: Operand, *, approximate: bool = False, quantization: Quantization = "same"
    ) -> Tensor:
        """x times the normal distribution's share below x, or the tanh approximation of that."""

    @operation
    def hard_swish(self, x: Operand, *, quantization: Quantization = "same") -> Tensor:
        """x * relu6(x + 3) / 6."""

    @operation
    def logistic(self, x: Operand) -> Tensor:
        """1 / (1 + exp(-x))."""

    @operation
    def tanh(self, x: Operand) -> Tensor:
        """The hyperbolic tangent."""

    @operation
    def softmax(self, x: Operand, *, beta: float = 1.0, axis: int = -1) -> Tensor:
        """exp(beta * x), divided by its sum along `axis`."""

    @operation
    def log_softmax(self, x: Operand, *, beta: float = 1.0, axis: int = -1) -> Tensor:
        """The logarithm of `softmax`."""

    @operation
    def cast(self, x: Operand, dtype: DTypeLike) -> Tensor:
        """The stored numbers in another type, with no regard to scales and zero points."""

    @operation
    def quantize(self, x: Operand, dtype: DTypeLike, quantization: tuple[float, int]) -> Tensor:
        """The nearest integers of `dtype`, for this (scale, zero point)."""

    @operation
    def dequantize(self, x: Operand, dtype: DTypeLike = "float32") -> Tensor:
        """The real numbers that quantised integers stand for."""

    @operation
    def rfft2d(self, x: Operand, fft_length: Integers) -> Tensor:
        """The spectrum of the last two dimensions, cut or padded to `fft_length`, as complex64."""

    @operation
    def complex_abs(self, x: Operand) -> Tensor:
        """The magnitude of complex numbers."""

    @operation
    def real(self, x: Operand) -> Tensor:
        """The real part of complex numbers."""

    @operation
    def imag(self, x: Operand) -> Tensor:
        """The imaginary part of complex numbers."""
