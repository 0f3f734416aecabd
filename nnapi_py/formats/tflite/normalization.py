"""Rules for the normalisations. INSTANCE_NORM and RMS_NORM are Circle's own."""

from nnapi_py.formats.tflite.call import REAL, Call, Rule, same
from nnapi_py.ir.builder import constant
from nnapi_py.ops.arithmetic import Add, Mul
from nnapi_py.ops.normalization import (
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
)
from nnapi_py.ops.reduction import Mean
from nnapi_py.ops.unary import Rsqrt


def _local_response(call: Call) -> None:
    fields = {name: call.options[name] for name in ("radius", "bias", "alpha", "beta")}
    call.finish(LocalResponseNormalization(**fields), *call.inputs)


def _instance(call: Call) -> None:
    """NNAPI's has one gamma and one beta, where Circle's has them for each channel."""
    x, gamma, beta = (call.real(call.input(position)) for position in range(3))
    normal = call.step(InstanceNormalization(epsilon=call.options["epsilon"]), x, like=REAL)
    call.finish(Add(activation=call.activation), call.step(Mul(), normal, gamma, like=REAL), beta)


def _root_mean_square(call: Call) -> None:
    x, gamma = (call.real(call.input(position)) for position in range(2))
    mean = call.step(Mean(axes=(-1,), keep_dims=True), call.step(Mul(), x, x, like=REAL), like=REAL)
    floored = call.step(Add(), mean, constant(call.options["epsilon"], REAL), like=REAL)
    call.finish(
        Mul(), call.step(Mul(), x, call.step(Rsqrt(), floored, like=REAL), like=REAL), gamma
    )


RULES: dict[str, Rule] = {
    "L2_NORMALIZATION": same(L2Normalization()),
    "LOCAL_RESPONSE_NORMALIZATION": _local_response,
    "INSTANCE_NORM": _instance,
    "RMS_NORM": _root_mean_square,
}
