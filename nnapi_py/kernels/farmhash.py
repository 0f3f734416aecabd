"""FarmHash's Fingerprint64, on which LSH_PROJECTION is defined, for many keys at once.

The steps and constants are those of that hash function, and mean nothing one by one.
"""

from typing import TypeAlias

import numpy as np

from nnapi_py.core.types import Array

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_BLOCK = 64
_Pair: TypeAlias = tuple[Array, Array]


def fingerprint64(keys: Array) -> Array:
    """The uint64 hash of each row of bytes. A row has four bytes at least."""
    length = keys.shape[1]
    factor = _K2 + 2 * length
    if length > _BLOCK:
        return _hash_blocks(keys)
    if length < 8:
        return _fold(length + (_word(keys, 0, 4) << 3), _word(keys, -4, 4), factor)
    first, last = _word(keys, 0), _word(keys, -8)
    if length <= 16:
        first += _K2
        return _fold(
            _rotate(last, 37) * factor + first, (_rotate(first, 25) + last) * factor, factor
        )
    first *= _K1 if length <= 32 else _K2
    y, v = _mix(first, _word(keys, 8), last * factor, _word(keys, -16) * _K2, _K2)
    z = _fold(y, v, factor)
    if length <= 32:
        return z
    y, z = (y + _word(keys, -32)) * factor, (z + _word(keys, -24)) * factor
    return _fold(*_mix(_word(keys, 16) * factor, _word(keys, 24), y, z, first), factor)


def _hash_blocks(keys: Array) -> Array:
    count, length = keys.shape
    zero: Array = np.zeros(count, np.uint64)
    x: Array = (zero + 81) * _K2 + _word(keys, 0)
    y: Array = (zero + 81) * _K1 + 113
    z: Array = _shift_mix(y * _K2 + 113) * _K2
    v = w = (zero, zero)

    def absorb(block: Array, factor: Array | int, weight: int) -> None:
        nonlocal x, y, z, v, w
        x = _rotate(x + y + v[0] + _word(block, 8), 37) * factor ^ w[1] * weight
        y = _rotate(y + v[1] + _word(block, 48), 42) * factor + v[0] * weight + _word(block, 40)
        z = _rotate(z + w[0], 33) * factor
        v = _weak_hash(block, v[1] * factor, x + w[0])
        w = _weak_hash(block[:, 32:], z + w[1], y + _word(block, 16))
        x, z = z, x

    for start in range(0, length - _BLOCK, _BLOCK):
        absorb(keys[:, start:], _K1, 1)
    factor = _K1 + ((z & 0xFF) << 1)
    tail = w[0] + (length - 1) % _BLOCK
    v, w = (v[0] + tail, v[1]), (v[0] + 2 * tail, w[1])
    absorb(keys[:, -_BLOCK:], factor, 9)
    low = _fold(v[0], w[0], factor) + _shift_mix(y) * _K0 + z
    return _fold(low, _fold(v[1], w[1], factor) + x, factor)


def _word(keys: Array, start: int, size: int = 8) -> Array:
    return keys[:, start:][:, :size].view(f"<u{size}")[:, 0].astype(np.uint64)


def _rotate(x: Array, right: int) -> Array:
    return x >> right | x << 64 - right


def _shift_mix(x: Array) -> Array:
    mixed: Array = x ^ x >> 47
    return mixed


def _fold(u: Array, v: Array, factor: Array | int) -> Array:
    return _shift_mix((v ^ _shift_mix((u ^ v) * factor)) * factor) * factor


def _mix(a: Array, b: Array, c: Array, d: Array, salt: Array | int) -> _Pair:
    return _rotate(a + b, 43) + _rotate(c, 30) + d, a + _rotate(b + salt, 18) + c


def _weak_hash(block: Array, a: Array, b: Array) -> _Pair:
    a, last = a + _word(block, 0), _word(block, 24)
    total = a + _word(block, 8) + _word(block, 16)
    return total + last, _rotate(b + a + last, 21) + _rotate(total, 44) + a
