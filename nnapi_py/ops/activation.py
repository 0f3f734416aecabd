"""Activation functions."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from nnapi_py.core.codes import FuseCode, OperationCode
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32, never
from nnapi_py.declare.dtypes import FLOATS, QUANT8S, QUANT16_SYMM, beyond, typings
from nnapi_py.declare.op import arguments
from nnapi_py.declare.rules import output_quantization, same_quantization, up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, flag, real, tensor
from nnapi_py.ops.arithmetic import Binary
from nnapi_py.ops.unary import Unary

ACTIVATION_TYPES = (*typings(*FLOATS, *QUANT8S), *beyond(QUANT16_SYMM))
# How 8 bits hold a result from 0 to 1, and one from -1 to 1.
PROBABILITY_OUTPUT = output_quantization(1 / 256, 0)
SIGNED_UNIT_OUTPUT = output_quantization(1 / 128, 128)


class ClassicActivation(Unary):
    """An activation of the first NNAPI, which knew four dimensions at most."""

    forms = (Form((INPUT_UP_TO_4D,)),)
    types = ACTIVATION_TYPES
    accepts_empty = True


class Clamp(ClassicActivation):
    """A fused activation, `fuse_code`, standing on its own."""

    fuse_code: ClassVar[FuseCode]

    android_checks = (up_to_4d, same_quantization)


class Relu(Clamp, code=OperationCode.RELU):
    """max(x, 0)."""

    fuse_code = FuseCode.RELU


class Relu1(Clamp, code=OperationCode.RELU1):
    """x held between -1 and 1."""

    fuse_code = FuseCode.RELU1


class Relu6(Clamp, code=OperationCode.RELU6):
    """x held between 0 and 6."""

    fuse_code = FuseCode.RELU6


class Logistic(ClassicActivation, code=OperationCode.LOGISTIC):
    """1 / (1 + exp(-x))."""

    android_checks = (up_to_4d, PROBABILITY_OUTPUT)
    output_range = (0, 1)


class Tanh(ClassicActivation, code=OperationCode.TANH):
    """The hyperbolic tangent."""

    types = (*typings(*FLOATS), *typings(*QUANT8S, level=3), *beyond(QUANT16_SYMM))
    android_checks = (up_to_4d, SIGNED_UNIT_OUTPUT)
    output_range = (-1, 1)


class HardSwish(Unary, code=OperationCode.HARD_SWISH, level=4):
    """x * relu6(x + 3) / 6."""

    types = ACTIVATION_TYPES
    accepts_empty = True
    method = arguments(quantization="same")

    @decomposition()
    @in_float32
    def as_product(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.mul(x, b.mul(b.relu6(b.add(x, 3)), 1 / 6))


class Elu(Unary, code=OperationCode.ELU, level=4):
    """x, or below zero alpha * (exp(x) - 1)."""

    alpha: float = 1.0

    forms = (Form((INPUT, real("alpha"))),)
    method = arguments("alpha")

    @decomposition()
    @in_float32
    def as_exponential(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        if not self.alpha:
            return b.relu(x)
        return b.add(b.relu(x), b.minimum(b.mul(b.sub(b.exp(x), 1), self.alpha), 0))


class LeakyRelu(Unary, name="LEAKY_RELU"):
    """x, or below zero alpha * x."""

    alpha: float = 0.2

    forms = (Form((INPUT, real("alpha"))),)
    method = arguments("alpha", quantization="same")

    @decomposition()
    def as_quantized_prelu(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if x.type.code not in QUANT8S or not self.alpha:
            return None
        steps = replace(x.type, scale=float(np.float32(abs(self.alpha))), zero_point=1)
        return b.prelu(x, b.constant([2 if self.alpha > 0 else 0], steps), out=out)

    @decomposition()
    @in_float32
    def as_prelu(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.prelu(x, self.alpha)


# A weighted fit of logit(normal distribution(6 t)) / t, as a polynomial in t ** 2, for |t| <= 1.
_GELU_TERMS = (9.574611, 15.696412, -0.5152935, -30.926771, 79.995476, -96.819435, 47.15767)


class Gelu(Unary, name="GELU"):
    """x times the normal distribution's share below x, or the usual tanh approximation of that."""

    approximate: bool = False

    forms = (Form((INPUT, flag("approximate"))),)
    method = arguments(quantization="same")

    @decomposition()
    @in_float32
    def as_tanh(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if not self.approximate:
            return None
        factor = math.sqrt(2 / math.pi)
        inner = b.mul(x, b.add(b.mul(b.mul(x, x), 0.044715 * factor), factor))
        return b.mul(b.mul(x, 0.5), b.add(b.tanh(inner), 1))

    @decomposition(exact=never)
    @in_float32
    def as_logistic_of_a_polynomial(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if self.approximate:
            return None
        t = b.relu1(b.mul(x, 1 / 6))
        square = b.mul(t, t)
        total = b.add(b.mul(square, _GELU_TERMS[-1]), _GELU_TERMS[-2])
        for term in _GELU_TERMS[-3::-1]:
            total = b.add(b.mul(total, square), term)
        return b.mul(x, b.logistic(b.mul(total, t)))


class Prelu(Binary, code=OperationCode.PRELU, level=3):
    """x, or below zero alpha * x, where alpha is a tensor that broadcasts."""

    forms = (Form((INPUT, tensor("alpha"))),)
    types = ACTIVATION_TYPES
    method = arguments(quantization="same")

    @decomposition()
    @in_float32
    def as_two_relus(self, b: Builder, x: Symbol, alpha: Symbol, out: OperandType) -> Symbol:
        return b.add(b.relu(x), b.mul(b.relu(b.mul(x, -1)), b.mul(alpha, -1)))
