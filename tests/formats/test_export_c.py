"""An exported program compiles without a warning, and computes what the model does."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py import formats
from nnapi_py.fit.audit import obstacles
from nnapi_py.formats.c.writer import export
from tests import native
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, result, run
from tests.formats.operator_cases import op, q, w, w8, x
from tests.formats.test_capture import INPUTS, OUTPUTS, every_feature


def loaded(folder, graph):
    (folder / "source").write_bytes(flatbuffer(graph))
    return formats.load(folder / "source")


def exported(folder, *capture):
    """The command that runs the program."""
    weights = export(folder / "net.c", *capture)
    assert weights == folder / "net.weights"
    flags = "-std=c11", "-pedantic", *native.LINK
    return native.build(folder / "net", folder / "net.c", *flags), weights


def test_a_capture_replays(tmp_path):
    spec = every_feature()
    spec.operands[0].name = "*/ ??/\n#error \\"
    done = native.run(*exported(tmp_path, spec, INPUTS, [OUTPUTS[0], OUTPUTS[0] + 2]))
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "output 0 [2, 2]: 0.5 2 1.25 2",
        "  largest difference from the capture: 0",
        "output 1 [2, 2]: 0.5 2 1.25 2",
        "  element 0 is 0.5; expected 2.5",
        "  largest difference from the capture: 2",
        "  WRONG: 4 of 4 elements are beyond the tolerance",
    ]


@pytest.mark.parametrize(
    ("expected", "tolerances", "status"),
    [
        ([[100, 1.005, np.nan, np.inf]], None, 0),
        ([[100, 1.02, np.nan, np.inf]], None, 1),
        ([[100, 1.005, np.nan, np.inf]], [(1e-5, 1e-6)], 1),
        ([[101, 1, np.nan, np.inf]], [(0, 0.02)], 0),
        ([[100, 1, 0, np.inf]], None, 1),
        ([[100, 1, np.nan, -np.inf]], [(0, 0.02)], 1),
        ([[100, 1], [np.nan, np.inf]], None, 1),
    ],
)
def test_the_status_says_whether_the_results_are_right(tmp_path, expected, tolerances, status):
    model = nn.Model()
    model.output(model.neg(model.input([None, None])))
    recorded = [-np.float32([[100, 1, np.nan, np.inf]])], [np.float32(expected)]
    model.save(tmp_path / "model")
    done = native.run(*exported(tmp_path, formats.load(tmp_path / "model"), *recorded, tolerances))
    assert (done.returncode, "WRONG" in done.stdout) == (status, bool(status))


def test_a_model_file_runs_on_files(tmp_path):
    fields = {"options": "Conv2D", "strideW": 1, "strideH": 2, "out": result("int8", 0.06, -5)}
    conv = op("CONV_2D", q(1, 5, 6, 3), w8(4, 3, 2, 3, axis=0), None, **fields)
    real = op("DEQUANTIZE", *conv.outputs)
    scaled = op("MUL", *real.outputs, const(0.5))
    open_shape = op("RESHAPE", *scaled.outputs, given([-1, 9]))
    graph = Graph(conv, real, scaled, open_shape)
    command = exported(tmp_path, loaded(tmp_path, graph))
    files = [tmp_path / name for name in ("image", "shape", "output")]
    for array, file in zip(graph.arrays, files, strict=False):
        array.tofile(file)

    printed = native.output_of(*command, *files, env={"NNAPI_DEVICES": "nnapi-reference"})
    assert printed.startswith("output 0 [8, 9]: ")
    assert files[2].read_bytes() == run(tmp_path, flatbuffer(graph), graph.arrays)[0].tobytes()
    assert "expected 90 bytes" in native.run(*command, files[1], files[1]).stderr
    assert "not this program's weights" in native.run(command[0], files[0]).stderr
    assert native.run(*command, files[0]).stderr.startswith("usage:")


def test_an_output_of_open_shape_gets_more_room_until_it_fits(tmp_path):
    graph = Graph(op("TILE", given(np.float32([7])), given([2**22 + 1])))
    command = exported(tmp_path, loaded(tmp_path, graph), graph.arrays)
    printed = native.output_of(*command, env={"NNAPI_LOG": "off"})
    assert printed.startswith(f"output 0 [{2**22 + 1}]: 7 7 ")


def test_float16_is_printed_as_numbers(tmp_path):
    values = np.array([1.5, -(2.0**-24), 65504, np.inf], np.float16)
    spec = loaded(tmp_path, Graph(op("NEG", given(values), out="float16")))
    printed = native.output_of(*exported(tmp_path, spec, [values]))
    assert printed == "output 0 [4]: -1.5 5.96046e-08 -65504 -inf\n"


def test_all_that_nnapi_cannot_express_is_named(tmp_path):
    passed_on = x(2)
    operators = [
        *(op("GELU", x(2), options="Gelu") for _ in range(3)),
        op("FULLY_CONNECTED", x(2, 8), w8(5, 8), w(5)),
        op("LOGISTIC", q(4), out=result("int8", 0.5)),
        op("GATHER", x(3, 2), const(1)),
        op("NEG", passed_on),
    ]
    spec = loaded(tmp_path, Graph(*operators, outputs=[passed_on]))
    found = "; ".join(obstacles(spec))
    for obstacle in (
        "operation 0 (GELU): NNAPI has no such operation (and 2 more)",
        "operation 3 (FULLY_CONNECTED): input 1 (weights) is TENSOR_QUANT8_ASYMM_SIGNED",
        "operation 4 (LOGISTIC): ",
        "as NNAPI has no tensors of rank 0",
        "output 0 is an input",
    ):
        assert obstacle in found
