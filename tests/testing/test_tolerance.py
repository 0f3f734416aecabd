import numpy as np
import pytest

from nnapi_py.testing import assert_close


@pytest.mark.parametrize(
    ("dtype", "expected", "within", "beyond"),
    [
        ("float32", 0, 0.9e-5, 1.1e-5),
        ("float32", 1000, 1000.0005, 1000.0007),
        ("float16", 1, 1.009, 1.011),
        ("uint8", 0, 1, 255),
        ("int8", -128, -127, 127),
        ("int32", 5, 4, 3),
        ("bool", True, True, False),
    ],
)
def test_the_tolerances_are_androids(dtype, expected, within, beyond):
    assert_close(np.array([within], dtype), np.array([expected], dtype))
    with pytest.raises(AssertionError, match=r"the result is \S+ at \[0\]; expected"):
        assert_close(np.array([beyond], dtype), np.array([expected], dtype))


def test_relaxed_widens_floats_and_exact_narrows_integers():
    assert_close(np.float32([1.005]), [1], relaxed=True)
    with pytest.raises(AssertionError, match=r"expected 4611686018427387904 within 0 \(1 of 1"):
        assert_close(np.int64([2**62 + 1]), np.int64([2**62]), exact=True)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_has_to_match(special):
    assert_close(np.float32([special]), np.float32([special]))
    for pair in (special, 3e38), (3e38, special):
        with pytest.raises(AssertionError):
            assert_close(*np.float32(pair))


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (np.zeros((2, 1)), np.zeros(2), r"has the shape \[2, 1\]; expected \[2\]"),
        (np.zeros(2, np.uint8), np.zeros(2, np.float32), "is uint8; expected float32"),
        ([np.zeros(1), np.zeros(2)], [np.zeros(1)], "the output count is 2; expected 1"),
        ([np.zeros(1), np.zeros(2)], [np.zeros(1), [0, 1]], r"output 1 is 0.0 at \[1\]"),
        ({"y": np.zeros(1)}, {"z": np.zeros(1)}, r"are \['y'\]; expected \['z'\]"),
        ({"y": np.zeros(1)}, {"y": np.ones(1)}, "output 'y' is 0"),
    ],
)
def test_a_failure_says_what_differs(actual, expected, words):
    with pytest.raises(AssertionError, match=words):
        assert_close(actual, expected)
