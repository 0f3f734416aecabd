"""Random numbers, from Android's generator, so that equal seeds give a phone's draws."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.sampling import RandomMultinomial

_WORD = 2**32 - 1


def philox(key: int, stream: int, count: int) -> Array:
    """The first `count` blocks of four 32-bit words of Philox4x32-10. numpy's Philox is 4x64."""
    a: Array = np.arange(count, dtype=np.uint64)
    b, c, d = (np.full_like(a, word & _WORD) for word in (0, stream, stream >> 32))
    for turn in range(10):
        low_key = (key + turn * 0x9E3779B9) & _WORD
        high_key = ((key >> 32) + turn * 0xBB67AE85) & _WORD
        left, right = c * 0xCD9E8D57, a * 0xD2511F53
        a, b = (left >> 32) ^ b ^ low_key, left & _WORD
        c, d = (right >> 32) ^ d ^ high_key, right & _WORD
    return np.stack([a, b, c, d], -1)


def _uniform(key: int, stream: int, count: int) -> Array:
    """Numbers in [0, 1), each from the last 52 bits of two words."""
    high, low = philox(key, stream, (count + 1) // 2).reshape(-1, 2)[:count].T
    fractions: Array = ((high << 32 | low) & (2**52 - 1)) / 2**52
    return fractions


@kernel(RandomMultinomial)
def random_multinomial(
    op: RandomMultinomial, logits: TypedArray, seeds: TypedArray, out: TypedArray
) -> Array:
    key, stream = seeds.data.ravel()[:2].tolist()
    if key == stream == 0:
        key, stream = np.random.default_rng().integers(2**63, size=2).tolist()
    draws = _uniform(key, stream, out.type.size).reshape(out.type.dims)
    finite = np.where(np.isfinite(logits.data), logits.data, -np.inf).astype(np.float64)
    cumulative = np.nan_to_num(np.exp(finite - finite.max(-1, keepdims=True))).cumsum(-1)
    rows = zip(cumulative, draws, strict=True)
    return np.array([bounds.searchsorted(shares * bounds[-1], "right") for bounds, shares in rows])
