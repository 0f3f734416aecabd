"""Arithmetic on two tensors, element by element, with broadcasting."""

import numpy as np

from nnapi_py.core.quantization import ACTIVATION_RANGES
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.ops.arithmetic import Add, Mul


@kernel(Add)
def add(op: Add, a: Tensor, b: Tensor, out: Tensor) -> Array:
    return out.from_real(np.clip(a.real + b.real, *ACTIVATION_RANGES[op.activation]))


@kernel(Mul)
def mul(op: Mul, a: Tensor, b: Tensor, out: Tensor) -> Array:
    return out.from_real(np.clip(a.real * b.real, *ACTIVATION_RANGES[op.activation]))
