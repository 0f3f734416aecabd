"""Operations that give the same bytes a new shape."""

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.reshaping import Reshaping


@kernel(Reshaping)
def reshape(op: Reshaping, x: TypedArray, out: TypedArray) -> Array:
    return x.data
