import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.normalization import (
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
)
from tests.kernels.weighted import assert_matches, offsets, random_tensor
from tests.support import run_op, tensor, type_of

every_axis = pytest.mark.parametrize("axis", [0, 1, -1])
every_float = pytest.mark.parametrize("dtype", ["float32", "float16"])


def unit_type(dtype):
    return type_of(dtype, None, 1 / 128, np.iinfo(dtype).min + 128)


@every_float
def test_l2_normalization_gives_unit_vectors_and_leaves_zeros(dtype):
    x = tensor([[300, -400], [0, 0]], dtype)
    assert_matches(run_op(L2Normalization(), x), np.array([[0.6, -0.8], [0, 0]]))
    assert_matches(run_op(L2Normalization(axis=0), x), np.array([[1, -1], [0, 0]]))


@every_axis
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_quantised_l2_normalization_is_within_a_step(dtype, axis):
    x, out = random_tensor(np.random.default_rng(0), dtype, (3, 7, 500)), unit_type(dtype)
    exact = 128 * offsets(x) / np.linalg.norm(offsets(x), axis=axis, keepdims=True)
    result = run_op(L2Normalization(axis=axis), x, out=out).astype(int) - out.zero_point
    np.testing.assert_allclose(result, exact.clip(max=127), atol=0.76)


def test_quantised_l2_normalization_saturates_and_leaves_zeros():
    x = tensor([[6, 5], [4, 5], [5, 5]], "uint8", 1, 5)
    result = run_op(L2Normalization(), x, out=unit_type("uint8"))
    assert result.tolist() == [[255, 128], [0, 128], [128, 128]]


@every_axis
@every_float
@pytest.mark.parametrize("radius", [0, 2, 2**31 - 1])
def test_local_response_normalization_matches_a_plain_loop(dtype, axis, radius):
    def along(v):
        sums = [np.sum(v[max(0, i - radius) : i + radius + 1] ** 2) for i in range(len(v))]
        return v / (2 + 0.5 * np.array(sums)) ** 0.75

    x = random_tensor(np.random.default_rng(0), dtype, (3, 6, 9))
    op = LocalResponseNormalization(radius=radius, bias=2, alpha=0.5, beta=0.75, axis=axis)
    assert_matches(run_op(op, x), np.apply_along_axis(along, axis, offsets(x)))


@every_float
@pytest.mark.parametrize(("layout", "area"), [(Layout.NHWC, (1, 2)), (Layout.NCHW, (2, 3))])
def test_instance_normalization_matches_its_formula(dtype, layout, area):
    x = random_tensor(np.random.default_rng(0), dtype, (2, 3, 4, 5))
    mean, variance = offsets(x).mean(area, keepdims=True), offsets(x).var(area, keepdims=True)
    op = InstanceNormalization(gamma=2, beta=-1, epsilon=0.125, layout=layout)
    assert_matches(run_op(op, x), 2 * (offsets(x) - mean) / np.sqrt(variance + 0.125) - 1)


@pytest.mark.parametrize(
    ("op", "x", "message"),
    [
        (L2Normalization(axis=1), tensor([1]), "axis is 1; expected -1 to 0"),
        (L2Normalization(), tensor([1], "uint8", 1), "the scale 1/128 and the zero point 128"),
        (LocalResponseNormalization(radius=-1), tensor([1]), "radius is -1; expected 0 or more"),
        (InstanceNormalization(), tensor([1]), "of rank 1; expected 4"),
    ],
)
def test_a_misfit_is_named(op, x, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, x)
