import itertools
import time

import numpy as np
import pytest

from nnapi_py.core.alignment import ALIGNMENT, allocate
from nnapi_py.core.settings import MEMORY_PLANNERS
from nnapi_py.memory.liveness import lifetimes, settled_before
from nnapi_py.memory.planners import Block, peak_live_bytes, plan_arena


@pytest.mark.parametrize("planner", MEMORY_PLANNERS)
def test_no_planner_overlaps_two_live_blocks(planner):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        draws = rng.integers(0, (6, 20, 8), (rng.integers(30), 3)).tolist()
        blocks = [Block(size**4, first, first + length) for size, first, length in draws]
        offsets, size = plan_arena(blocks, planner)
        assert size >= peak_live_bytes(blocks)
        placed = list(zip(blocks, offsets, strict=True))
        assert all(at % ALIGNMENT == 0 and 0 <= at <= size - block.size for block, at in placed)
        for (a, a_at), (b, b_at) in itertools.combinations(placed, 2):
            if a.size and b.size and a.first <= b.last and b.first <= a.last:
                assert a_at + a.size <= b_at or b_at + b.size <= a_at, seed


def test_each_planner_packs_better_than_the_one_before():
    blocks = [Block(64, 0, 1), Block(64, 1, 2), Block(128, 2, 3), Block(64, 3, 4)]
    assert [plan_arena(blocks, planner).size for planner in MEMORY_PLANNERS] == [320, 256, 192]
    assert peak_live_bytes(blocks) == 192


@pytest.mark.parametrize("planner", MEMORY_PLANNERS)
def test_a_great_many_blocks_that_are_live_together_are_planned_quickly(planner):
    start = time.process_time()
    assert plan_arena([Block(64, i, 20_000) for i in range(20_000)], planner).size == 64 * 20_000
    assert time.process_time() - start < 3


def test_an_arena_is_aligned():
    assert all(allocate(size).ctypes.data % ALIGNMENT == 0 for size in range(1, 50))


def test_tensors_on_parallel_branches_are_live_together():
    # Step 0 forks into 1-2 and 3-4, which 5 joins.
    settled = settled_before([[], [0], [1], [0], [3], [2, 4], [5]])
    assert settled == [0, 1, 2, 0, 0, 5, 6]
    lives = lifetimes(["a", "ab", "bc", "ad", "de", "cef", "fg"], settled)
    assert lives["d"][0] <= lives["b"][1]
    assert lives["g"][0] > max(lives[tensor][1] for tensor in "abcde")
