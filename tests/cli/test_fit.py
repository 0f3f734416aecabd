"""`nnapi fit`, and the verdicts of `nnapi inspect`."""

from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from tests.formats.flatbuffer import run_litert


def save(name, build, shape=(2, 4)):
    model = nn.Model()
    model.output(build(model, model.input(shape, name="x")), name="y")
    model.save(name)
    return name


@pytest.fixture
def leaky(nnapi):
    return save("leaky.tflite", lambda m, x: m.leaky_relu(m.square(m.sub(x, 1))), (None, 4))


def test_fit_writes_a_file_that_litert_and_nnapi_take(nnapi, leaky):
    report = nnapi.json("fit", leaky, "-o", "out.tflite", "--level", "1", "--shape", "x=2,4")
    assert {(each["operation"], each["is_exact"]) for each in report["rewrites"]} == {
        ("SUB", True),
        ("SQUARE", True),
        ("LEAKY_RELU", True),
    }
    assert [each["largest"] for each in report["differences"]] == [0]
    assert (report["delegate"]["delegated"], report["delegate"]["partitions"]) == (
        report["delegate"]["operators"],
        1,
    )
    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    assert np.array_equal(run_litert(Path("out.tflite").read_bytes(), [x])[0], (x - 1) ** 2)
    nnapi("inspect", "out.tflite", "--require-level", "1")


def test_fit_writes_nothing_that_does_not_fit_unless_asked(nnapi):
    save("angle.tflite", lambda m, x: m.atan2(x, m.square(x)))
    result = nnapi("fit", "angle.tflite", "-o", "out.tflite", status=1)
    assert "operation 1 (ATAN2): NNAPI has no such operation. Replace it" in result.stderr
    assert not Path("out.tflite").exists()
    partly = nnapi("fit", "angle.tflite", "-o", "out.tflite", "--partial").stdout
    assert "Not fitted: operation 1 (ATAN2)" in partly
    assert "hands over 1 of 2 operators" in partly


def test_fit_writes_nothing_past_the_tolerance(nnapi):
    save("gelu.tflite", lambda m, x: m.gelu(x))
    assert "is off by" in nnapi.failure(
        "fit", "gelu.tflite", "-o", "out.tflite", "--tolerance", "0"
    )
    assert not Path("out.tflite").exists()


def test_fit_overwrites_no_input_and_writes_no_other_format(nnapi, leaky):
    assert "it is the input" in nnapi.failure("fit", leaky, "-o", leaky)
    assert "expected a name that ends in .tflite" in nnapi.failure("fit", leaky, "-o", "out.bin")


def test_inspect_gives_three_verdicts_for_each_android(nnapi, leaky):
    rows = {row["android"]: row for row in nnapi.json("inspect", leaky)["by_android"]}
    assert not any(row["c_api"] for row in rows.values())
    assert [rows[name]["delegate"]["delegated"] for name in ("8.1", "9", "10")] == [0, 1, 2]
    assert {row["fit"] for row in rows.values()} == {"exact"}
    assert "2 of 3 operators, in 2 partitions" in nnapi("inspect", leaky).stdout


def test_inspect_can_require_a_level(nnapi, leaky):
    save("swish.nnapi", lambda m, x: m.hard_swish(x))
    nnapi("inspect", "swish.nnapi", "--require-level", "4")
    too_new = nnapi("inspect", "swish.nnapi", "--require-level", "3", status=1).stderr
    assert "needs feature level 4, for operation 0 (HARD_SWISH)" in too_new
    assert "beyond NNAPI" in nnapi("inspect", leaky, "--require-level", "8", status=1).stderr


def test_export_fits_a_model_first_if_that_is_exact(nnapi):
    nnapi("export", "--c", save("square.nnapi", lambda m, x: m.square(x)))
    assert "MUL" in Path("square.c").read_text()
    assert "(GELU)" in nnapi.failure("export", "--c", save("gelu.nnapi", lambda m, x: m.gelu(x)))
