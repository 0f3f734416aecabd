"""Operations that give the same bytes a new shape."""

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.ops.reshaping import Reshaping


@kernel(Reshaping)
def reshape(op: Reshaping, x: Tensor, out: Tensor) -> Array:
    return out.tape.copy(x.data.reshape(out.data.shape), out.data)
