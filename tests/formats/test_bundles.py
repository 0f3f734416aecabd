"""MediaPipe bundles, and nnpackages of several models."""

import json

import numpy as np
import pytest

import nnapi_py as nn
from tests.formats.authored import tally, zipped
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load, pack, result
from tests.formats.operator_cases import op
from tests.formats.test_loading import refusal

X = np.float32([1, 2])
MODELS = {
    "double": flatbuffer(Graph(op("MUL", given(X, name="x"), const(2.0)))),
    "minus": flatbuffer(Graph(op("SUB", given(X), given(X)))),
    "tally": pack(tally()),
    "steps": flatbuffer(Graph(op("ABS", given([1, 2], "int8", 0.5), out=result("int8", 0.5)))),
    "wide": flatbuffer(Graph(op("NEG", given([1.0, 2, 3])))),
}


def task():
    inner = zipped({"minus.tflite": MODELS["minus"]})
    members = {"double.tflite": MODELS["double"], "hands.task": inner, "graph.binarypb": b"\b\1"}
    return zipped(members, before=bytes(2))


def connect(*pairs):
    return [{"from": source, "to": targets} for source, *targets in map(str.split, pairs)]


def package(models, connections, key="model-connect", **more):
    manifest = {"models": models.split(), key: connections}
    manifest |= {name.replace("_", "-"): value for name, value in more.items()}
    return zipped({"metadata/MANIFEST": json.dumps(manifest), **MODELS})


def test_the_only_model_of_a_bundle_is_found_whatever_its_name(tmp_path):
    content = zipped({"TOKENIZER": b"abc", "TF_LITE_MODEL": MODELS["double"]}, before=bytes(300))
    assert load(tmp_path, content).compile().run(X)[0].tolist() == [2, 4]


def test_a_member_is_chosen_by_its_path_or_its_name(tmp_path):
    assert "from 'double.tflite', 'hands.task/minus.tflite'" in refusal(tmp_path, task())
    for member in ("hands.task/minus.tflite", "minus.tflite"):
        compiled = nn.load(tmp_path / "model", member=member).compile()
        assert compiled.run([5, 5], X)[0].tolist() == [4, 3]
    with pytest.raises(nn.Error, match="no members named 'x'; choose one from 'double"):
        nn.load(tmp_path / "model", member="x")


def test_only_a_bundle_has_members(tmp_path):
    load(tmp_path, MODELS["double"])
    with pytest.raises(nn.Error, match="no bundle"):
        nn.load(tmp_path / "model", member="x")


def test_a_package_without_connections_runs_its_first_model_or_the_chosen_one(tmp_path):
    assert load(tmp_path, package("double wide", [])).inputs[0].shape == (2,)
    assert nn.load(tmp_path / "model", member="wide").inputs[0].shape == (3,)


@pytest.mark.parametrize("key", ["model-connect", "connection"])
@pytest.mark.parametrize("as_mapping", [False, True])
def test_connected_models_run_as_one(tmp_path, key, as_mapping):
    """4x - y, of models that are listed in another order than they run in."""
    connections = connect("2:0:0 1:0:0", "1:0:0 0:0:0")
    if as_mapping:
        connections = {each["from"]: each["to"] for each in connections}
    ends = {"pkg_inputs": ["2:0:0", "0:0:1"], "pkg_outputs": ["0:0:0", "2:0:0"]}
    compiled = load(tmp_path, package("minus double double", connections, key, **ends)).compile()
    assert [y.tolist() for y in compiled.run(X, [1, 1])] == [[3, 7], [2, 4]]


def test_connected_models_keep_their_own_variables(tmp_path):
    compiled = load(tmp_path, package("tally tally", connect("0:0:0 1:0:0"))).compile()
    assert [compiled.run(X)[0].tolist() for _ in range(2)] == [[21, 42], [33, 66]]


def test_a_connection_quantises(tmp_path):
    compiled = load(tmp_path, package("double steps", connect("0:0:0 1:0:0"))).compile()
    assert compiled.run(-X)[0].tolist() == [4, 8]


def test_other_shapes_pass_through_a_connection(tmp_path):
    load(tmp_path, package("double double", connect("0:0:0 1:0:0")))
    compiled = nn.load(tmp_path / "model", shapes={"x": (3,)}).compile()
    assert compiled.run([1, 2, 3])[0].tolist() == [4, 8, 12]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (package("double double", connect("0:0:0 1:0:0", "1:0:0 0:0:0")), "in a cycle"),
        (package("double double", connect("0:0:1 1:0:0")), "the output 0:0:1, which is not there"),
        (package("double double", connect("0:0:0 2:0:0")), "with a model from 0 to 1"),
        (package("double double", connect("0:1:0 1:0:0")), "expected MODEL:0:POSITION"),
        (package("double double", [["0:0:0", "1:0:0"]]), "is malformed"),
        (package("double double", [], "connections"), "has the key 'connections'"),
        (package("double wide", connect("0:0:0 1:0:0")), "to the input 1:0:0, TENSOR_FLOAT32[3]"),
        (package("double minus", connect("0:0:0 1:0:0"), pkg_inputs=["0:0:0"]), "exactly once"),
        (package("double " * 3, connect("0:0:0 2:0:0", "1:0:0 2:0:0")), "two outputs to the input"),
        (package("double " * 300, []), "300 models; 256 at most"),
        (zipped({"a.tflite": b"<html>"}), "'a.tflite': the file is a web page"),
        (zipped({"a.task": zipped({"b": bytes(65 << 20)})}), "would expand"),
        (zipped(dict.fromkeys(map(str, range(10_001)), b"")), "10001 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bundle_that_cannot_work_is_refused(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)
