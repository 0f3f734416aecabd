"""Looking rows up in tables, and hashing."""

import numpy as np

from nnapi_py.core.quantization import dequantize_rows
from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.farmhash import fingerprint64
from nnapi_py.ops.lookup import EmbeddingLookup, HashtableLookup, LshProjection, LshType


@kernel(EmbeddingLookup)
def embedding_lookup(
    op: EmbeddingLookup, lookups: TypedArray, values: TypedArray, out: TypedArray
) -> Array:
    require_indexes(lookups.data, values.type.dims[0], "lookup")
    if values.type.code is out.type.code:
        return values.data.take(lookups.data, 0)
    return dequantize_rows(values.data, values.type, lookups.data)


@kernel(HashtableLookup)
def hashtable_lookup(
    op: HashtableLookup,
    lookups: TypedArray,
    keys: TypedArray,
    values: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    nearest = keys.data[: len(values.data) - 1].searchsorted(lookups.data)
    hits = keys.data[nearest] == lookups.data
    rows = values.data.take(nearest, 0)
    rows[~hits] = 0
    return [rows, hits]


def _bytes_of_rows(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)


@kernel(LshProjection)
def lsh_projection(
    op: LshProjection, seeds: TypedArray, x: TypedArray, weights: TypedArray | None, out: TypedArray
) -> Array:
    prefixes, rows = _bytes_of_rows(seeds.real.ravel()), _bytes_of_rows(x.data)
    keys = np.hstack([prefixes.repeat(len(rows), 0), np.tile(rows, (len(prefixes), 1))])
    hashes = fingerprint64(keys).view(np.int64).astype(np.float64).reshape(*seeds.type.dims, -1)
    signs: Array = (hashes * (weights.real if weights else 1)).sum(-1) > 0
    if op.projection_type is LshType.DENSE:
        return signs
    functions, bits = seeds.type.dims
    numbers: Array = signs @ (1 << np.arange(bits)[::-1])
    if op.projection_type is LshType.SPARSE:
        numbers += np.arange(functions) << bits
    return numbers
