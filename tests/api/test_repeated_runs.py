"""Repeated runs go through buffers that stay, and must not be told apart from the first."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.api.staging import Staging
from tests.formats.authored import assign, call_once, handle, initializer, read, tally
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load, pack
from tests.formats.operator_cases import op

pytestmark = pytest.mark.parametrize("device", [None, "nnapi-reference", "nnapi-jit"])


@pytest.fixture(autouse=True)
def _some_run_is_staged(monkeypatch):
    runs, run = [], Staging.run
    monkeypatch.setattr(Staging, "run", lambda *arguments: runs.append(1) or run(*arguments))
    yield
    assert runs


def negation(device):
    model = nn.Model()
    model.output(model.neg(model.input([None])))
    return model.compile(device)


def test_results_are_the_callers_own_whatever_the_shapes_and_threads(device):
    compiled = negation(device)
    inputs = [np.full(2 + i // 40 % 2, i, np.float32) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for results in (list(map(compiled.run, inputs)), list(pool.map(compiled.run, inputs))):
            np.testing.assert_equal(results, [[-x] for x in inputs])


def test_inputs_are_still_checked_and_converted(device):
    compiled, x = negation(device), np.float32([1, 2])
    for wrong in ((x.astype(np.float64),), (x[None],), (x, x), ()):
        for right in (*[x] * 20, [1, 2], *[x] * 6, np.float32([1, 0, 2])[::2], x.astype(">f4")):
            assert compiled.run(right)[0].tolist() == [-1, -2]
        for _ in range(6):
            compiled.run(x)
        with pytest.raises(nn.Error, match="expected"):
            compiled.run(*wrong)


def test_signatures_and_resets_see_the_latest_variables(tmp_path, device):
    compiled, rng = load(tmp_path, pack(tally())).compile(device), np.random.default_rng(0)
    total, x = np.float32([10, 20]), np.float32([1, 2])
    for action in rng.choice(["add", "add", "times", "reset"], 60):
        if action == "reset":
            compiled.reset()
            total = np.float32([10, 20])
            continue
        for _ in range(rng.integers(1, 12)):
            total = total + x * (action == "add")
            y = compiled.signature(str(action)).run(x=x)["y"]
            assert y.tolist() == (total if action == "add" else total * x).tolist()
            y.fill(0)


def test_a_failed_run_leaves_the_variables_as_they_were(tmp_path, device):
    total, index = handle("total"), given(np.int32([0]), "int32")
    before = read(*total.outputs, 1)
    after = op("ADD", *before.outputs, const([1.0]), options="Add")
    picked = op("GATHER", *after.outputs, index, options="Gather")
    steps = call_once(1), total, before, after, assign(*total.outputs, *after.outputs), picked
    content = flatbuffer(Graph(*steps, outputs=picked.outputs), initializer(total=[0.0]))
    compiled = load(tmp_path, content).compile(device)
    for count in range(1, 60):
        assert compiled.run(np.int32([0])) == [count]
        if count % 19 == 0:
            with pytest.raises(nn.Error, match=r"GATHER"):
                compiled.run(np.int32([5]))
