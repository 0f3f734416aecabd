import json
import re
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import EXECUTORS
from nnapi_py.ops.activation import Relu, Tanh
from tests.graphs import REFERENCE, FakeDevice, compiled, convolution_chain, random_inputs, run

SPEC = convolution_chain(Relu(), Tanh())
INPUTS = random_inputs(SPEC)
DEVICES = FakeDevice("a", {"CONV_2D", "RELU"}, Layout.NCHW), REFERENCE


def test_the_trace_has_a_row_for_each_thread_and_device(tmp_path):
    path = tmp_path / "trace.json"
    program = compiled(SPEC, *DEVICES, trace=path)
    assert len(json.loads(path.read_text())["traceEvents"]) == 1
    run(program, *INPUTS)
    thread = threading.Thread(target=run, args=(compiled(SPEC, *DEVICES, trace=path), *INPUTS))
    thread.start()
    thread.join()

    events = json.loads(path.read_text())["traceEvents"]
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    assert len(set(rows.values())) == 4
    assert [span["name"] for span in spans] == [
        "PERMUTE",
        "CONV_2D and 1 more",
        "TANH",
        "PERMUTE",
    ] * 2
    assert all(rows[span["tid"]].startswith(span["cat"]) and span["dur"] > 0 for span in spans)
    assert spans[1]["args"]["operations"] == [0, 1, 2]


def test_each_stage_of_the_graph_is_drawn(tmp_path):
    program = compiled(SPEC, *DEVICES, dump_graph=tmp_path)
    files = sorted(tmp_path.iterdir())
    stages = ["1-model", "2-simplified", "3-scheduled", "4-folded", "5-lowered"]
    assert [file.stem.split("-", 1)[1] for file in files] == stages
    assert files[-1].read_text() == program.as_dot()
    colours = set(re.findall(r'\\n(\S+)" fillcolor="(\S+)"', program.as_dot()))
    assert len(colours) == len(dict(colours)) == len(set(dict(colours).values())) == 2


@pytest.mark.parametrize("executor", EXECUTORS)
def test_every_tensor_is_dumped_in_the_models_layout(tmp_path, executor):
    spec = convolution_chain(Relu(), Tanh())
    spec.operands[0].name = "../../é/" + "x" * 300
    run(compiled(spec, *DEVICES, dump_tensors=tmp_path, executor=executor), *INPUTS)
    files = {int(re.search(r"operand(\d+)", file.name)[1]): file for file in tmp_path.iterdir()}
    assert set(files) == {i for i, operand in enumerate(spec.operands) if operand.type.is_tensor}
    written = tuple(operation.outputs[0] for operation in spec.operations)
    results = run(compiled(replace(spec, outputs=written)), *INPUTS)
    for index, expected in zip((0, *written), (*INPUTS, *results), strict=True):
        np.testing.assert_allclose(np.load(files[index]), expected, atol=1e-5, strict=True)


@pytest.mark.parametrize("setting", ["trace", "dump_graph", "dump_tensors"])
def test_a_place_that_cannot_be_written_is_refused(tmp_path, setting):
    (tmp_path / "file").touch()
    with pytest.raises(BadDataError, match=f"NNAPI_{setting.upper()} is .* cannot be written"):
        compiled(SPEC, **{setting: tmp_path / "file" / "inside"})


@pytest.mark.parametrize("setting", ["trace", "dump_tensors"])
def test_a_place_that_is_lost_later_costs_one_message(tmp_path, capfd, setting):
    program = compiled(SPEC, **{setting: tmp_path / "folder" / "inside"})
    shutil.rmtree(tmp_path / "folder")
    np.testing.assert_equal(run(program, *INPUTS), run(compiled(SPEC), *INPUTS))
    assert capfd.readouterr().err.count("cannot be written") == 1
