"""`run_in_place` updates a cache where it is, whenever nothing else can notice."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.devices.reference import ReferenceDevice
from tests.formats.authored import signed
from tests.formats.flatbuffer import Graph, given, pack
from tests.formats.operator_cases import op

SHAPE = 600, 32


@pytest.fixture
def compile_step(tmp_path):
    def compile_step(device=None, *, reads_old=False):
        inputs = {name: given(np.zeros(SHAPE, np.float32)) for name in ("keys", "values")}
        inputs |= {"row": given(np.zeros((1, 32), np.float32)), "at": given([0, 0])}
        operators = [
            op("DYNAMIC_UPDATE_SLICE", inputs[name], inputs["row"], inputs["at"])
            for name in ("keys", "values")
        ]
        keys = inputs["keys"] if reads_old else operators[0].outputs[0]
        operators.append(op("SUB", keys, operators[1].outputs[0], options="Sub"))
        results = (each.outputs[0] for each in operators)
        outputs = dict(zip(("keys", "values", "difference"), results, strict=True))
        graph = Graph(*operators, inputs=[*inputs.values()], outputs=[*outputs.values()])
        (tmp_path / "model").write_bytes(pack(signed(graph, step=(graph, inputs, outputs))))
        return nn.load(tmp_path / "model").compile(device).signature("step")

    return compile_step


def filled(number):
    return np.full(SHAPE, number, np.float32)


def step(run, keys, values, at=3):
    return run(keys=keys, values=values, row=np.full((1, 32), at, np.float32), at=[at, 0])


@pytest.mark.parametrize("device", [None, "nnapi-reference", "nnapi-jit"])
def test_the_results_are_the_given_arrays(compile_step, device):
    signature, keys, values = compile_step(device), filled(-1), filled(-2)
    for at in range(12):
        results = step(signature.run_in_place, keys, values, at)
        assert results["keys"] is keys
        assert results["values"] is values
        assert keys[:, 31].tolist() == [*range(at + 1), *[-1] * (599 - at)]
        assert results["difference"][:, 0].tolist() == [0] * (at + 1) + [1] * (599 - at)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "arrays",
    [
        lambda x: (x, x),
        lambda x: (x, x[:]),
        lambda x: (read_only(x), filled(-1)),
    ],
    ids=["given twice", "beside its view", "read-only"],
)
def test_an_array_that_is_not_its_to_change_is_copied(compile_step, arrays):
    keys, values = arrays(filled(-1))
    results = step(compile_step("nnapi-jit").run_in_place, keys, values)
    assert (keys == -1).all()
    assert results["keys"][2:5, 0].tolist() == results["values"][2:5, 0].tolist() == [-1, 3, -1]


def test_an_input_that_something_else_reads_is_copied(compile_step):
    keys, values = filled(-1), filled(-2)
    results = step(compile_step("nnapi-jit", reads_old=True).run_in_place, keys, values)
    assert (keys == -1).all()
    assert results["values"] is values
    assert results["difference"][2:5, 0].tolist() == [1, -4, 1]


def test_neither_run_nor_a_plug_in_changes_an_input(compile_step):
    class PlugIn(ReferenceDevice):
        name = "plug-in"

    for run in compile_step("nnapi-jit").run, compile_step(PlugIn()).run_in_place:
        keys = filled(-1)
        assert step(run, keys, filled(-2))["keys"][3, 0] == 3
        assert (keys == -1).all()
