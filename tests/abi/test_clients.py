"""The clients' own NNAPI code, where it is installed. docs/clients.md says how to install it."""

import importlib.util
import os
import sys

import pytest

from tests.native import EXAMPLES, LINK, ROOT, build, output_of, run

MODEL = ROOT.parent / "shared/models/resnet8_cifar10_f32.tflite"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "script"),
    [("torch", "torch_nnapi.py"), ("tensorflow_lite_support", "tflite_nnapi.py")],
)
def test_a_client_gets_its_own_results_and_its_capture_replays(tmp_path, package, script):
    if not importlib.util.find_spec(package) or ("tflite" in script and not MODEL.exists()):
        pytest.skip(f"{package}, or its model, is absent")
    variables = {**os.environ, "NNAPI_LOG": "info", "NNAPI_CAPTURE": str(tmp_path)}
    done = run(sys.executable, EXAMPLES / "clients" / script, MODEL, env=variables)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) < 1e-4
    assert "on nnapi-jit" in done.stderr

    (capture,) = tmp_path.iterdir()
    nnapi = sys.executable, "-m", "nnapi_py.cli"
    assert "the same as the recording" in output_of(*nnapi, "run", capture)
    output_of(*nnapi, "export", "--c", capture, "-o", tmp_path / "replay.c")
    program = build(tmp_path / "replay", tmp_path / "replay.c", *LINK)
    assert output_of(program, tmp_path / "replay.weights").endswith("from the capture: 0\n")
