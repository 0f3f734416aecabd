import pytest

from tests.abi.random_calls import drive


@pytest.mark.parametrize(
    ("seed", "calls"), [(0, 20_000), pytest.param(1, 1_000_000, marks=pytest.mark.slow)]
)
def test_random_calls_are_answered_and_explained(seed, calls):
    results, faults = drive(seed, calls)
    assert faults == []
    common = "UNEXPECTED_NULL", "BAD_DATA", "BAD_STATE", "OP_FAILED", "OUTPUT_INSUFFICIENT_SIZE"
    assert all(results[code] for code in common)
    assert results["NO_ERROR"] > calls / 2
