import pytest

from nnapi_py.testing.bisection import smallest_group


@pytest.mark.parametrize("culprits", [[3], [0, 1], [2, 9], [0, 5, 11]])
@pytest.mark.parametrize("count", [12, 1000])
def test_it_keeps_just_the_culprits_in_few_tries(count, culprits):
    tries = []

    def fails(group):
        tries.append(group)
        return set(culprits) <= set(group)

    assert smallest_group(range(count), fails) == culprits
    assert len(tries) < 60
