"""The Fourier transform against its definition, and the parts of complex numbers."""

import numpy as np
import pytest

from nnapi_py.ops.spectral import ComplexAbs, Imag, Real, Rfft2D
from tests.support import run_op


@pytest.mark.parametrize(("height", "width"), [(4, 4), (1, 8), (2, 2), (8, 5)])
def test_rfft_2d_cuts_or_pads_its_input(height, width):
    x = np.random.default_rng(5).normal(size=(2, 4, 4)).astype(np.float32)
    down, across = np.indices((height, width // 2 + 1))
    expected = sum(
        x[:, i, j, None, None] * np.exp(-2j * np.pi * (down * i / height + across * j / width))
        for i, j in np.ndindex(min(4, height), min(4, width))
    )
    np.testing.assert_allclose(run_op(Rfft2D(fft_length=(height, width)), x), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("op", "expected"), [(ComplexAbs(), [5, 2]), (Real(), [3, 0]), (Imag(), [-4, 2])]
)
def test_parts_of_complex_numbers(op, expected):
    assert run_op(op, np.complex64([3 - 4j, 2j])).tolist() == expected
