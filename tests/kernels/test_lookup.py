"""Tables and hashes."""

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.kernels.farmhash import fingerprint64
from nnapi_py.ops.lookup import EmbeddingLookup, HashtableLookup, LshProjection, LshType
from tests.support import run_op, type_of

TABLE = np.float32([[1, 2], [3, 4], [5, 6]])

# Of bytes(range(length)), from Google's FarmHash. Each range of lengths has its own method.
FINGERPRINTS = {
    5: 0xB4BFA9E87732C149,
    8: 0xAD5A13E1E8E93B98,
    16: 0x0EFD25A0A34156D4,
    17: 0xBBB6A6F8F20D1F1C,
    32: 0x1A9D8199972CDF49,
    33: 0xE8756EC1CB75524E,
    64: 0xF58504BB53DECC4B,
    65: 0xC6A3282C3E793DBE,
    128: 0x1C484C95F0EA5DD3,
    200: 0x074C7FCC26D66FB3,
}


def test_embedding_lookup():
    rows = run_op(EmbeddingLookup(), np.int32([2, 0, 2]), TABLE, out=type_of(np.float32))
    assert rows.tolist() == [[5, 6], [1, 2], [5, 6]]


@pytest.mark.parametrize("index", [-1, 3])
def test_a_lookup_outside_the_table_is_refused(index):
    with pytest.raises(OpFailedError, match=f"lookup 1 is {index}; expected 0 to 2"):
        run_op(EmbeddingLookup(), np.int32([0, index]), TABLE)


def test_hashtable_lookup():
    lookups, keys = np.int32([40, -9, 0, 7, 41, -10]), np.int32([-9, 7, 40])
    out = [type_of(np.float32), type_of(np.uint8, scale=1)]
    rows, hits = run_op(HashtableLookup(), lookups, keys, TABLE, out=out, android_rules=True)
    assert rows.tolist() == [[5, 6], [1, 2], [0, 0], [3, 4], [0, 0], [0, 0]]
    assert hits.tolist() == [1, 1, 0, 1, 0, 0]


@pytest.mark.parametrize("length", FINGERPRINTS)
def test_fingerprints(length):
    keys = np.array([range(length), [0] * length], np.uint8)
    assert fingerprint64(keys)[0] == FINGERPRINTS[length]


def plain_sign(seed, x, weights):
    keys = (np.frombuffer(np.float32(seed).tobytes() + row.tobytes(), np.uint8) for row in x)
    hashes = (fingerprint64(key[None]).view(np.int64).item() for key in keys)
    return int(sum(float(w) * h for w, h in zip(weights, hashes, strict=True)) > 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_lsh_projection(dtype):
    rng = np.random.default_rng(4)
    seeds, weights = rng.normal(size=(3, 5)).astype(dtype), rng.normal(size=4).astype(dtype)
    x = rng.integers(0, 1000, (4, 3), np.int32)

    dense = run_op(LshProjection(projection_type=LshType.DENSE), seeds, x, weights)
    assert dense.tolist() == [plain_sign(seed, x, weights) for seed in seeds.flat]

    numbers = [int("".join(str(plain_sign(s, x, [1] * 4)) for s in row), 2) for row in seeds]
    for kind, offsets in ((LshType.SPARSE_DEPRECATED, 0), (LshType.SPARSE, [0, 32, 64])):
        sparse = run_op(LshProjection(projection_type=kind), seeds, x, None)
        assert np.array_equal(sparse, np.add(numbers, offsets))
