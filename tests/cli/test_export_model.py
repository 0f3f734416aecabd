"""`nnapi export --tflite` and `--circle`."""

from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py import formats
from nnapi_py.formats.capture import writer


@pytest.mark.parametrize(
    ("arguments", "name", "identifier"),
    [
        ("--tflite", "network.tflite", b"TFL3"),
        ("--circle", "network.circle", b"CIR0"),
        ("-o out.tflite", "out.tflite", b"TFL3"),
    ],
)
def test_a_model_is_written_with_its_open_sizes(nnapi, network, arguments, name, identifier):
    assert nnapi.json("export", network, *arguments.split()) == {"model": name}
    assert Path(name).read_bytes()[4:8] == identifier
    assert nn.load(name).inputs[0].shape == (None, 4)
    ours, theirs = (nnapi.json("run", x, "x.npy")["outputs"][0]["values"] for x in (name, network))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--tflite network.nnapi", "network.tflite exists"),
        ("--tflite network.nnapi -o out.c", "ends in .tflite"),
        ("--tflite network.nnapi x.npy -o out.tflite", "holds no inputs"),
        ("--tflite network.tflite -o network.tflite", "it is the input"),
    ],
)
def test_nothing_is_overwritten_or_ignored(nnapi, network, arguments, cause):
    nnapi("export", "--tflite", network)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in nnapi.failure("export", *arguments.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_input_that_the_recorded_run_omits_is_left_out(nnapi):
    model = nn.Model()
    weights, state = np.ones((1, 2), np.float32), np.zeros((1, 2), np.float32)
    model.output(model.svdf(model.input([1, 2]), weights, weights, model.input([1]), state)[1])
    model.save("svdf")
    writer.save(Path("run"), formats.load(Path("svdf")), [weights, None])
    nnapi("export", "--tflite", "run")
    assert nn.load("run.tflite").compile().run([[1, 2]])[0].tolist() == [[3]]
