"""NNAPI_CAPTURE."""

import pytest

import nnapi_py as nn
from nnapi_py.formats.capture.reader import read
from tests.abi.client import add_model, describe_add, floats


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NNAPI_CAPTURE", str(tmp_path / "new folder"))
    return tmp_path / "new folder"


def recorded(folder):
    (path,) = folder.iterdir()
    _, *sides = read(path.read_bytes())
    return [arrays and [array.tolist() for array in arrays] for arrays in sides]


def test_a_model_is_saved_when_finished_and_again_with_its_first_run(c, folder):
    builder = describe_add(c)
    relu = floats(0).view("int32") + 1
    c.Model_setOperandValueFromMemory(builder.model, 2, c.memory(relu)[0], 0, 4)
    c.Model_finish(builder.model)
    assert recorded(folder) == [None, None]
    c.run(builder.model, [floats(1, -9), floats(3, 4)], [floats(0, 0)])
    c.run(builder.model, [floats(0, 0), floats(0, 0)], [floats(0, 0)])
    assert recorded(folder) == [[[1, -9], [3, 4]], [[4, 0]]]
    (path,) = folder.iterdir()
    assert nn.load(path).compile().run([1, -9], [3, 4])[0].tolist() == [4, 0]


def test_each_model_has_a_file_of_its_own(c, folder):
    add_model(c), add_model(c)
    assert len(list(folder.iterdir())) == 2


def test_a_run_that_fails_leaves_its_inputs(c, refused, folder):
    with refused("OP_FAILED"):
        c.run(add_model(c, fuse=999), [floats(1, 2), floats(3, 4)], [floats(0, 0)])
    assert recorded(folder) == [[[1, 2], [3, 4]], None]


def test_a_folder_that_cannot_be_written_does_not_fail_the_program(c, capfd, folder):
    folder.touch()
    assert c.run(add_model(c), [floats(1, 2)] * 2, [floats(0, 0)])[0].tolist() == [2, 4]
    assert "NNAPI_CAPTURE: cannot save" in capfd.readouterr().err
