"""Random numbers, from Android's and LiteRT's generators, so equal seeds give their draws."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.sampling import (
    Multinomial,
    RandomMultinomial,
    RandomStandardNormal,
    RandomStream,
    RandomTensor,
    RngAlgorithm,
    RngBitGenerator,
)

_WORD = 2**32 - 1
_THREEFRY_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
# LiteRT leaves this many blocks of the stream to each draw of MULTINOMIAL.
_BLOCKS_PER_DRAW = 512


def _counters(start: int, count: int) -> tuple[Array, Array]:
    counters = np.arange(count, dtype=np.uint64) + np.uint64(start)
    return counters & _WORD, counters >> 32


def philox(key: int, stream: int, count: int, start: int = 0) -> Array:
    """`count` blocks of four 32-bit words of Philox4x32-10. numpy's Philox is 4x64."""
    a, b = _counters(start, count)
    c, d = (np.full_like(a, word & _WORD) for word in (stream, stream >> 32))
    for turn in range(10):
        low_key = (key + turn * 0x9E3779B9) & _WORD
        high_key = ((key >> 32) + turn * 0xBB67AE85) & _WORD
        left, right = c * 0xCD9E8D57, a * 0xD2511F53
        a, b = (left >> 32) ^ b ^ low_key, left & _WORD
        c, d = (right >> 32) ^ d ^ high_key, right & _WORD
    return np.stack([a, b, c, d], -1)


def _threefry(key: int, count: int, start: int) -> Array:
    """`count` blocks of two 32-bit words of Threefry2x32-20."""
    keys = np.array([key & _WORD, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) & _WORD], np.uint32)
    a, b = np.array(_counters(start, count), np.uint32) + keys[:2, np.newaxis]
    for turn in range(1, 6):
        for bits in _THREEFRY_ROTATIONS[(turn - 1) % 2]:
            a = a + b
            b = (b << bits | b >> (32 - bits)) ^ a
        a, b = a + keys[turn % 3], b + keys[(turn + 1) % 3] + turn
    return np.stack([a, b], -1)


def _words(seeds: Sequence[int], count: int, start: int = 0) -> Array:
    """`count` words of the stream for two seeds. If both are 0, the stream is a new one."""
    key, stream = seeds if any(seeds) else np.random.default_rng().integers(2**63, size=2).tolist()
    return philox(key, stream, -(-count // 4), start).ravel()[:count]


def _draw_classes(logits: Array, words: Array) -> Array:
    """A class of each row's softmax for every two of its words, by their last 52 bits."""
    high, low = words.reshape(-1, 2).T
    draws = (((high << 32 | low) & (2**52 - 1)) / 2**52).reshape(len(logits), -1)
    finite = np.where(np.isfinite(logits), logits, -np.inf).astype(np.float64)
    cumulative = np.nan_to_num(np.exp(finite - finite.max(-1, keepdims=True))).cumsum(-1)
    rows = zip(cumulative, draws, strict=True)
    return np.array([bounds.searchsorted(shares * bounds[-1], "right") for bounds, shares in rows])


@kernel(RandomMultinomial)
def random_multinomial(
    op: RandomMultinomial, logits: TypedArray, seeds: TypedArray, out: TypedArray
) -> Array:
    return _draw_classes(logits.data, _words(seeds.data.ravel()[:2].tolist(), 2 * out.data.size))


def _advanced(
    op: RandomStream, position: TypedArray, words: int, blocks: int
) -> tuple[Array, Array]:
    """The next `words` of the stream, and the position `blocks` later."""
    start = position.data.item()
    return _words(op.seeds, words, start), np.array((start + blocks) % 2**64, np.uint64)


@kernel(Multinomial)
def multinomial(
    op: Multinomial, logits: TypedArray, position: TypedArray, out: list[TypedArray]
) -> list[Array]:
    blocks = len(logits.data) * -(-op.sample_count // 4) * 4 * _BLOCKS_PER_DRAW
    words, end = _advanced(op, position, 2 * out[0].data.size, blocks)
    return [_draw_classes(logits.data, words) if words.size else words, end]


@kernel(RandomTensor)
def random_tensor(op: RandomTensor, position: TypedArray, out: list[TypedArray]) -> list[Array]:
    size = out[0].data.size
    words, end = _advanced(op, position, size + size % 2, -(-size // 4))
    draws = (words & (2**23 - 1)) / 2**23
    if isinstance(op, RandomStandardNormal):  # by the Box-Muller transform
        radii, angles = np.sqrt(-2 * np.log(np.maximum(draws[::2], 1e-7))), 2 * np.pi * draws[1::2]
        draws = np.stack([np.sin(angles) * radii, np.cos(angles) * radii], -1).ravel()
    return [draws[:size], end]


@kernel(RngBitGenerator)
def rng_bit_generator(op: RngBitGenerator, state: TypedArray, out: list[TypedArray]) -> list[Array]:
    key, start, *rest = state.data.tolist()
    count = out[1].data.nbytes // 4
    if op.algorithm is RngAlgorithm.THREEFRY:
        blocks = _threefry(key, -(-count // 2), start)
    else:
        blocks = philox(key, rest[0] if rest else key, -(-count // 4), start)
    bits = blocks.astype(np.uint32).ravel()[:count].view(out[1].data.dtype)
    return [np.array([key, (start + len(blocks)) % 2**64, *rest], np.uint64), bits]
