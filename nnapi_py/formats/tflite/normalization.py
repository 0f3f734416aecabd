"""Readers of Circle's own normalisations."""

from nnapi_py.core.codes import FuseCode
from nnapi_py.formats.tflite.call import REAL, Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant
from nnapi_py.ops.arithmetic import Add, Mul
from nnapi_py.ops.normalization import (
    InstanceNormalization,
)
from nnapi_py.ops.reduction import Mean
from nnapi_py.ops.unary import Rsqrt


def instance(call: Call, row: Row) -> None:
    """NNAPI's has one gamma and one beta, where Circle's has them for each channel."""
    x, gamma, beta = (call.real(call.input(position)) for position in range(3))
    normal = call.step(InstanceNormalization(epsilon=call.options["epsilon"]), x, like=REAL)
    activation = call.choice("fusedActivationFunction", FuseCode)
    call.finish(Add(activation=activation), call.step(Mul(), normal, gamma, like=REAL), beta)


def root_mean_square(call: Call, row: Row) -> None:
    """Read RMS_NORM as its formula."""
    x, gamma = (call.real(call.input(position)) for position in range(2))
    mean = call.step(Mean(axes=(-1,), keep_dims=True), call.step(Mul(), x, x, like=REAL), like=REAL)
    floored = call.step(Add(), mean, constant(call.options["epsilon"], REAL), like=REAL)
    call.finish(
        Mul(), call.step(Mul(), x, call.step(Rsqrt(), floored, like=REAL), like=REAL), gamma
    )
