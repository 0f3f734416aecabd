"""Sample values for a tensor."""

import numpy as np

from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.types import Array, OperandType


def random_values(declared: OperandType) -> Array:
    """Return seeded random values. Plain integers are zeros, since they may be indexes."""
    generator, dims = np.random.default_rng(0), sample_type(declared).dims
    if declared.is_quantized:
        stored = np.iinfo(declared.dtype)
        return generator.integers(stored.min, stored.max, dims, declared.dtype, endpoint=True)
    return np.asarray(generator.uniform(-1, 1, dims)).astype(declared.dtype)
