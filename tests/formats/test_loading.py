"""Which files open, and how the others are refused."""

import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode
from tests.formats.authored import zipped
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load, model, pack, result
from tests.formats.operator_cases import branches, op, sparse, x

DOUBLING = Graph(op("MUL", given([1.0, 2]), const([2.0, 2])))
MANIFEST = json.dumps({"major-version": "1", "models": ["net.tflite"], "model-types": ["tflite"]})


def doubles(loaded):
    return loaded.compile().run([3, 4])[0].tolist() == [6, 8]


def refusal(folder, content):
    with pytest.raises(nn.Error) as caught:
        load(folder, content)
    assert caught.value.code == ResultCode.BAD_DATA
    assert str(caught.value).isprintable()
    return str(caught.value)


def package(top="", manifest=MANIFEST):
    return {f"{top}metadata/MANIFEST": manifest.encode(), f"{top}net.tflite": flatbuffer(DOUBLING)}


@pytest.mark.parametrize("identifier", [b"TFL3", b"CIR0"])
def test_either_dialect_opens_whatever_its_name(tmp_path, identifier):
    assert doubles(load(tmp_path, flatbuffer(DOUBLING, identifier=identifier)))


@pytest.mark.parametrize("manifest", [MANIFEST, f"\ufeff{MANIFEST}\r\n"])
@pytest.mark.parametrize("top", ["", "my package/"])
def test_an_nnpackage_opens_as_a_zip_and_as_a_folder(tmp_path, top, manifest):
    content = zipped(package(top, manifest))
    assert doubles(load(tmp_path, content))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "unpacked")
    assert doubles(nn.load(tmp_path / "unpacked" / top))


@pytest.mark.parametrize("saved", [False, True])
def test_a_model_survives_its_file_being_overwritten(tmp_path, saved):
    weights = const(np.ones((4, 4096), np.float32))
    model = load(tmp_path, flatbuffer(Graph(op("FULLY_CONNECTED", x(1, 4096), weights))))
    if saved:
        model.save(tmp_path / "model")
        model = nn.load(tmp_path / "model")
    (tmp_path / "model").write_bytes(b"another version")
    assert model.compile().run(np.ones((1, 4096), np.float32))[0].tolist() == [[4096] * 4]


def appended(offset=1024, size=8):
    """The doubling model, with its weights after the flatbuffer as in a file of over 2 GB."""
    made = model(DOUBLING)
    weights = made.buffers[1]
    content, weights.data, weights.offset, weights.size = bytes(weights.data), None, offset, size
    return pack(made).ljust(1024, b"\0") + content


def test_buffers_may_follow_the_flatbuffer(tmp_path):
    assert doubles(load(tmp_path, appended()))
    for offset, size in (1025, 8), (1024, 2**63), (2**64 - 4, 8):
        assert "points past its end" in refusal(tmp_path, appended(offset, size))


def test_shapes_are_inferred_where_the_file_has_stale_ones(tmp_path):
    graph = Graph(op("TRANSPOSE", x(2, 3), const([1, 0]), out=result(shape=(9, 9), hasRank=True)))
    assert load(tmp_path, flatbuffer(graph)).outputs[0].shape == (3, 2)


def test_an_open_size_stays_open(tmp_path):
    rows = {"shapeSignature": [-1, 2]}
    graph = Graph(op("NEG", given([[1.0, 2]], **rows), out=result(shape=(1, 2), **rows)))
    loaded = load(tmp_path, flatbuffer(graph))
    assert loaded.inputs[0].shape == loaded.outputs[0].shape == (None, 2)
    assert loaded.compile().run(np.ones((5, 2), np.float32))[0].shape == (5, 2)


def test_all_unsupported_operators_are_named_at_once(tmp_path):
    main, then, _ = branches(True)
    skip_gram = op("SKIP_GRAM", x(3))
    strange = op("CUSTOM:Flex\x1b[2JErf", *skip_gram.outputs)
    text = op("RESHAPE", given([1], type=5), const([1]))
    graphs = Graph(skip_gram, strange, text, *main.operators), then, Graph(op("CALL", x(2, 3)))
    message = refusal(tmp_path, flatbuffer(*graphs))
    assert "cannot run: CALL, CUSTOM:Flex\\x1b[2JErf, RESHAPE (operator 2: " in message
    assert "its elements are STRING" in message
    assert message.endswith("), SKIP_GRAM")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "a web page"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (pickle.dumps({"weights": 1}), "pickle"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"hello, world", "starts with b'hello, w'"),
        (flatbuffer(DOUBLING)[:100], "truncated or corrupt"),
        (zipped(package())[:100], "zip is truncated"),
        (zipped({"archive/data.pkl": b""}), "holds no .tflite or .circle model"),
        (zipped(package(manifest="{")), "is not JSON"),
        (zipped(package(manifest="[]")), 'has no "models"'),
        (zipped(package(manifest='{"models": ["../x"]}')), "outside the package"),
        (zipped(package(manifest='{"models": ["/x"]}')), "outside the package"),
        (zipped(package(manifest='{"models": ["x"]}')), "does not hold"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_refused_with_the_cause(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


def test_a_zip_does_not_expand_without_limit(tmp_path):
    assert "would expand from" in refusal(
        tmp_path, zipped(package() | {"net.tflite": bytes(65 << 20)})
    )


def test_a_path_that_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "pipe": "not a regular file",
        "absent": "No such file",
        "": "has no metadata/MANIFEST",
    }
    for name, cause in causes.items():
        with pytest.raises(nn.Error, match=cause):
            nn.load(tmp_path / name)


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("weights", "shape", [3], "it has 8 bytes; expected 12"),
        ("weights", "shape", [1 << 30] * 2, "bytes at most"),
        ("weights", "shape", [1] * 33, "has rank 33"),
        ("weights", "buffer", 9, "refers to buffer 9 of 2"),
        ("weights", "buffer", 0, "it has no value, and nothing computes it"),
        ("operator", "inputs", [0, 7], "refers to tensor 7 of 3"),
        ("operator", "inputs", [0, -1], "input 1 is absent"),
        ("operator", "inputs", [0, 2], "form a cycle"),
        ("operator", "outputs", [], "output 0 is absent"),
        ("operator", "opcodeIndex", 4, "refers to operator code 4 of 1"),
        ("subgraph", "outputs", [], "lists no output"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(tmp_path, part, field, value, cause):
    made = model(DOUBLING)
    (subgraph,) = made.subgraphs
    parts = {
        "subgraph": subgraph,
        "weights": subgraph.tensors[1],
        "operator": subgraph.operators[0],
    }
    setattr(parts[part], field, value)
    assert cause in refusal(tmp_path, pack(made))


def test_a_subgraph_cannot_call_itself(tmp_path):
    made = model(*branches(True))
    made.subgraphs[0].operators[0].builtinOptions.thenSubgraphIndex = 0
    assert "calls itself" in refusal(tmp_path, pack(made))


def test_a_sparse_constant_does_not_expand_without_limit(tmp_path):
    made = model(*sparse())
    made.subgraphs[0].tensors[0].shape = [3, 1 << 28]
    assert "16 sparse bytes would expand" in refusal(tmp_path, pack(made))
