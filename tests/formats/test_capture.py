"""A capture holds a model exactly, and old captures keep opening."""

import os
from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py import formats
from nnapi_py.core.codes import OperandCode
from nnapi_py.formats.capture.writer import save
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.control_flow import If
from nnapi_py.ops.conversion import Dequantize
from nnapi_py.ops.rearrangement import Transpose
from tests.formats.flatbuffer import flatbuffer
from tests.formats.operator_cases import CASES
from tests.formats.rare_operator_cases import RARE_CASES
from tests.support import Builder, add_model, add_operation, tensor, type_of

VERSION_1 = Path(__file__).with_name("version_1.nnapi")
INPUTS = [np.array([True]), np.array([[1, 2], [3, 4]], np.uint8), np.zeros((2, 2), np.float32)]
# The real image, transposed, plus the real weights.
OUTPUTS = [np.float32([[0, 1], [0.5, 1.5]]) + np.float32([[0.5, 1], [0.75, 0.5]])] * 2
SQUARE = type_of("float32", (2, 2))


def every_feature():
    """The model of `VERSION_1`, which has a value for each field of the format."""
    branch = Builder()
    weights = branch.constant(tensor([[1, 2], [3, 2]], "int8", channels=(0, [0.5, 0.25])))
    turned = branch.add(Transpose(), branch.input(SQUARE))
    real = branch.add(Dequantize(), weights, out=SQUARE)
    callee = branch.finish(branch.add(Add(), turned, real))

    main = Builder()
    flag = main.input(type_of("bool", (1,)))
    image = main.input(type_of("uint8", (None, 2), 0.5, 1))
    state = main.input(SQUARE)
    spec = main.spec
    spec.operands[image].name = 'image "\N{SNOWMAN}"\n'
    real, chosen, output, final = (spec.add_operand(SQUARE.with_shape(None)) for _ in range(4))
    add_operation(spec, Dequantize(), [image], [real])
    model = add_model(spec, callee)
    add_operation(spec, If(), [flag, model, model, real], [chosen])
    for total in (output, final):
        add_operation(spec, Add(), [chosen, state], [total])
    spec.relaxed, spec.android_rules, spec.state_count = True, True, 1
    return main.finish(output, final)


def contents(value):
    """Plain data, which == compares."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, ModelSpec):
        operands = [(x.type, contents(x.value), x.name) for x in value.operands]
        return vars(value) | {"operands": operands}
    return list(map(contents, value)) if isinstance(value, list | tuple) else value


def test_a_capture_of_version_2_opens_whole():
    model = nn.load(VERSION_1.with_name("version_2.nnapi"))
    compiled = model.compile()
    assert compiled.signature("add").run(x=[1, 2])["y"].tolist() == [11, 22]
    assert compiled.signature("times").run(x=[1, 2])["y"].tolist() == [11, 44]
    assert (model.metadata.name, model.metadata.labels) == ("a model", ("left", "right"))


def test_a_capture_of_version_1_opens_whole():
    assert contents(formats.load_with_run(VERSION_1)) == contents(
        [every_feature(), INPUTS, OUTPUTS]
    )
    (replayed,) = nn.load(VERSION_1).compile().run(*INPUTS[:2])
    np.testing.assert_array_equal(replayed, OUTPUTS[0])


@pytest.mark.parametrize("run", [(None, None), (INPUTS, OUTPUTS), ([None, *INPUTS[1:]], None)])
def test_a_run_is_kept_as_it_was(tmp_path, run):
    save(tmp_path / "saved", every_feature(), *run)
    assert contents(formats.load_with_run(tmp_path / "saved")) == contents([every_feature(), *run])


def test_every_loaded_model_is_kept_as_it_was(tmp_path):
    for number, case in enumerate(CASES + RARE_CASES):
        (path := tmp_path / str(number)).write_bytes(flatbuffer(*case))
        spec = formats.load(path)
        save(path, spec)
        assert contents(formats.load(path)) == contents(spec)


def test_an_extension_is_kept_by_name(tmp_path):
    from nnapi_py.kernels.custom import find_operand_type, find_operation

    extension = nn.Extension("org.example.captured")
    extension.operand_type(3, np.float64)
    extension.operation(1)(np.negative)
    element = find_operand_type(extension.name, 3)._replace(data=b"\0\xff")
    builder = Builder()
    x = builder.input(type(SQUARE)(OperandCode.EXTENSION, (2,), extension=element))
    spec = builder.finish(builder.add(find_operation(extension.name, 1)(), x))
    save(tmp_path / "saved", spec)
    assert contents(formats.load(tmp_path / "saved")) == contents(spec)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content[:8] + b"\3" + content[9:], "version 3; this release reads 1 to 2"),
        (lambda content: content[:-9] + b"\1" + content[-8:], "checksum does not match"),
        (lambda content: content[:-64], "truncated"),
        (lambda content: content[:10], "only 10 bytes"),
    ],
)
def test_a_damaged_or_newer_capture_is_refused(tmp_path, change, cause):
    (tmp_path / "saved").write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(nn.Error, match=cause):
        nn.load(tmp_path / "saved")


def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "saved").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(nn.Error, match=r"cannot write .*saved: No space left"):
        save(tmp_path / "saved", every_feature())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_save_replaces_nothing_but_a_regular_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(nn.Error, match="not a regular file"):
        save(tmp_path / "pipe", every_feature())
