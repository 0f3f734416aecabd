import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.settings import MEMORY_PLANNERS
from tests.graphs import REFERENCE, FakeDevice, assert_as_interpreted, compiled, random_model


@pytest.mark.parametrize("seed", range(150))
def test_any_assignment_of_devices_and_layouts_gives_the_interpreters_results(seed):
    rng = np.random.default_rng(seed)
    spec = random_model(rng)
    names = {operation.kind.name for operation in spec.operations}
    devices = [
        FakeDevice(name, rng.choice([None, names]), layout, fuses=rng.random() < 0.7)
        for name, layout in zip("abc", rng.choice([None, *Layout], 3), strict=True)
    ] + [REFERENCE]
    wishes = {
        i: rng.choice(devices).name for i in range(len(spec.operations)) if rng.random() < 0.6
    }
    program = compiled(
        spec,
        *devices,
        op_device=wishes,
        executor=rng.choice(["linear", "dataflow", "parallel"]),
        memory_planner=rng.choice(MEMORY_PLANNERS),
    )
    for index, placement in enumerate(program.placements()):
        assert placement.device in (wishes.get(index, "a"), None)
    for _ in range(2):  # the second run meets a used arena
        assert_as_interpreted(program, tolerance=1e-4)
