"""RANDOM_MULTINOMIAL."""

import numpy as np

from nnapi_py.ops.sampling import RandomMultinomial
from tests.support import run_op


def draw(logits, count, seeds):
    return run_op(RandomMultinomial(sample_count=count), np.float32(logits), np.int32(seeds))


def test_classes_come_as_often_as_their_softmax_says():
    chances = np.array([[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]])
    for row, classes in zip(chances, draw(np.log(chances) + 900, 20001, [1, 2]), strict=True):
        np.testing.assert_allclose(np.bincount(classes) / len(classes), row, atol=0.01)


def test_seeds_give_the_draws_of_androids_generator():
    # The first doubles of its PhiloxRandom(-7, 42), in thousandths.
    expected = [[218, 370, 767], [966, 567, 501]]
    assert draw(np.zeros((2, 1000)), 3, [-7, 42]).tolist() == expected


def test_seeds_of_zero_give_new_draws():
    assert not np.array_equal(*(draw(np.zeros((1, 1000)), 20, [0, 0]) for _ in range(2)))


def test_a_logit_that_is_not_finite_is_never_drawn():
    assert set(draw([[np.nan, 0, np.inf, 0, -np.inf]], 100, [1, 1]).flat) == {1, 3}
