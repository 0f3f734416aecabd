"""Each example builds, runs and gets the right answer."""

import re
import shlex
import sys

import numpy as np
import pytest

from tests.native import EXAMPLES, LIB, LINK, ROOT, build, output_of, run, tool


def test_add_in_c(tmp_path):
    flags = shlex.split(output_of(sys.executable, "-m", "nnapi_py.cli", "config", "--libs"))
    program = build(tmp_path / "add", EXAMPLES / "add/add.c", "-std=c99", "-pedantic", *flags)
    assert output_of(program) == "11 22 33 44\n"


def test_the_program_in_the_readme(tmp_path):
    readme = (ROOT / "README.md").read_text()
    source = re.search(r"```c\n(.*?)```", readme, re.DOTALL)[1]
    (tmp_path / "relu.c").write_text(source)
    assert output_of(build(tmp_path / "relu", tmp_path / "relu.c", *LINK)) == "0 2\n"
    (tmp_path / "wrong.c").write_text(source.replace("sizeof x", "4"))
    message = run(build(tmp_path / "wrong", tmp_path / "wrong.c", *LINK)).stderr
    assert f"```\n{message}```" in readme


@pytest.mark.parametrize("binding", ["ctypes", "cffi"])
def test_add_in_python(binding):
    assert output_of(sys.executable, EXAMPLES / f"add/add_{binding}.py") == "11 22 33 44\n"


def test_digits_are_read_with_97_percent_accuracy(tmp_path):
    program = build(tmp_path / "digits", EXAMPLES / "digits/digits.c", *LINK)
    tool(sys.executable, EXAMPLES / "digits/data.py", tmp_path / "held_out.bin")
    report = output_of(program, EXAMPLES / "digits/weights.bin", tmp_path / "held_out.bin")
    correct, total = map(int, re.search(r"accuracy: .*\((\d+) of (\d+)", report).groups())
    assert total == 360
    assert correct / total >= 0.97


def test_the_android_app_builds_with_cmake_and_forecasts(tmp_path):
    tool("cmake", "-S", EXAMPLES / "android", "-B", tmp_path, f"-Dnnapi_DIR={LIB}/cmake/nnapi")
    tool("cmake", "--build", tmp_path)
    done = run(tmp_path / "forecast", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "I/forecast: compiled; running 7 days\n")

    matrix = np.fromfile(EXAMPLES / "android/assets/weights.bin", "<f4")[:9].reshape(3, 3)
    chances = list(map(float, re.findall(r"0\.\d+", done.stdout)))
    assert chances == pytest.approx(np.linalg.matrix_power(matrix, 7)[:, 0], abs=1e-5)


@pytest.mark.slow
def test_resnet18_sees_a_flower_and_both_devices_agree(tmp_path):
    program = build(tmp_path / "classify", EXAMPLES / "photo/classify.c", *LINK, "-lm")
    tool(sys.executable, EXAMPLES / "photo/prepare.py", tmp_path)
    report = output_of(program, tmp_path, "nnapi-jit", "nnapi-reference")
    assert "daisy" in report
    assert float(report.split()[-1]) <= 1e-3
