"""`run_op` checks the tape of every kernel that it runs. These tests are of the tape itself."""

import numpy as np
import pytest

from nnapi_py.kernels.tape import NO_RECORDING, Recording, Workspace
from tests.kernels.weighted import pick


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_any_view_is_packed_as_numpy_would_copy_it(dtype):
    rng = np.random.default_rng(0)
    cuts = [np.s_[:], np.s_[:], np.s_[1:], np.s_[::2], np.s_[::-1], np.s_[:1]]
    whole = rng.integers(0, 256, (24, 24, 12, 16)).astype(dtype)
    for _ in range(100):
        view = whole[tuple(cuts[index] for index in rng.integers(0, len(cuts), 4))]
        view = view.transpose(pick(rng, [(0, 1, 2, 3), (1, 0, 2, 3), (0, 3, 2, 1)]))
        packed = NO_RECORDING.packed("view", view)
        assert packed.flags.c_contiguous
        np.testing.assert_array_equal(packed, view, strict=True)


def test_a_tape_is_whole_once_it_has_a_call_and_until_it_is_spoilt():
    tape, x = Recording(Workspace()), np.int8([1, 2])
    assert not tape.is_whole
    tape.do(np.multiply, x, 3, out=x)
    assert tape.is_whole
    tape.play()
    assert x.tolist() == [9, 18]
    tape.spoil()
    assert not tape.is_whole


def test_scratch_is_shared_within_a_role_only():
    workspace = Workspace()
    first, other, second = (workspace.scratch(role, (8,), np.int32) for role in "aba")
    assert np.shares_memory(first, second)
    assert not np.shares_memory(first, other)
