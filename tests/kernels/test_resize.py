import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.resize import ResizeBilinear, ResizeNearestNeighbor, Scale
from nnapi_py.ops.window import Size
from tests.kernels.weighted import random_tensor
from tests.support import run_op, tensor

CORNERS, CENTERS = {"align_corners": True}, {"half_pixel_centers": True}


def places(old, new, mode):
    if mode is CORNERS:
        return np.linspace(0, old - 1, new)
    shift = 0.5 * (mode is CENTERS)
    return (np.arange(new) + shift) * old / new - shift


@pytest.mark.parametrize("mode", [{}, CORNERS, CENTERS], ids=["plain", "corners", "centers"])
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("float32", 1e-5), ("float16", 2e-3), ("uint8", 0.501), ("int8", 0.501)],
)
def test_bilinear_interpolates_along_each_axis(dtype, tolerance, mode):
    def stretch(line, new):
        return np.interp(places(len(line), new, mode), np.arange(len(line)), line)

    rng = np.random.default_rng(0)
    for _ in range(15):
        size = Size(*rng.integers(1, 12, 2).tolist())
        x = random_tensor(rng, dtype, (2, *rng.integers(1, 8, 2), 2))
        expected = np.apply_along_axis(stretch, 1, x.data, size.height)
        expected = np.apply_along_axis(stretch, 2, expected, size.width)
        result = run_op(ResizeBilinear(size=size, **mode), x)
        np.testing.assert_allclose(result, expected, atol=tolerance)


@pytest.mark.parametrize(("dtype", "scale"), [("float32", 0), ("float16", 0), ("int8", 1)])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [({}, [0, 0, 1, 1, 2]), (CORNERS, [0, 1, 1, 2, 2]), (CENTERS, [0, 0, 1, 2, 2])],
)
def test_nearest_neighbor_picks_these_pixels(dtype, scale, mode, expected):
    x = tensor([[10 * np.c_[:3] + np.r_[:3]]], dtype, scale)
    result = run_op(ResizeNearestNeighbor(size=Size(5, 5), layout=Layout.NCHW, **mode), x)
    assert result.tolist() == [[(10 * np.c_[expected] + expected).tolist()]]


def test_a_scaled_size_is_rounded_down():
    x = tensor(np.zeros((2, 5, 3, 4), "f4"))
    assert run_op(ResizeBilinear(size=Scale(width=1.5, height=0.5)), x).shape == (2, 2, 4, 4)


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (ResizeBilinear(size=Size(0, 2)), "size is .*width=0.*expected 1 or more"),
        (ResizeBilinear(size=Scale(0.1, 1.0)), "size is .*width=0.*expected 1 or more"),
        (ResizeBilinear(size=Scale(np.nan, 1.0)), "gives no valid size"),
        (ResizeBilinear(size=Size(2**20, 2**20)), "a tensor holds 4294967295 bytes at most"),
        (ResizeBilinear(size=Size(2, 2), **CORNERS, **CENTERS), "expected one at most"),
    ],
)
def test_a_misfit_is_named(op, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, tensor(np.zeros((1, 2, 2, 1), "f4")), android_rules=True)
