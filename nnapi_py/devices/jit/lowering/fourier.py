"""The Fourier transform of real rows, in float64 as on the reference.

Complex numbers are two views, of the real and the imaginary parts. The rows of the input run along
their last axis, so every pass is elementwise and fills its vectors.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import FLOAT32, FLOAT64, Expression
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import Encoding, Storage, View
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.ir.graph import Node
from nnapi_py.ops.spectral import Rfft2D

_RADIX = 4


class _Complex(NamedTuple):
    real: Expression
    imaginary: Expression

    @classmethod
    def read(cls, parts: Sequence[View]) -> "_Complex":
        return cls(*(Read(part).cast(FLOAT64) for part in parts))

    def plus(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imaginary + other.imaginary)

    def times(self, factors: Array) -> "_Complex":
        (a, b), (c, d) = self, self.read([View.constant(factors.real), View.constant(factors.imag)])
        return _Complex(a * c - b * d, a * d + b * c)


def _transform(builder: ScheduleBuilder, parts: Sequence[View]) -> Sequence[View]:
    """Return Stockham's transform along the first axis, with its first row again at the end."""
    (size, rows), length = parts[0].shape, 1
    if size == 1:
        return [part.broadcast_to((2, rows)) for part in parts]
    while length < size:
        # There are size / length transforms of `length` so far, and each `radix` of them merge.
        radix = min(_RADIX, size // length)
        sources = [part[:size].reshape(length, radix, -1) for part in parts]
        roots = np.exp(-2j * np.pi * np.arange(radix * length) / (radix * length))
        first, *others = (_Complex.read([part[:, n] for part in sources]) for n in range(radix))
        terms = [x.times(roots.reshape(radix, length, 1) ** n) for n, x in enumerate(others, 1)]
        parts = [View.new((size + 1, rows), Encoding(FLOAT64), Storage.ARENA) for _ in parts]
        for part, total in zip(parts, reduce(_Complex.plus, terms, first), strict=True):
            builder.evaluate(Store(part[:size].reshape(radix, length, -1), total))
        length *= radix
    for part in parts:
        builder.copy(part[0], part[size])
    return parts


def rfft(scope: Scope, op: Rfft2D, node: Node) -> None:
    """Transform each row's even and odd samples as one complex row of half the length."""
    builder, width = scope.builder, op.fft_length[1]
    x = scope.view(node.reads[0])[..., 0, :width]
    given = builder.reshaped(x, -1, x.shape[-1]).transpose(1, 0)
    (count, rows), half = given.shape, width // 2
    samples = View.new((width, rows), Encoding(FLOAT32), Storage.ARENA)
    builder.copy(given, samples[:count])
    builder.fill(0, samples[count:])
    parts = _transform(builder, [builder.converted(samples[n::2]) for n in range(2)])

    mirrored = _Complex.read([part[::-1] for part in parts])
    turns = 1j * np.exp(-2j * np.pi * np.arange(half + 1) / width)[:, np.newaxis]
    conjugate = mirrored._replace(imaginary=-mirrored.imaginary)
    spectrum = _Complex.read(parts).times((1 - turns) / 2).plus(conjugate.times((1 + turns) / 2))
    pairs = View.new((half + 1, 2, rows), Encoding(FLOAT32), Storage.ARENA)
    for number, part in enumerate(spectrum):
        builder.evaluate(Store(pairs[:, number], part.cast(FLOAT32)))
    spectra = node.outputs[0].type
    out = View.new(spectra.dims, Encoding.of(spectra), Storage.ARENA)
    floats = View(out.buffer, out.array.view(FLOAT32), Encoding(FLOAT32))
    builder.copy(pairs.reshape(-1, rows).transpose(1, 0).reshape(*floats.shape), floats)
    scope.alias(node.outputs[0], out)
